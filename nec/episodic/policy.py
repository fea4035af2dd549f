"""From values to actions: epsilon-greedy. It needs no TensorFlow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Sequence

import numpy as np

from nec.core.experience import Arrays
from nec.core.explorer import Explorer
from nec.episodic.hooks import Addition, hooks

if TYPE_CHECKING:
    from nec.episodic.network import Estimate


@dataclass
class Odds:
    goes_first: np.ndarray | list[bool]  # [actions] or [N, actions]: those that win whatever their values
    epsilon: np.ndarray | float


@dataclass
class Choice:
    actions: np.ndarray
    is_random: np.ndarray | None  # None in evaluation
    first: np.ndarray  # where a game has just begun
    carry: Arrays
    states: Sequence[int] = ()  # the observations' fingerprints


def best_values(q: np.ndarray) -> np.ndarray:
    """max_a Q(s, a), from which returns bootstrap."""
    return q.max(axis=1)


def best_actions(q: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ties are broken at random: where no reward has been seen yet, every action ties."""
    return ((q == best_values(q)[:, None]) * (1 + rng.random(q.shape))).argmax(axis=1)


class EpsilonGreedy:
    def __init__(self, evaluation: Explorer, additions: Sequence[Addition]) -> None:
        self._evaluation = evaluation
        self._amend_odds, self._amend_choice = hooks(additions, "amend_odds"), hooks(additions, "amend_choice")

    def choose(
        self, estimate: Estimate, odds: Odds | None, first: np.ndarray, carry: Arrays, rng: np.random.Generator
    ) -> Choice:
        """Without `odds`, as in evaluation."""
        count, options = estimate.q.shape
        if odds is None:
            actions, is_random = self._evaluation.select_actions(0, best_actions(estimate.q, rng), options, rng), None
        else:
            for amend in self._amend_odds:
                amend(odds, estimate)
            greedy = best_actions(np.where(odds.goes_first, np.inf, estimate.q), rng)
            is_random = np.less(rng.random(count), odds.epsilon)
            actions = np.where(is_random, rng.integers(options, size=count), greedy)
        choice = Choice(actions, is_random, first, dict(carry), estimate.states)
        for amend in self._amend_choice:
            amend(choice, rng)
        return choice
