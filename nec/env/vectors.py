"""Observations that are not images become vectors of floats."""

from __future__ import annotations

import itertools
from typing import Any, Collection, Iterable, Sequence

import numpy as np

from nec.core.state import State
from nec.env.grids import Cells
from nec.env.libraries import gym
from nec.env.members import finite, leaves_of, member_at, name_of
from nec.env.surroundings import Surroundings

MOST_ROUNDING = 0.01  # of a feature's range


class VectorFrames:
    """Members are flattened, with discrete values and the cells of `grids` one-hot. `members` gives their order.

    After them come the surroundings of the `players`, which are given by their grid's name.
    """

    def __init__(
        self, space: Any, members: Sequence[Any] | None, grids: Collection[str], is_precise: bool, players: State
    ) -> None:
        leaves = leaves_of(space)
        if members:
            order = [name for name, _ in members]
            leaves.sort(key=lambda leaf: order.index(name_of(leaf[0])))
        self._leaves: list[tuple[Sequence[Any], Any, slice]] = []
        size = 0
        for path, leaf in leaves:
            kind = Cells(leaf) if name_of(path) in grids else leaf
            start, size = size, size + (kind.size if isinstance(kind, Cells) else int(gym.spaces.flatdim(leaf)))
            self._leaves.append((path, kind, slice(start, size)))
        self._views: list[tuple[slice, Surroundings, slice]] = []
        for way, _, cells in self._leaves:
            if name_of(way) in players:
                view = Surroundings(**players[name_of(way)])
                start, size = size, size + view.size
                self._views.append((cells, view, slice(start, size)))
        boxes = [kind.dtype for _, kind, _ in self._leaves if isinstance(kind, gym.spaces.Box)]
        self.shape: tuple[int, ...] = (size,)
        self.is_grid = bool(grids)
        widest = np.result_type(np.float64 if is_precise else np.float32, *boxes)  # wide enough to lose nothing
        is_whole = not boxes and all(leaf.dtype.kind != "f" for _, leaf in leaves)
        self.dtype = "uint8" if grids and is_whole else widest.name
        spans = [at for _, kind, at in (*self._leaves, *self._views) if not isinstance(kind, gym.spaces.Box)]
        self.one_hot = tuple((at.start, at.stop) for at in spans)

    @property
    def names(self) -> list[str]:
        """Of each feature, by the member that it comes from."""
        names = []
        for path, _, span in self._leaves:
            member, count = ".".join(map(str, path)), span.stop - span.start
            names += [member] if member and count == 1 else [f"{member}[{number}]" for number in range(count)]
        return names + [f"around[{number}]" for number in range(self.shape[0] - len(names))]

    def __call__(self, observation: Any) -> np.ndarray:
        vector = np.zeros(self.shape, self.dtype)
        for path, kind, span in self._leaves:
            value = np.asarray(member_at(path, observation)).reshape(-1)
            if isinstance(kind, Cells):
                kind.fill(vector[span], value)
            elif not isinstance(kind, gym.spaces.Box):
                _set_discrete(vector[span], kind, value.tolist())
            elif value.size == span.stop - span.start:
                vector[span] = value
            else:
                raise ValueError(
                    f"the observation has {value.size} features, but its space has {span.stop - span.start}"
                )
        for cells, view, span in self._views:
            vector[span] = view(vector[cells])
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


def needs_precision(space: Any, grids: Collection[str], observations: Iterable[Any]) -> bool:
    """Whether float32 would round away what varies in them, whatever type the space declares."""
    vectors = np.array(list(map(VectorFrames(space, None, grids, is_precise=True, players={}), observations)), float)
    if not len(vectors):
        return False
    with np.errstate(over="ignore"):
        rounding, spread = np.abs(vectors.astype(np.float32) - vectors).max(axis=0), np.ptp(vectors, axis=0)
    return bool(((rounding > MOST_ROUNDING * spread) & (spread > 0)).any())
