"""Keeps a replayed step's own entry from answering for it: that holds the target, so it would hide every error."""

from __future__ import annotations

from typing import Any

import numpy as np

from nec.core.experience import fingerprint
from nec.episodic.hooks import Addition
from nec.episodic.memory.memories import Memories
from nec.graph.descent import Feeds
from nec.graph.tensorflow import tf


class LeaveOneOut(Addition):
    def __init__(self, memories: Memories, is_on: bool) -> None:
        self._memories, self._is_on = memories, is_on

    def amend_presence(self, is_present: Any, rows: Any, feeds: Feeds) -> Any:
        if not self._is_on:
            return is_present
        return is_present & tf.not_equal(rows, feeds.rows("left_out", dtype=tf.int32)[:, None])

    def amend_batch(self, batch: dict[str, Any], observations: np.ndarray, actions: np.ndarray) -> None:
        batch["left_out"] = np.full(len(actions), -1)
        if self._is_on:
            batch["left_out"][:] = [
                self._memories[action].ledger.row_of.get(fingerprint(observation), -1)
                for action, observation in zip(actions.tolist(), observations)
            ]
