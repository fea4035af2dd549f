"""An agent's actions count from 0, or lie from -1 to 1. These turn them into the environment's own."""

from __future__ import annotations

from typing import Any

import numpy as np

from nec.core.errors import UserError
from nec.env.libraries import gym

MAX_BOUND = 1e9


class DiscreteActions:
    continuous = False

    def __init__(self, space: Any) -> None:
        self._numbers = range(int(space.start), int(space.start + space.n))
        self.size = len(self._numbers)
        self.names = [f"action {number}" for number in self._numbers]

    def __call__(self, action: Any) -> int:
        return self._numbers[action]


class ContinuousActions:
    continuous = True

    def __init__(self, space: Any) -> None:
        if not space.is_bounded() or space.dtype.kind != "f":
            raise UserError(
                f"the action space {space} is not a range of real numbers with finite bounds. "
                "Wrap the environment to give it such bounds."
            )
        self._space = space
        low, high = space.low.astype(float), space.high.astype(float)
        if np.abs([low, high]).max() >= min(MAX_BOUND, float(np.finfo(space.dtype).max)):
            raise UserError(
                f"the action space {space} has bounds so large that they stand for none, and agents act across the "
                "whole range. Wrap the environment to give it the bounds that its actions really have."
            )
        self._middle, self._reach = low / 2 + high / 2, high / 2 - low / 2
        self.size = low.size
        self.names = [f"dimension {number}" for number in range(self.size)]

    def __call__(self, action: Any) -> np.ndarray:
        scaled = self._middle + self._reach * np.reshape(action, self._space.shape)
        return np.array(np.minimum(np.maximum(scaled, self._space.low), self._space.high), self._space.dtype)


def actions_of(space: Any) -> DiscreteActions | ContinuousActions:
    if isinstance(space, gym.spaces.Discrete):
        return DiscreteActions(space)
    if isinstance(space, gym.spaces.Box):
        return ContinuousActions(space)
    raise UserError(f"the action space {space} is not supported. Wrap the environment to make it Discrete or a Box.")
