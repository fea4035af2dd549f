"""Which state each row of a memory holds."""

from __future__ import annotations

import numpy as np

from nec.core.state import Blocks, State
from nec.episodic.memory.recency import Recency


class Ledger:
    """Rows fill from 0 and are then reused, least recently used first."""

    def __init__(self, capacity: int, recency: Recency) -> None:
        self.capacity, self.recency = capacity, recency
        self.row_of: dict[int, int] = {}
        self.fingerprints = np.zeros(capacity, np.int64)
        self.visits = np.zeros(capacity, np.int32)
        self.steps = np.zeros(capacity, np.int64)  # the agent step of the latest visit
        self.sources = np.zeros(capacity, np.int64)  # that visit's id in the replay

    def __len__(self) -> int:
        return len(self.row_of)

    def claim(self, fingerprint: int) -> int:
        """A row for a state that is not here yet."""
        row = len(self)
        if row == self.capacity:
            row = self.recency.oldest()
            del self.row_of[int(self.fingerprints[row])]
        self.row_of[fingerprint] = row
        self.fingerprints[row] = fingerprint
        self.visits[row] = 0
        return row

    def find(self, fingerprints: np.ndarray) -> np.ndarray:
        """Each state's row, or -1."""
        return np.array([self.row_of.get(each, -1) for each in fingerprints.tolist()], np.int64)

    def _columns(self) -> dict[str, np.ndarray]:
        return {
            "fingerprints": self.fingerprints,
            "visits": self.visits,
            "steps": self.steps,
            "sources": self.sources,
        }

    def get_state(self, rows: np.ndarray | slice) -> State:
        columns = {name: Blocks.of(column[rows]) for name, column in self._columns().items()}
        return {**columns, "recency": self.recency.get_state(rows)}

    def set_state(self, state: State) -> None:
        for name, column in self._columns().items():
            state[name].copy_into(column)
        size = len(state["fingerprints"])
        self.row_of = dict(zip(self.fingerprints[:size].tolist(), range(size)))
        self.recency.set_state(state["recency"])
