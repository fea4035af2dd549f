"""N-step returns for one environment."""

from __future__ import annotations

from collections import deque
from typing import Generic, TypeVar

import numpy as np

Item = TypeVar("Item")


class NStepQueue(Generic[Item]):
    """Holds each step until R_t = sum_{j<N} gamma^j r_{t+j} + gamma^N max_a Q(s_{t+N}, a) is known.

    With `n_step` None, returns wait for the end of the episode.
    """

    def __init__(self, n_step: int | None, gamma: float) -> None:
        self._n_step, self._gamma = n_step, gamma
        self.items: deque[Item] = deque()
        self.rewards: deque[float] = deque()
        self.last_value = 0.0
        self._discounts = gamma ** np.arange(n_step or 0)

    def push(self, item: Item, value: float, reward: float) -> list[tuple[Item, float]]:
        """Add a step from a state whose max Q is `value`. Returns the step N back, if any, with its return."""
        ready = []
        if len(self.items) == self._n_step:
            discounted = float(self._discounts @ np.fromiter(self.rewards, float, self._n_step))
            ready.append((self.items.popleft(), discounted + self._gamma**self._n_step * value))
            self.rewards.popleft()
        self.items.append(item)
        self.rewards.append(reward)
        self.last_value = value
        return ready

    def finish(self, value: float) -> list[tuple[Item, float]]:
        """End the episode in a state worth `value`: 0 after death, its max Q after a time limit."""
        ready = []
        while self.items:
            value = self.rewards.pop() + self._gamma * value
            ready.append((self.items.pop(), value))
        return ready[::-1]

    def abandon(self) -> list[tuple[Item, float]]:
        """End an episode whose final state is unknown. Its last step only serves the others as their end."""
        if self.items:
            self.items.pop()
            self.rewards.pop()
        return self.finish(self.last_value)
