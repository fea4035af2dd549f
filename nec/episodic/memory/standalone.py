"""`nec.DND`: one of training's memories, alone and on NumPy arrays."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from nec.core.devices import CPU
from nec.core.errors import UserError
from nec.core.experience import fingerprint
from nec.episodic.memory import dnd
from nec.episodic.memory.answer import answer
from nec.episodic.memory.audit import Audit
from nec.episodic.memory.index import MAX_KEY
from nec.graph.session import Session
from nec.graph.tensorflow import tf

MOST_COMPARED = 1 << 22  # pairs of query and entry in one exact search


class Nearest(NamedTuple):
    """[N, k], nearest first. With fewer than k entries, there are that many."""

    rows: np.ndarray
    distances: np.ndarray  # squared
    values: np.ndarray


class DND:
    """An estimate is the mean of the `p` nearest entries' values, weighted by 1 / (squared distance + `delta`).

    Writing a key that is there moves its value by `alpha` of the way. A full memory drops the entry that has gone
    longest without being written or looked up. With a `recall` below 1, an index finds that share of the neighbours.
    """

    def __init__(
        self, key_size: int, capacity: int, p: int = 50, delta: float = 1e-3, alpha: float = 0.1, recall: float = 1.0
    ) -> None:
        for name, value, most in (("key_size", key_size, 16_384), ("capacity", capacity, 10**9), ("p", p, 2048)):
            _require_whole(name, value, most)
        if not (delta > 0 and 0 <= alpha <= 1 and 0 < recall <= 1):
            raise UserError("delta must be positive, alpha from 0 to 1, and recall above 0 and at most 1.")
        search = "auto" if recall < 1 else "exact"
        settings = dnd.MemorySettings(int(capacity), int(key_size), int(p), alpha, alpha, search)
        graph = tf.Graph()
        with graph.as_default():
            self._dnd = memory = dnd.DND("dnd0", CPU, settings)
            queries, count = tf.placeholder(tf.float32, [None, key_size]), tf.placeholder(tf.int32, [])
            found = memory.lookup(queries)
            value = answer(lambda distances, _: 1 / (distances + delta), queries, found, found.rows < capacity).value
            nearest = [memory.exact_search(queries, count)] if memory.index is None else []
        self._session = Session(graph, [CPU])
        memory.bind(self._session)
        self._estimate = self._session.function([queries], [value, found.rows])
        self._nearest = self._session.function([queries, count], nearest)
        self._audit, self._written = Audit([memory], recall), 0

    def __len__(self) -> int:
        return len(self._dnd)

    def write(self, keys: Any, values: Any) -> None:
        keys, values = self._checked(keys), np.atleast_1d(np.asarray(values, float))
        if values.shape != (len(keys),) or not (np.abs(values) <= np.finfo(np.float32).max).all():
            raise UserError(f"{len(keys)} keys need as many finite values, and these have the shape {values.shape}.")
        if len(keys):
            numbers, self._written = self._written + np.arange(len(keys)), self._written + len(keys)
            self._dnd.write(dnd.Entries(np.array(list(map(fingerprint, keys))), keys, values, numbers, numbers))

    def lookup(self, keys: Any) -> np.ndarray:
        """[N] estimates. An empty memory answers 0."""
        keys = self._checked(keys)
        values, rows = map(np.concatenate, zip(*map(self._estimate, self._batches(keys))))
        self._dnd.touch(rows)
        return values

    def neighbours(self, keys: Any, k: int) -> Nearest:
        """It does not count as a use of them."""
        _require_whole("k", k, 10**9)
        keys, index, count = self._checked(keys), self._dnd.index, min(int(k), len(self))
        batches = self._batches(keys)
        if not count:
            rows = np.zeros((len(keys), 0), np.int64)
        elif index is None:
            rows = np.concatenate([self._nearest(batch, count)[0] for batch in batches])
        else:
            rows = index.search(keys, count)
        stored = self._dnd.keys.read(rows.ravel()).reshape(*rows.shape, keys.shape[1])
        distances = np.square(stored - keys[:, None]).sum(axis=2)
        order = np.arange(len(keys))[:, None], np.argsort(distances, axis=1, kind="stable")
        return Nearest(rows[order], distances[order], self._dnd.values.read(rows.ravel()).reshape(rows.shape)[order])

    def close(self) -> None:
        self._session.close()

    def _batches(self, keys: np.ndarray) -> list[np.ndarray]:
        """The index is steered by these queries first."""
        if self._dnd.index is not None:
            self._audit.observe(keys)
            self._audit.run_if_due()
        compared = len(self) if self._dnd.index is None else self._dnd.settings.neighbours * keys.shape[1]
        return np.array_split(keys, max(min(len(keys) * compared // MOST_COMPARED, len(keys)), 1))

    def _checked(self, keys: Any) -> np.ndarray:
        keys, size = np.atleast_2d(np.asarray(keys, np.float32)), self._dnd.settings.key_size
        if keys.shape[1:] != (size,):
            raise UserError(f"keys must have the shape [N, {size}], and these have {keys.shape}.")
        if not np.abs(keys).max(initial=0) <= MAX_KEY:
            raise UserError(f"a key is not finite, or is beyond {MAX_KEY:g}. Scale the keys down.")
        return keys + np.float32(0)  # so that -0 and 0 are one key


def _require_whole(name: str, value: Any, most: int) -> None:
    if not (isinstance(value, (int, np.integer)) and 1 <= value <= most):
        raise UserError(f"{name} is {value!r}, but must be a whole number from 1 to {most:,}.")
