"""Draws rows in proportion to their weights, in a time that hardly grows with their number."""

from __future__ import annotations

import numpy as np

FAN_OUT = 32  # wide, since a level costs a few NumPy calls whatever its width


class SumTree:
    def __init__(self, capacity: int) -> None:
        self._levels: list[np.ndarray] = []  # from the leaves up, each as [nodes above, FAN_OUT]
        while not self._levels or capacity > 1:
            capacity = -(-capacity // FAN_OUT)
            self._levels.append(np.zeros((capacity, FAN_OUT)))
        self.weights = self._levels[0].reshape(-1)

    def set(self, rows: np.ndarray, weights: np.ndarray) -> None:
        """Sums are taken anew, so they depend on the weights alone and never drift."""
        self.weights[rows] = weights
        for below, level in zip(self._levels, self._levels[1:]):
            rows = np.unique(rows // FAN_OUT)
            level.reshape(-1)[rows] = below[rows].sum(axis=1)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """One row from each equal slice of the total."""
        left = (np.arange(count) + rng.random(count)) * (self._levels[-1].sum() / count)
        nodes, draws = np.zeros(count, np.int64), np.arange(count)
        for level in reversed(self._levels):
            children = level[nodes]
            ends = children.cumsum(axis=1)
            left = np.minimum(left, np.nextafter(ends[:, -1], 0))  # or rounding could reach a row without weight
            child = (ends > left[:, None]).argmax(axis=1)
            left = np.maximum(left - ends[draws, child] + children[draws, child], 0)
            nodes = nodes * FAN_OUT + child
        return nodes
