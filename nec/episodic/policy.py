"""From values to actions: epsilon-greedy among the legal ones. It needs no TensorFlow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Sequence

import numpy as np

from nec.core.experience import HISTORY, LEGAL, Arrays, mixed
from nec.core.explorer import Explorer
from nec.core.options import Options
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
    legal: np.ndarray | None = None  # [N, actions]; None if all are
    q: Any = None  # [N, actions], and infinite for those that go first
    is_drawn: Any = None  # like `is_random`, but also in evaluation


class EpsilonGreedy:
    def __init__(self, options: Options, evaluation: Explorer, additions: Sequence[Addition]) -> None:
        self._options, self._evaluation = options, evaluation
        self._amend_odds, self._amend_choice = hooks(additions, "amend_odds"), hooks(additions, "amend_choice")

    def choose(
        self, estimate: Estimate, odds: Odds | None, first: np.ndarray, carry: Arrays, rng: np.random.Generator
    ) -> Choice:
        """Without `odds`, as in evaluation."""
        options, legal, q = self._options, estimate.aside.get(LEGAL), estimate.q
        if odds:
            for amend in self._amend_odds:
                amend(odds, estimate)
            q = np.where(odds.goes_first, np.inf, q)
        actions = options.best_of(q, legal, rng)
        is_random = np.less(rng.random(len(q)), odds.epsilon if odds else self._evaluation.epsilon(0))
        if odds or is_random.any():
            actions = options.where(is_random, options.random(len(q), legal, rng), actions)
        seen = mixed(estimate.states, estimate.aside, HISTORY)
        choice = Choice(actions, is_random if odds else None, first, dict(carry), seen, legal, q, is_random)
        for amend in self._amend_choice:
            amend(choice, rng)
        return choice
