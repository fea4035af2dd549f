"""Keeps each random action up for a random time, so that exploring gets somewhere instead of dithering."""

from __future__ import annotations

import numpy as np

from nec.core.experience import Arrays, Transition
from nec.core.options import Options
from nec.core.state import State
from nec.episodic.hooks import Addition
from nec.episodic.policy import Choice


class HeldActions(Addition):
    """With `endings`, it stops once so many games have come to an end: from then on it would cut good ones short."""

    key = "held_actions"

    def __init__(self, limit: int, endings: int | None, options: Options) -> None:
        self._limit, self._endings, self._options = limit, endings, options
        self._ended = 0

    def initial_carry(self, count: int) -> Arrays:
        return {"action": np.zeros((count, *self._options.action_shape), np.int64), "hold": np.zeros(count, np.int64)}

    def amend_choice(self, choice: Choice, rng: np.random.Generator) -> None:
        if choice.is_random is None:
            return
        left = choice.carry["hold"]
        is_held = (left > 0) & ~choice.first
        if choice.legal is not None:
            is_held &= self._options.allows(choice.carry["action"], choice.legal)
        if (is_held | choice.is_random).any():
            choice.actions = self._options.where(is_held, choice.carry["action"], choice.actions)
            limit = 1 if self._endings and self._ended >= self._endings else self._limit
            lengths = ((limit + 1) ** rng.random(len(left))).astype(np.int64)  # evenly on a log scale
            left = np.where(is_held, left, np.where(choice.is_random, lengths, 1)) - 1
        else:
            left = np.zeros(len(left), np.int64)
        choice.carry.update(action=choice.actions, hold=left)

    def amend_transition(self, transition: Transition) -> Transition:
        if self._endings:
            self._ended += int(np.count_nonzero(transition.terminal))
        return transition

    def inherit(self, state: State) -> None:
        self.set_state(state.get(self.key, {}))

    def get_state(self) -> State:
        return {"ended": self._ended}

    def set_state(self, state: State) -> None:
        self._ended = state.get("ended", 0)
