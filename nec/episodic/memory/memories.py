"""One DND per action. Nothing else maps actions to memories."""

from __future__ import annotations

import functools
from typing import Any, Sequence

import numpy as np

from nec.episodic.memory.answer import Neighbours
from nec.episodic.memory.dnd import DND, Entries, MemorySettings, propose
from nec.episodic.memory.recency import Clocks, Recency
from nec.graph.private import PythonOp
from nec.graph.tensorflow import tf


class Memories(Sequence[DND]):
    """Build it inside a graph. Action i's memory lives on `devices[i]`."""

    def __init__(self, settings: MemorySettings, devices: Sequence[str]) -> None:
        self.settings = settings
        self.clocks = Clocks(len(devices), settings.capacity)
        self._dnds = [
            DND(f"dnd{action}", device, settings, Recency(self.clocks, action)) for action, device in enumerate(devices)
        ]
        # A call from the graph into Python costs more than a search, so acting makes one for each device.
        indexed = {
            dnd.device: [each for each in self if each.device == dnd.device] for dnd in self if dnd.index is not None
        }
        self._searches = {
            device: (dnds, PythonOp(functools.partial(propose, dnds))) for device, dnds in indexed.items()
        }

    def __len__(self) -> int:
        return len(self._dnds)

    def __getitem__(self, action: Any) -> Any:
        return self._dnds[action]

    def __iter__(self) -> Any:
        return iter(self._dnds)

    def lookup_all(self, keys: tf.Tensor) -> Neighbours:
        """[N, actions, p, ...]"""
        proposed: dict[DND, tf.Tensor] = {}
        for device, (members, search) in self._searches.items():
            with tf.device(device), tf.name_scope("search/"):
                rows = search.on(keys, tf.int32, "index_search")
                rows.set_shape([len(members), None, self.settings.neighbours])
                proposed.update(zip(members, tf.unstack(rows)))
        lookups = [dnd.lookup(keys, proposed.get(dnd)) for dnd in self._dnds]
        with tf.name_scope("kernel/"):
            return Neighbours(*(tf.stack(tensors, 1) for tensors in zip(*lookups)))

    def lookup_taken(self, keys: tf.Tensor, counts: tf.Tensor) -> tuple[Neighbours, list[Neighbours]]:
        """For keys that are sorted by action, with `counts` of each: [N, p, ...], and each memory's share of that."""
        lookups = [dnd.lookup(own) for dnd, own in zip(self._dnds, tf.split(keys, counts, num=len(self)))]
        with tf.name_scope("kernel/"):
            return Neighbours(*(tf.concat(tensors, 0) for tensors in zip(*lookups))), lookups

    def write(self, taken: np.ndarray, entries: Entries) -> int:
        """Each entry goes to the memories in its row of `taken`. Returns the number of revisits."""
        return sum(dnd.write(Entries(*(column[is_own] for column in entries))) for dnd, is_own in self._each_in(taken))

    def renew(self, taken: np.ndarray, states: np.ndarray, returns: np.ndarray) -> None:
        """New returns for visits that have been written."""
        for dnd, is_own in self._each_in(taken):
            dnd.renew(states[is_own], returns[is_own])

    def _each_in(self, taken: np.ndarray) -> list[tuple[DND, np.ndarray]]:
        """The memories that `taken` names, each with a flag for its rows."""
        return [(self._dnds[action], (taken == action).any(axis=1)) for action in np.unique(taken).tolist()]

    def touch(self, rows: Sequence[np.ndarray]) -> None:
        """Note that these rows, by action, served as neighbours."""
        for dnd, own in zip(self._dnds, rows):
            dnd.touch(own)

    def rows_of(self, states: Sequence[int]) -> np.ndarray:
        """[N, actions]: the row that holds each state, by its fingerprint, or -1."""
        return np.array([[dnd.ledger.row_of.get(state, -1) for dnd in self._dnds] for state in states])

    def sources_of(self, actions: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The ids in the replay of `rows` [N, p], each line of which is in one action's memory."""
        return np.array([self[action].ledger.sources.take(own, mode="clip") for action, own in zip(actions, rows)])

    def are_empty(self) -> list[bool]:
        return [not dnd.ledger.row_of for dnd in self._dnds]

    def renumber_sources(self, first: int | None) -> None:
        """The replay now counts from the step that had the id `first`. None: it is another replay altogether."""
        for dnd in self._dnds:
            sources = dnd.ledger.sources[: len(dnd)]
            sources[:] = -1 if first is None else np.maximum(sources - first, -1)
