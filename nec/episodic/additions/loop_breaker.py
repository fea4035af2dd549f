"""Takes a random action on a screen that keeps coming back, as when a game waits for a button that is never pressed."""

from __future__ import annotations

import numpy as np

from nec.core.experience import Arrays
from nec.core.options import Options
from nec.episodic.hooks import Addition
from nec.episodic.policy import Choice

REMEMBERED_STEPS = 256


class LoopBreaker(Addition):
    """In evaluation too, since it is part of the policy."""

    def __init__(self, visits: int, options: Options) -> None:
        self._visits, self._options = visits, options

    def initial_carry(self, count: int) -> Arrays:
        return {"recent": np.zeros((count, REMEMBERED_STEPS), np.int64)}

    def amend_choice(self, choice: Choice, rng: np.random.Generator) -> None:
        states = np.array(choice.states)[:, None]
        recent = choice.carry["recent"] * ~choice.first[:, None]
        is_stuck = (recent == states).sum(axis=1) >= self._visits
        if is_stuck.any():
            others = self._options.random(len(states), choice.legal, rng)
            choice.actions = self._options.where(is_stuck, others, choice.actions)
        choice.carry["recent"] = np.concatenate([recent[:, 1:], states], axis=1)
