"""Learns how much each number of a percept counts in a key, by the memories' own loss.

A distance has two ends, so the gradient has to pass through the neighbours' percepts as well as the query's. Keys
stay as they are until a change is adopted, and then all of them are made again.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from nec.core.state import State
from nec.episodic.hooks import Addition
from nec.episodic.keys.part import PERCEPT
from nec.episodic.memory.answer import Neighbours
from nec.episodic.network import Network
from nec.episodic.replay import NECReplayBuffer
from nec.graph.descent import Feeds
from nec.graph.private import PythonOp
from nec.graph.tensorflow import tf
from nec.replay.ring import NONE

GROWTH = 1.2  # of the replay between two adoptions, so that each key is made about six times


class Emphasis(Addition):
    """It stops for good once an entry's step has left the replay, since that key could not follow.

    `lag` is the steps that pass while an update is computed, which may be on another thread.
    """

    key = "emphasis"

    def __init__(self, network: Network, replay: NECReplayBuffer, lag: int) -> None:
        self._encoder, self._memories, self._replay, self._lag = network.encoder, network.memories, replay, lag
        self._things = network.encoder.parts["fixed"]
        self._offsets = PythonOp(self._offsets_of)
        self._adopted_at = 0

    @property
    def _has_room(self) -> bool:
        """A step takes two rows if a time limit ends its game."""
        return self._replay.count + 2 * (self._lag + self._replay.env_count) < self._replay.capacity

    def amend_neighbours(self, neighbours: Neighbours, feeds: Feeds) -> Neighbours:
        """They move as they would, seen from the query, if the change were adopted."""
        table = tf.concat([feeds.rows("taken_at", 2, dtype=tf.int64), tf.cast(neighbours.rows, tf.int64)], 1)
        with tf.device("/cpu:0"):
            offsets = self._offsets.on(table, tf.int16, "neighbours_percepts")
        offsets.set_shape([None, self._things.width])
        shifts = self._things.pending_shifts(tf.cast(offsets, tf.float32))
        return neighbours._replace(keys=neighbours.keys + tf.reshape(shifts, [-1, *neighbours.keys.shape[1:]]))

    def _offsets_of(self, table: np.ndarray) -> np.ndarray:
        """Each neighbour's percept less its query's. 0 where either is unknown."""
        (options, ids), rows = table[:, :2].T, table[:, 2:]
        if NONE in ids:
            return np.zeros((rows.size, self._things.width), np.int16)
        sources, ids = self._memories.sources_of(options, rows), ids[:, None]
        theirs, own = (self._replay.aside(each)[PERCEPT] for each in (np.where(sources == NONE, ids, sources), ids))
        return np.subtract(theirs, own, dtype=np.int16).reshape(rows.size, -1)

    def amend_batch(self, batch: dict[str, Any], observations: np.ndarray, actions: np.ndarray) -> None:
        batch["taken_at"] = np.column_stack([actions, np.where(self._has_room, batch["ids"], NONE)])

    def run_if_due(self) -> None:
        if self._encoder.sight.is_settled and self._replay.count >= GROWTH * self._adopted_at and self._has_room:
            self._adopted_at, weights = self._replay.count, self._encoder.weights
            if all(NONE not in memory.ledger.sources[: len(memory)] for memory in self._memories):
                weights.set(self._things.adopt(weights.get()))

    def get_state(self) -> State:
        return {"adopted_at": self._adopted_at}

    def set_state(self, state: State) -> None:
        self._adopted_at = state["adopted_at"]
