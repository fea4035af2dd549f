"""Finds the cell of a grid that the actions move, and reads the grid a second time from there.

"The ball is just left of me" is then the same features all over the board, and need be learned only once.
"""

from __future__ import annotations

import itertools
from typing import Any, Iterable, Sequence

import numpy as np

from nec.core.state import State
from nec.env.grids import LEAST_SIDE, MOST_FEATURES, MOST_SIDE, Cells

# The offsets from the player that each field covers. They overlap, so that a small move makes a small change.
FIELDS = np.array([(-MOST_SIDE, -3), (-4, -2), (-2, -1), (-1, 1), (0, 0), (1, 2), (2, 4), (3, MOST_SIDE)])
WATCHED_STEPS, MOST_MISSES = 400, 20
LEAST_OBEDIENCE = 0.15  # the share of its motion's variance that the actions explain


def _planes(features: np.ndarray, layout: Sequence[int]) -> np.ndarray:
    """[..., planes, rows, columns], from features in the `layout` (planes before, rows, columns, planes after)."""
    lead = features.shape[:-1]
    return np.moveaxis(features.reshape(*lead, *layout), -1, -3).reshape(*lead, -1, *layout[1:3])


def _layouts(shape: tuple[int, ...], size: int) -> list[list[int]]:
    """A space does not say whether its channels come first or last."""
    leads = [(1, *shape[:2]), shape][: len(shape) - 1]
    return [
        [*map(int, lead), size // int(np.prod(lead))]
        for lead in leads
        if min(lead[1:]) >= LEAST_SIDE and max(lead[1:]) <= MOST_SIDE and size % np.prod(lead) == 0
        if size // (lead[1] * lead[2]) * len(FIELDS) ** 2 <= MOST_FEATURES
    ]


def find_player(space: Any, steps: Iterable[tuple[np.ndarray, np.ndarray | None]]) -> State | None:
    """`steps` are grids, each with the action that led to it as a vector, or None where a game began."""
    cells = Cells(space)
    layouts = _layouts(space.shape, cells.size)
    planes = [{"layout": each, "plane": plane} for each in layouts for plane in range(each[0] * each[3])]
    places, causes, misses = [], [], np.zeros(len(planes))
    for grid, cause in itertools.islice(steps, WATCHED_STEPS if planes else 0):
        features = np.zeros(cells.size, np.float32)
        cells.fill(features, grid.ravel())
        places.append(np.concatenate([_places(_planes(features, layout)) for layout in layouts]))
        causes.append(cause)
        misses += np.isnan(places[-1][:, 0])
        if misses.min() > MOST_MISSES:
            return None
    later = np.flatnonzero([cause is not None for cause in causes])
    if not len(later):
        return None
    moves, actions = np.array(places)[later] - np.array(places)[later - 1], np.array([causes[each] for each in later])
    obedience = [_obedience(moves[:, plane], actions) * (missed <= MOST_MISSES) for plane, missed in enumerate(misses)]
    return planes[int(np.argmax(obedience))] if max(obedience) > LEAST_OBEDIENCE else None


def _places(planes: np.ndarray) -> np.ndarray:
    """The row and column of each plane's only cell. NaN if it has none, or several."""
    flat = planes.reshape(len(planes), -1)
    places = np.column_stack(np.divmod(flat.argmax(axis=1), planes.shape[2]))
    return np.where(flat.sum(axis=1, keepdims=True) == 1, places, np.nan)


def _obedience(moves: np.ndarray, actions: np.ndarray) -> float:
    """R squared of the directions, less what chance would give."""
    is_seen = ~np.isnan(moves[:, 0])
    ways, causes = np.sign(moves[is_seen]), np.column_stack([actions[is_seen], np.ones(is_seen.sum())])
    if len(ways) <= 2 * causes.shape[1] or not ways.var(axis=0).any():
        return 0.0
    errors = ways - causes @ np.linalg.lstsq(causes, ways, rcond=None)[0]
    return float(1 - np.square(errors).sum() / (len(ways) - causes.shape[1]) / ways.var(axis=0).sum())


class Surroundings:
    """For each plane and each field around the player: whether anything is there."""

    def __init__(self, layout: Sequence[int], plane: int) -> None:
        self._plane = plane
        self._down, self._across = (_covers(side) for side in layout[1:3])
        self._order = _planes(np.arange(np.prod(layout)), layout)
        self.size = len(self._order) * len(FIELDS) ** 2

    def __call__(self, features: np.ndarray) -> np.ndarray:
        planes = features[self._order].astype(np.float32)
        if not planes[self._plane].any():
            return np.zeros(self.size, bool)
        row, column = divmod(int(planes[self._plane].argmax()), planes.shape[2])
        return (self._down[row] @ planes @ self._across[column].T).ravel() > 0


def _covers(side: int) -> np.ndarray:
    """[the player's place, fields, places]"""
    offsets = (np.arange(side) - np.arange(side)[:, None])[:, None]
    return ((FIELDS[:, :1] <= offsets) & (offsets <= FIELDS[:, 1:])).astype(np.float32)
