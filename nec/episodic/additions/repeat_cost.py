"""An action loses worth each time that it is taken on the same observation in one game.

An observation that comes back has either led nowhere, or stands for several places that look alike. In both cases the
next best action is worth a try, and where all are worth the same, each gets its turn.
"""

from __future__ import annotations

import numpy as np

from nec.core.experience import Arrays
from nec.core.options import Options
from nec.episodic.additions.loop_breaker import REMEMBERED_STEPS
from nec.episodic.hooks import Addition
from nec.episodic.policy import Choice

TINY = 1e-30


class RepeatCost(Addition):
    """In evaluation too, since it is part of the policy. `share` is of the largest value in size."""

    def __init__(self, share: float, options: Options) -> None:
        self._share, self._options = share, options

    def initial_carry(self, count: int) -> Arrays:
        shape = (count, REMEMBERED_STEPS)
        return {"seen": np.zeros(shape, np.int64), "done": np.zeros((*shape, self._options.size), bool)}

    def amend_choice(self, choice: Choice, rng: np.random.Generator) -> None:
        states, done = np.array(choice.states)[:, None], choice.carry["done"]
        seen = choice.carry["seen"] * ~choice.first[:, None]
        is_back = seen == states
        if is_back.any():
            size = np.abs(np.where(np.isinf(choice.q), 0, choice.q)).max(axis=1, keepdims=True)
            q = choice.q - (self._share * size + TINY) * (done & is_back[..., None]).sum(axis=1)
            is_greedy = is_back.any(axis=1) & ~choice.is_drawn
            choice.actions = self._options.where(is_greedy, self._options.best_of(q, choice.legal, rng), choice.actions)
        choice.carry["seen"] = np.concatenate([seen[:, 1:], states], axis=1)
        choice.carry["done"] = np.concatenate([done[:, 1:], self._options.one_hot(choice.actions)[:, None]], axis=1)
