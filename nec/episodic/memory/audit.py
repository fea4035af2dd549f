"""Measures each index's recall against exact search, and steers the index by it."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from nec.core.state import State
from nec.episodic.memory.dnd import DND

QUERIES = 32
QUERY_SPACING = 16  # steps; keys that follow each other are too alike to make a sample
ROWS_PER_STEP = 400  # an audit scans a whole memory, so larger ones are audited less often
LEAST_COST = 100 * ROWS_PER_STEP


class Audit:
    """The queries are keys on which the agent has lately acted."""

    def __init__(self, memories: Sequence[DND], target: float) -> None:
        self._memories, self._target = memories, target
        self._queries = np.zeros((QUERIES, memories[0].settings.key_size), np.float32)
        self._seen = self._credit = self._turn = 0
        self._recalls = np.full(len(memories), np.nan)

    def observe(self, keys: np.ndarray) -> None:
        for key in keys:
            if self._seen % QUERY_SPACING == 0:
                self._queries[self._seen // QUERY_SPACING % QUERIES] = key
            self._seen += 1
        self._credit += ROWS_PER_STEP * len(keys)

    def run_if_due(self) -> None:
        memory = self._memories[self._turn]
        if self._credit < max(len(memory), LEAST_COST):
            return
        self._recalls[self._turn] = recall = memory.recall(self._queries[: -(-self._seen // QUERY_SPACING)])
        if memory.index is not None:
            memory.index.steer(recall, self._target)
        self._credit, self._turn = 0, (self._turn + 1) % len(self._memories)

    def metrics(self) -> dict[str, float]:
        """The mean over the memories of the latest recall, and of the cells probed."""
        metrics = {} if np.isnan(self._recalls).all() else {"recall": float(np.nanmean(self._recalls))}
        probes = [memory.index.probes for memory in self._memories if memory.index is not None]
        return {**metrics, "probes": float(np.mean(probes))} if probes else metrics

    def get_state(self) -> State:
        return {
            "queries": self._queries.copy(),
            "recalls": self._recalls.copy(),
            "seen": self._seen,
            "credit": self._credit,
            "turn": self._turn,
        }

    def set_state(self, state: State) -> None:
        self._queries, self._recalls = state["queries"].copy(), state["recalls"].copy()
        self._seen, self._credit, self._turn = state["seen"], state["credit"], state["turn"]
