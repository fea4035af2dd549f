"""Finds the least recently used row without looking at them all."""

from __future__ import annotations

import numpy as np

from nec.core.state import Blocks, State

BLOCK_ROWS = 512


class Recency:
    """Keeps a lower bound on each block's oldest use, and tightens a bound only when it is the lowest."""

    def __init__(self, capacity: int) -> None:
        self._last_used = np.zeros(capacity, np.int64)
        self._bounds = np.zeros(-(-capacity // BLOCK_ROWS), np.int64)
        self._clock = 0

    def touch(self, rows: np.ndarray | int) -> None:
        self._clock += 1
        self._last_used[rows] = self._clock

    def oldest(self) -> int:
        """For a full memory. Of rows last used together, the lowest."""
        while True:
            block = int(self._bounds.argmin())
            start = block * BLOCK_ROWS
            row = start + int(self._last_used[start : start + BLOCK_ROWS].argmin())
            if self._last_used[row] == self._bounds[block]:
                return row
            self._bounds[block] = self._last_used[row]

    def get_state(self, size: int) -> State:
        return {"clock": self._clock, "last_used": Blocks.of(self._last_used[:size])}

    def set_state(self, state: State) -> None:
        self._clock = state["clock"]
        self._bounds[:] = 0
        state["last_used"].copy_into(self._last_used)
