"""Takes a random action on a screen that keeps coming back, as when a game waits for a button that is never pressed."""

from __future__ import annotations

import numpy as np

from nec.core.experience import Arrays
from nec.episodic.hooks import Addition
from nec.episodic.policy import Choice

REMEMBERED_STEPS = 256


class LoopBreaker(Addition):
    """In evaluation too, since it is part of the policy."""

    def __init__(self, visits: int, actions: int) -> None:
        self._visits, self._actions = visits, actions

    def initial_carry(self, count: int) -> Arrays:
        return {"recent": np.zeros((count, REMEMBERED_STEPS), np.int64)}

    def amend_choice(self, choice: Choice, rng: np.random.Generator) -> None:
        states = np.array(choice.states)[:, None]
        recent = choice.carry["recent"] * ~choice.first[:, None]
        is_stuck = (recent == states).sum(axis=1) >= self._visits
        if is_stuck.any():
            choice.actions = np.where(is_stuck, rng.integers(self._actions, size=len(states)), choice.actions)
        choice.carry["recent"] = np.concatenate([recent[:, 1:], states], axis=1)
