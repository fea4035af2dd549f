"""Observations that are not images become vectors of floats."""

from __future__ import annotations

import itertools
from typing import Any, Iterable, Sequence

import numpy as np

from nec.env.libraries import gym
from nec.env.members import finite, leaves_of, member_at, name_of

MOST_ROUNDING = 0.01  # of a feature's range


class VectorFrames:
    """Members are flattened, with discrete values as one-hot vectors. `members` gives the parts' order."""

    def __init__(self, space: Any, members: Sequence[Any] | None, is_precise: bool) -> None:
        leaves = leaves_of(space)
        if members:
            order = [name for name, _ in members]
            leaves.sort(key=lambda leaf: order.index(name_of(leaf[0])))
        self._leaves: list[tuple[Sequence[Any], Any, slice]] = []
        size = 0
        for path, leaf in leaves:
            start, size = size, size + int(gym.spaces.flatdim(leaf))
            self._leaves.append((path, leaf, slice(start, size)))
        boxes = [leaf.dtype for _, leaf in leaves if isinstance(leaf, gym.spaces.Box)]
        self.shape: tuple[int, ...] = (size,)
        self.dtype = np.result_type(
            np.float64 if is_precise else np.float32, *boxes
        ).name  # wide enough to lose nothing
        self.one_hot = tuple(
            (at.start, at.stop) for _, leaf, at in self._leaves if not isinstance(leaf, gym.spaces.Box)
        )

    def __call__(self, observation: Any) -> np.ndarray:
        vector = np.zeros(self.shape, self.dtype)
        for path, leaf, span in self._leaves:
            value = np.asarray(member_at(path, observation)).reshape(-1)
            if not isinstance(leaf, gym.spaces.Box):
                _set_discrete(vector[span], leaf, value.tolist())
            elif value.size == span.stop - span.start:
                vector[span] = value
            else:
                raise ValueError(
                    f"the observation has {value.size} features, but its space has {span.stop - span.start}"
                )
        return finite(vector)


def _set_discrete(features: np.ndarray, space: Any, values: list[Any]) -> None:
    is_binary = isinstance(space, gym.spaces.MultiBinary)
    counts = [2] * len(features) if is_binary else np.ravel(space.nvec if hasattr(space, "nvec") else space.n).tolist()
    starts = np.ravel(space.start).tolist() if hasattr(space, "start") else [0] * len(counts)
    if len(values) != len(counts) or not all(
        start <= value < start + count and value == int(value) for value, start, count in zip(values, starts, counts)
    ):
        raise ValueError(f"the observation {values[0] if len(values) == 1 else values} is outside its space, {space}")
    if is_binary:
        features[:] = values
    else:
        offsets = itertools.accumulate([0, *counts])
        features[[offset + int(value) - start for offset, value, start in zip(offsets, values, starts)]] = 1


def needs_precision(space: Any, observations: Iterable[Any]) -> bool:
    """Whether float32 would round away what varies in them, whatever type the space declares."""
    vectors = np.array(list(map(VectorFrames(space, None, is_precise=True), observations)))
    with np.errstate(over="ignore"):
        rounding, spread = np.abs(vectors.astype(np.float32) - vectors).max(axis=0), np.ptp(vectors, axis=0)
    return bool(((rounding > MOST_ROUNDING * spread) & (spread > 0)).any())
