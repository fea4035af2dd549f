"""An agent's actions count from 0, or lie from -1 to 1. These turn them into the environment's own, and back."""

from __future__ import annotations

import functools
import itertools
import operator
from typing import Any, Sequence, Union

import numpy as np

from nec.core.errors import UserError
from nec.env.libraries import gym

MAX_BOUND = 1e9
MOST_ENUMERATED = 256  # combinations, unless an agent says otherwise; beyond that, each dimension is chosen apart


def _flags(mask: Any, *sizes: int) -> np.ndarray:
    """Raises ValueError."""
    flags = np.concatenate([np.ravel(part) for part in mask]) if isinstance(mask, (tuple, list)) else np.ravel(mask)
    if flags.dtype.kind not in "biuf" or len(flags) not in sizes or (flags != flags.astype(bool)).any():
        raise ValueError(f"the action mask is {mask!r:.80}, but must be {sizes[0]} values of 0 or 1")
    return flags.astype(bool)


def _outside(action: Any, space: Any) -> ValueError:
    return ValueError(f"the action {action} is outside its space, {space}")


class DiscreteActions:
    continuous = False
    factors: tuple[int, ...] = ()

    def __init__(self, space: Any) -> None:
        self._space, self._numbers = space, range(int(space.start), int(space.start + space.n))
        self.size = len(self._numbers)
        self.names = [f"action {number}" for number in self._numbers]

    def __call__(self, action: Any) -> int:
        return self._numbers[action]

    def numbered(self, own: Any) -> int:
        if np.asarray(own).item() not in self._numbers:
            raise _outside(own, self._space)
        return self._numbers.index(np.asarray(own).item())

    def legal(self, mask: Any) -> np.ndarray:
        return _flags(mask, self.size)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(self.size, size=count)


class CombinedActions:
    """One of a few `options` in each dimension.

    A small product is numbered through. In a larger one an action is a number per dimension, and `size` is the sum of
    the `factors`.
    """

    continuous = False

    def __init__(self, space: Any, options: Sequence[np.ndarray], most: int) -> None:
        self._space, self._options = space, options
        self._counts = counts = tuple(map(len, options))
        combinations = functools.reduce(operator.mul, counts, 1)
        self.factors = counts if combinations > most and len(counts) > 1 else ()
        self.size = sum(counts) if self.factors else combinations
        words = [[f"{option:g}" for option in each] for each in options]
        if self.factors:
            self.names = [f"[{number}] = {word}" for number, each in enumerate(words) for word in each]
        else:
            self.names = [f"({', '.join(each)})" for each in itertools.product(*words)]

    def __call__(self, action: Any) -> np.ndarray:
        chosen = action if self.factors else np.unravel_index(action, self._counts)
        values = [each[number] for each, number in zip(self._options, chosen)]
        return np.array(values, self._space.dtype).reshape(self._space.shape)

    def numbered(self, own: Any) -> Any:
        """Of a real number, the nearest option."""
        values = np.ravel(own)
        is_inside = len(values) == len(self._options) and np.isfinite(values).all()
        chosen = [int(np.abs(each - value).argmin()) for each, value in zip(self._options, values)]
        action = chosen if self.factors or not is_inside else int(np.ravel_multi_index(chosen, self._counts))
        if not is_inside or not (isinstance(self._space, gym.spaces.Box) or (self(action).ravel() == values).all()):
            raise _outside(own, self._space)
        return action

    def legal(self, mask: Any) -> np.ndarray:
        """From each dimension's flags, one after another, or from those of the combinations."""
        flags = _flags(mask, sum(self._counts), self.size)
        if self.factors or len(flags) != sum(self._counts):
            return flags
        return functools.reduce(np.multiply.outer, np.split(flags, np.cumsum(self._counts)[:-1])).ravel()

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.factors:
            return rng.integers(self.factors, size=(count, len(self.factors)))
        return rng.integers(self.size, size=count)


class ContinuousActions:
    continuous = True
    factors: tuple[int, ...] = ()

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

    def numbered(self, own: Any) -> np.ndarray:
        return np.ravel((own - self._middle) / np.where(self._reach, self._reach, 1))

    def legal(self, mask: Any) -> np.ndarray:
        raise ValueError("continuous actions have no mask")

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(-1, 1, (count, self.size))


Actions = Union[DiscreteActions, CombinedActions, ContinuousActions]


def actions_of(space: Any, levels: int | None = None, most: int = MOST_ENUMERATED) -> Actions:
    """With `levels`, each dimension of a Box has that many evenly spaced values."""
    kinds = gym.spaces
    if isinstance(space, kinds.Discrete):
        return DiscreteActions(space)
    if isinstance(space, kinds.MultiBinary):
        return CombinedActions(space, [np.arange(2)] * int(np.prod(space.shape)), most)
    if isinstance(space, kinds.MultiDiscrete):
        starts = np.ravel(getattr(space, "start", 0 * space.nvec))
        return CombinedActions(
            space, [start + np.arange(count) for start, count in zip(starts, space.nvec.ravel())], most
        )
    if isinstance(space, kinds.Box):
        real = ContinuousActions(space)
        if not levels:
            return real
        ladder = np.array([real(np.full(real.size, level)).ravel() for level in np.linspace(-1, 1, levels)])
        return CombinedActions(space, [np.unique(dimension) for dimension in ladder.T], most)
    raise UserError(
        f"the action space {space} is not supported. "
        "Wrap the environment to make it Discrete, MultiDiscrete, MultiBinary or a Box."
    )
