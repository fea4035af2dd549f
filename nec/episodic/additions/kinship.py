"""Actions that move the player alike share what is known of them, as "up" does with "up and fire"."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nec.core.experience import Arrays
from nec.core.state import State
from nec.episodic.hooks import Addition
from nec.episodic.keys.part import PERCEPT
from nec.episodic.network import Estimate
from nec.episodic.replay import NO_ACTION, NECReplayBuffer
from nec.replay.ring import NONE

if TYPE_CHECKING:
    from nec.episodic.sight.sight import Sight

LEAST_TRIES, LEAST_LIKENESS = 10, 0.1
NEARNESS_DELTA, TINY = 0.1, 1e-12


class Kinship(Addition):
    """`likeness` is [actions, actions]: 1 for an action itself, and at most `most` for another."""

    key = "kinship"

    def __init__(self, actions: int, sight: Sight, replay: NECReplayBuffer, most: float) -> None:
        self._sight, self._replay, self._most = sight, replay, most
        self.likeness, self._is_known = np.eye(actions, dtype=np.float32), False

    def run_if_due(self) -> None:
        if self._sight.is_settled and not self._is_known:
            self.likeness = likeness_of(*moves_in(self._replay, self._sight), len(self.likeness), self._most)
            self._is_known = True

    def amend_estimate(self, estimate: Estimate) -> None:
        """An action's memory gives way to those of its kin, the more so the nearer their entries are."""
        nearness = _nearness(estimate.weights, estimate.distances)
        remembered = (nearness * (estimate.q - estimate.added)) @ self.likeness / (nearness @ self.likeness + TINY)
        estimate.q[:] = estimate.added + remembered

    def amend_sources(self, shares: np.ndarray, action: int, seen: Arrays) -> None:
        lent = _nearness(seen["weights"], seen["distances"])[0] * self.likeness[action]
        shares[:] = lent / (lent.sum() + TINY)

    def get_weights(self) -> State:
        return {"likeness": self.likeness, "is_known": self._is_known}

    def set_weights(self, weights: State) -> None:
        self.likeness, self._is_known = weights["likeness"], weights["is_known"]


def _nearness(weights: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """[N, actions]: the relative kernel, on each memory's mean distance. 0 for an empty one."""
    is_present = weights > 0
    counts = is_present.sum(axis=2, dtype=np.float32)
    means = (distances * is_present).sum(axis=2) / np.maximum(counts, 1)
    return (counts > 0) / (means / (means.mean(axis=1, keepdims=True) + TINY) + NEARNESS_DELTA)


def moves_in(replay: NECReplayBuffer, sight: Sight) -> tuple[np.ndarray, np.ndarray]:
    """The stored actions, and the player's move [N, 2] after each."""
    slots = replay.slots(np.arange(replay.oldest, replay.count))
    slots = slots[(replay.following[slots] != NONE) & (replay.actions[slots] != NO_ACTION)]
    return replay.actions[slots], sight.speeds_in(replay.aside(replay.following[slots])[PERCEPT])


def effects_of(actions: np.ndarray, moves: np.ndarray, count: int) -> np.ndarray:
    """[count, 2]: each action's mean move. NaN for one that was tried too seldom."""
    tries = np.bincount(actions, minlength=count)
    sums = np.column_stack([np.bincount(actions, axis, count) for axis in moves.T])
    return sums / np.where(tries >= LEAST_TRIES, tries, np.nan)[:, None]


def resemblance(effects: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each pair. If the player never moves, an action resembles only itself."""
    known = effects[~np.isnan(effects[:, 0])]
    spread = known.var(axis=0).max() if len(known) else 0
    if not spread:
        return np.eye(len(effects))
    return np.nan_to_num(np.exp(-np.square(effects[:, None] - others).sum(axis=2) / spread))


def likeness_of(actions: np.ndarray, moves: np.ndarray, count: int, most: float) -> np.ndarray:
    effects = effects_of(actions, moves, count)
    alike = resemblance(effects, effects)
    return np.maximum(most * alike * (alike > LEAST_LIKENESS), np.eye(count)).astype(np.float32)
