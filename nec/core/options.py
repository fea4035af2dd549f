"""Discrete actions as choices among options, of which some may be illegal."""

from __future__ import annotations

import functools

import numpy as np


class Options:
    """An action is one of `size` options or, with `factors`, one out of each of several groups of them.

    `scores` and `legal` are [N, size], and `legal` is None where everything is. Actions are [N], or [N, factors].
    """

    def __init__(self, size: int, factors: tuple[int, ...] = ()) -> None:
        self.size, self.factors = size, factors
        self.action_shape = (len(factors),) if factors else ()
        self._starts = np.cumsum([0, *factors[:-1]])

    def taken(self, actions: np.ndarray) -> np.ndarray:
        """The options that make up each action, along a last axis."""
        return actions + self._starts if self.factors else actions[..., None]

    def one_hot(self, actions: np.ndarray) -> np.ndarray:
        return (self.taken(actions)[..., None] == np.arange(self.size)).any(axis=-2)

    def best_values(self, scores: np.ndarray, legal: np.ndarray | None = None) -> np.ndarray:
        """max_a Q(s, a). Each factor has its own estimate of that, and they are averaged."""
        scores = scores if legal is None else np.where(legal, scores, -np.inf)
        return np.maximum.reduceat(scores, self._starts, 1).mean(axis=1) if self.factors else scores.max(axis=1)

    def best_of(
        self, scores: np.ndarray, legal: np.ndarray | None, rng: np.random.Generator | None = None
    ) -> np.ndarray:
        """With `rng`, ties are broken at random: where no reward has been seen yet, every action ties."""
        scores = scores if legal is None else np.where(legal, scores, -np.inf)
        luck = 1 if rng is None else 1 + rng.random(scores.shape)
        if not self.factors:
            return ((scores == scores.max(axis=1)[:, None]) * luck).argmax(axis=1)
        is_best = scores == np.maximum.reduceat(scores, self._starts, 1).repeat(self.factors, 1)
        return np.column_stack([group.argmax(axis=1) for group in np.split(is_best * luck, self._starts[1:], 1)])

    def random(self, count: int, legal: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        if legal is None and not self.factors:
            return rng.integers(self.size, size=count)
        return self.best_of(np.zeros((count, self.size)), legal, rng)

    def allows(self, actions: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return np.take_along_axis(legal, self.taken(actions), 1).min(axis=1)

    def where(self, condition: np.ndarray, actions: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        return np.where(condition[:, None] if self.factors else condition, actions, otherwise)


options_of = functools.lru_cache(maxsize=None)(Options)
