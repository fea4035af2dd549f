"""Small arrays of categories, such as a board or a map. They are read cell by cell, and never resized."""

from __future__ import annotations

from typing import Any, Iterable

import numpy as np

from nec.env.libraries import gym

LEAST_SIDE, MOST_SIDE = 3, 20
MOST_CATEGORIES = 32
OPEN_CATEGORIES = 16  # of a cell whose bounds are only those of its type
MOST_FEATURES = 32_768


def _is_small(space: Any) -> bool:
    if not isinstance(space, gym.spaces.Box) or len(space.shape) not in (2, 3) or not space.is_bounded():
        return False
    has_sides = any(min(two) >= LEAST_SIDE and max(two) <= MOST_SIDE for two in (space.shape[:2], space.shape[-2:]))
    return has_sides and Cells(space).size <= MOST_FEATURES


def is_grid(space: Any, seen: Iterable[np.ndarray]) -> bool:
    """`seen` are observations from its first games. They are only drawn if the space leaves a doubt."""
    if not _is_small(space):
        return False
    spans = space.high.astype(float) - space.low
    if space.dtype.kind == "f":
        return bool((spans == 1).all()) and all(((each == space.low) | (each == space.high)).all() for each in seen)
    if spans.max() < MOST_CATEGORIES:
        return True
    return spans.max() <= 255 and all((each - space.low.astype(int) < OPEN_CATEGORIES).all() for each in seen)


class Cells:
    """Each cell as one-hot features, or as a single one if it is binary.

    A cell with open bounds has one more feature for the multiples of 16 in its value, so that nothing is lost.
    """

    def __init__(self, space: Any) -> None:
        self._space, self._low = space, space.low.astype(float).ravel()
        self._spans = space.high.astype(float).ravel() - self._low
        self._is_binary, self._is_open = self._spans <= 1, self._spans >= MOST_CATEGORIES
        widths = np.where(self._is_binary, 1, np.where(self._is_open, OPEN_CATEGORIES + 1, self._spans + 1)).astype(int)
        self._starts, self.size = np.cumsum(widths) - widths, int(widths.sum())
        self._periods = np.where(self._is_binary, 1, np.where(self._is_open, OPEN_CATEGORIES, MOST_CATEGORIES))
        self._open_ends = self._starts[self._is_open] + OPEN_CATEGORIES
        self._is_plain = bool(self._is_binary.all())

    def fill(self, features: np.ndarray, cells: np.ndarray) -> None:
        """Raises ValueError."""
        values = cells - self._low if len(cells) == len(self._low) else None
        if values is None or not (np.abs(2 * values - self._spans) <= self._spans).all():
            raise ValueError(f"the observation is outside its space, {self._space}")
        if self._is_plain:
            features[:] = values
        else:
            whole = values.astype(int)
            features[self._starts + whole % self._periods] = np.where(self._is_binary, whole, 1)
            features[self._open_ends] = whole[self._is_open] // OPEN_CATEGORIES
