"""Finds the least recently used row without looking at them all."""

from __future__ import annotations

import numpy as np

from nec.core.state import Blocks, State

BLOCK_ROWS = 512


class Clocks:
    """When each row of several memories was last used. It is one table, so that a step notes them all at once."""

    def __init__(self, memories: int, capacity: int) -> None:
        self.last_used = np.zeros((memories, capacity + 1), np.int64)  # one more for missing neighbours
        self.now = np.zeros(memories, np.int64)
        self._numbers = np.arange(memories)[:, None]

    def touch(self, rows: np.ndarray) -> None:
        """`rows` are [N, memories, p]."""
        self.now += 1
        self.last_used[self._numbers, rows] = self.now[:, None]


class Recency:
    """Keeps a lower bound on each block's oldest use, and tightens a bound only when it is the lowest."""

    def __init__(self, clocks: Clocks, number: int) -> None:
        self._with_blank, self._now, self._number = clocks.last_used[number], clocks.now, number
        self._last_used = self._with_blank[:-1]
        self._bounds = np.zeros(-(-len(self._last_used) // BLOCK_ROWS), np.int64)

    def touch(self, rows: np.ndarray | int) -> None:
        self._now[self._number] += 1
        self._with_blank[rows] = self._now[self._number]

    def oldest(self) -> int:
        """For a full memory. Of rows last used together, the lowest."""
        while True:
            block = int(self._bounds.argmin())
            start = block * BLOCK_ROWS
            row = start + int(self._last_used[start : start + BLOCK_ROWS].argmin())
            if self._last_used[row] == self._bounds[block]:
                return row
            self._bounds[block] = self._last_used[row]

    def get_state(self, rows: np.ndarray | slice) -> State:
        return {"clock": int(self._now[self._number]), "last_used": Blocks.of(self._last_used[rows])}

    def set_state(self, state: State) -> None:
        self._now[self._number] = state["clock"]
        self._bounds[:] = 0
        state["last_used"].copy_into(self._last_used)
