"""Keeps a replayed step's own entry from answering for it: that holds the target, so it would hide every error."""

from __future__ import annotations

from typing import Any

import numpy as np

from nec.episodic.hooks import Addition
from nec.episodic.memory.memories import Memories
from nec.episodic.replay import NECReplayBuffer
from nec.graph.descent import Feeds
from nec.graph.private import PythonOp
from nec.graph.tensorflow import tf


class LeaveOneOut(Addition):
    """So do those within `reach` steps of it. Were they to answer, the keys would be paid for telling games apart."""

    def __init__(self, memories: Memories, replay: NECReplayBuffer, is_on: bool, reach: int) -> None:
        self._memories, self._replay, self._is_on, self._reach = memories, replay, is_on, reach
        self._apart = PythonOp(self._are_apart)

    def amend_presence(self, is_present: Any, rows: Any, feeds: Feeds) -> Any:
        if self._is_on:
            is_present &= tf.not_equal(rows, feeds.rows("left_out", dtype=tf.int32)[:, None])
        if self._is_on and self._reach:
            table = tf.concat([feeds.rows("whereabouts", 3, dtype=tf.int64), tf.cast(rows, tf.int64)], 1)
            with tf.device("/cpu:0"):
                is_present &= self._apart.on(table, tf.bool, "apart_in_time")
            is_present.set_shape(rows.shape)
        return is_present

    def _are_apart(self, table: np.ndarray) -> np.ndarray:
        (options, ids, reaches), rows = table[:, :3].T, table[:, 3:]
        return np.abs(self._memories.sources_of(options, rows) - ids[:, None]) > reaches[:, None]

    def amend_batch(self, batch: dict[str, Any], observations: np.ndarray, actions: np.ndarray) -> None:
        batch["left_out"], replay = np.full(len(actions), -1), self._replay
        if self._is_on:
            states = replay.states[replay.slots(batch["ids"])].tolist()
            pairs = zip(actions.tolist(), states)
            batch["left_out"][:] = [self._memories[action].ledger.row_of.get(state, -1) for action, state in pairs]
        if self._is_on and self._reach:
            reaches = np.full(len(actions), self._reach * replay.env_count)
            batch["whereabouts"] = np.column_stack([actions, batch["ids"], reaches])
