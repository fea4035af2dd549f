"""Epsilon-greedy exploration."""

from __future__ import annotations

import abc

import numpy as np


class Explorer(abc.ABC):
    @abc.abstractmethod
    def epsilon(self, step: int) -> float:
        """The chance of a random action at this step."""

    def select_actions(self, step: int, greedy: np.ndarray, actions: int, rng: np.random.Generator) -> np.ndarray:
        """Each greedy action or, with chance epsilon, any of the `actions`."""
        explores = rng.random(len(greedy)) < self.epsilon(step)
        return np.where(explores, rng.integers(actions, size=len(greedy)), greedy) if explores.any() else greedy


class ConstantExplorer(Explorer):
    def __init__(self, epsilon: float) -> None:
        self._epsilon = epsilon

    def epsilon(self, step: int) -> float:
        return self._epsilon


class LinearDecayExplorer(Explorer):
    """Epsilon stays at `start_epsilon` until `start_step`, then falls to `final_epsilon` over `duration` steps."""

    def __init__(
        self, duration: int, start_epsilon: float = 1.0, final_epsilon: float = 0.1, start_step: int = 0
    ) -> None:
        self._duration, self._start_step = duration, start_step
        self._start_epsilon, self._final_epsilon = start_epsilon, final_epsilon

    def epsilon(self, step: int) -> float:
        if step >= self._start_step + self._duration:
            return self._final_epsilon
        progress = (step - self._start_step) / self._duration if step > self._start_step else 0.0
        return self._start_epsilon + progress * (self._final_epsilon - self._start_epsilon)
