"""The differentiable neural dictionary: one action's keys and values, as variables on one device."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import Any, Iterator, NamedTuple, Sequence

import numpy as np

from nec.core.devices import is_gpu
from nec.core.state import Blocks, State
from nec.episodic.memory.answer import Neighbours
from nec.episodic.memory.index import Index, recall_of, search_each
from nec.episodic.memory.ledger import Ledger
from nec.episodic.memory.recency import Clocks, Recency
from nec.graph.optimizer import rmsprop_step
from nec.graph.private import PythonOp
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from nec.graph.variables import Table


@dataclass(frozen=True)
class MemorySettings:
    capacity: int
    key_size: int
    neighbours: int
    rise_rate: float = 0.1  # how far a revisit moves a value towards a higher return
    fall_rate: float = 0.1  # and towards a lower one
    search: str = "auto"
    learning_rate: float = 0.0  # 0: gradients leave keys and values alone
    epsilon: float = 0.01


class RowStep(NamedTuple):
    """One optimizer step for some distinct rows, as tensors or as arrays."""

    rows: tf.Tensor
    key_change: tf.Tensor
    value_change: tf.Tensor
    key_rms: tf.Tensor
    value_rms: tf.Tensor


class Entries(NamedTuple):
    """Visits to states, in the order in which they happened."""

    fingerprints: np.ndarray
    keys: np.ndarray
    returns: np.ndarray
    steps: np.ndarray
    sources: np.ndarray


class DND:
    """Build it and its lookups inside a graph, then `bind` it to that graph's session."""

    def __init__(self, name: str, device: str, settings: MemorySettings, recency: Recency | None = None) -> None:
        self.name, self.device, self.settings = name, device, settings
        self.ledger = Ledger(settings.capacity, recency or Recency(Clocks(1, settings.capacity), 0))
        on_cpu = not is_gpu(device)
        is_indexed = settings.search == "auto" and on_cpu
        self.index = Index(settings.capacity, settings.key_size, settings.neighbours) if is_indexed else None
        self._search_op = PythonOp(self._propose)
        self._blank = settings.capacity  # one more row, all zero, stands in for missing neighbours
        rows, key_size = settings.capacity + 1, settings.key_size
        with self._scope(""):
            self.keys = Table("keys", [rows, key_size], on_cpu)
            self.values = Table("values", [rows], on_cpu)
            # They only scale the steps, so half precision will do, and saves a quarter of a full memory's RAM.
            # TensorFlow 1.15 cannot scatter it on a GPU, nor whole numbers.
            shapes = {"key_rms": [rows, key_size], "value_rms": [rows]} if settings.learning_rate else {}
            rms_type = tf.float16 if on_cpu else tf.float32
            self._rms = [Table(name, shape, on_cpu, rms_type) for name, shape in shapes.items()]
            if not is_indexed:
                self._square_norms = Table("square_norms", [rows], on_cpu)
                self._size = Table("size", [1], on_cpu, tf.float64)

    def __len__(self) -> int:
        return len(self.ledger)

    @contextlib.contextmanager
    def _scope(self, part: str) -> Iterator[None]:
        # A trailing slash re-enters the scope, so that every lookup is traced under one name.
        with tf.device(self.device), tf.name_scope(f"{self.name}/{part}/" if part else f"{self.name}/"):
            yield

    def lookup(self, queries: tf.Tensor, rows: tf.Tensor | None = None) -> Neighbours:
        """`rows` are the neighbours', if those have been found already."""
        with self._scope("lookup"):
            if rows is None:
                rows = self._index_search(queries) if self.index is not None else self.exact_search(queries)
            return Neighbours(rows, self.keys.gather(rows), self.values.gather(rows))

    def _index_search(self, queries: tf.Tensor) -> tf.Tensor:
        rows = self._search_op.on(queries, tf.int32, "index_search")
        rows.set_shape([None, self.settings.neighbours])
        return rows

    def _propose(self, queries: np.ndarray) -> np.ndarray:
        return propose([self], queries)[0]

    def exact_search(self, queries: tf.Tensor, count: Any = None) -> tf.Tensor:
        """For a memory without an index."""
        with tf.name_scope("exact_search"):
            size = tf.cast(self._size.gather(0), tf.int32)
            # Slices from row 0 share the variable's buffer, so only filled rows are ever touched.
            keys = tf.slice(self.keys.variable, [0, 0], [size, -1])
            square_norms = tf.slice(self._square_norms.variable, [0], [size])
            nearness = tf.matmul(2 * tf.stop_gradient(queries), keys, transpose_b=True) - square_norms
            count = self.settings.neighbours if count is None else count
            missing = tf.maximum(count - size, 0)
            _, rows = tf.nn.top_k(tf.pad(nearness, [[0, 0], [0, missing]], constant_values=-np.inf), count)
            return tf.reshape(tf.where(rows < size, rows, tf.fill(tf.shape(rows), self._blank)), [-1, count])

    def row_step(self, lookup: Neighbours, key_gradient: tf.Tensor, value_gradient: tf.Tensor) -> RowStep:
        """The RMSProp step of the rows that `lookup` retrieved. Computing it changes nothing."""
        with self._scope("learn"):
            rows, position = tf.unique(tf.reshape(lookup.rows, [-1]))
            gradients = [
                tf.reshape(key_gradient, [-1, self.settings.key_size]),
                tf.reshape(value_gradient, [-1]),
            ]
            (key_change, key_rms), (value_change, value_rms) = (
                rmsprop_step(
                    tf.unsorted_segment_sum(gradient, position, tf.size(rows)),
                    rms.gather(rows),
                    self.settings.learning_rate,
                    self.settings.epsilon,
                )
                for gradient, rms in zip(gradients, self._rms)
            )
            return RowStep(rows, key_change, value_change, key_rms, value_rms)

    def take_step(self, step: RowStep) -> tuple[tf.Tensor, tf.Operation]:
        """The moved keys, which `follow` must then be given, and the op that takes the step."""
        with self._scope("learn"):
            keys = self.keys.gather(step.rows) + step.key_change
            effects = [
                self.keys.scatter(step.rows, keys),
                tf.scatter_add(self.values.variable, step.rows, step.value_change),
                *(table.scatter(step.rows, rms) for table, rms in zip(self._rms, (step.key_rms, step.value_rms))),
            ]
            return keys, tf.group(effects)

    def follow(self, rows: np.ndarray, keys: np.ndarray) -> None:
        filled = rows != self._blank
        if not filled.all():
            rows, keys = rows[filled], keys[filled]
        if self.index is None:
            self._square_norms.write(rows, _square_norms(keys))
        elif len(rows):
            self.index.move(rows, keys)

    def bind(self, session: Session) -> None:
        for_exact_search = [self._square_norms, self._size] if self.index is None else []
        for table in (self.keys, self.values, *self._rms, *for_exact_search):
            table.bind(session)
        self._store_rows([self._blank], np.zeros((1, self.settings.key_size)), [0], [self._blank])

    def recall(self, queries: np.ndarray) -> float:
        """The share of the true p nearest keys that the index finds. It scans the whole memory."""
        if self.index is None or not len(self):
            return 1.0
        return recall_of(self.index, self.keys, queries, self.settings.neighbours)

    def touch(self, rows: np.ndarray) -> None:
        """Note that these rows served as neighbours."""
        self.ledger.recency.touch(rows)

    def write(self, entries: Entries) -> int:
        """Add new states and blend known ones. Returns the number of revisits."""
        ledger = self.ledger
        stored = self._stored_values(ledger.find(entries.fingerprints))
        latest: dict[int, int] = {}  # row -> its last entry in this batch
        new_rows = []
        for number, (fingerprint, target) in enumerate(zip(entries.fingerprints.tolist(), entries.returns.tolist())):
            row = ledger.row_of.get(fingerprint)
            if row is None:
                row = ledger.claim(fingerprint)
                new_rows.append(row)
                stored[row] = target
            else:
                rate = self.settings.rise_rate if target > stored[row] else self.settings.fall_rate
                stored[row] += rate * (target - stored[row])
            ledger.visits[row] += 1
            ledger.recency.touch(row)
            latest[row] = number
        rows, numbers = np.array(list(latest)), list(latest.values())
        ledger.steps[rows], ledger.sources[rows] = entries.steps[numbers], entries.sources[numbers]
        self._store(rows, entries.keys[numbers], [stored[row] for row in latest], new_rows)
        return len(entries.returns) - len(new_rows)

    def renew(self, states: np.ndarray, returns: np.ndarray) -> None:
        """Each return counts as much as its share of its entry's visits. States that are not here are passed over."""
        found = self.ledger.find(states)
        rows, entry, counts = np.unique(found[found >= 0], return_inverse=True, return_counts=True)
        values, visits = self.values.read(rows), np.maximum(self.ledger.visits[rows], counts)
        self.values.write(rows, values + (np.bincount(entry, returns[found >= 0]) - counts * values) / visits)

    def remove(self, rows: np.ndarray) -> None:
        """The other rows close up in order, and the index is made anew."""
        kept = np.setdiff1d(np.arange(len(self)), rows)
        keys, values = Blocks.of(self.keys.read(kept)), Blocks.of(self.values.read(kept))
        self.set_weights({"keys": keys, "values": values, "ledger": self.ledger.get_state(kept), "index": None})

    def rekey(self, rows: np.ndarray, keys: np.ndarray) -> None:
        """Give distinct rows new keys. Their values and recency stay as they are."""
        if len(rows):
            self._store(rows, keys, self.values.read(rows), [])

    def scale_values(self, factor: float) -> None:
        rows = np.arange(len(self))
        self.values.write(rows, factor * self.values.read(rows))

    def _stored_values(self, rows: np.ndarray) -> dict[int, float]:
        rows = rows[rows >= 0]
        return dict(zip(rows.tolist(), self.values.read(rows).tolist())) if len(rows) else {}

    def _store(self, rows: np.ndarray, keys: np.ndarray, values: np.ndarray | list[float], new_rows: list[int]) -> None:
        if self.index is not None:
            self.index.put(rows, keys)
        self._store_rows(rows, keys, values, new_rows)

    def _store_rows(self, rows: Any, keys: np.ndarray, values: Any, new_rows: Any) -> None:
        self.keys.write(rows, keys)
        self.values.write(rows, values)
        for table in self._rms:
            table.write(new_rows, np.zeros((len(new_rows), *table.row_shape)))
        if self.index is None:
            self._square_norms.write(rows, _square_norms(keys))
            self._size.write([0], [len(self)])

    def get_weights(self) -> State:
        return {
            "keys": self.keys.get(len(self)),
            "values": self.values.get(len(self)),
            "ledger": self.ledger.get_state(slice(len(self))),
            "index": None if self.index is None else self.index.get_state(),
        }

    def set_weights(self, weights: State, optimizer: list | None = None) -> None:
        """Without `optimizer`, from `get_optimizer_state`, the rows' optimizer starts afresh."""
        self.ledger.set_state(weights["ledger"])
        must_index = self.index is not None and weights["index"] is None
        if must_index:
            self.index = Index(self.settings.capacity, self.settings.key_size, self.settings.neighbours)
        elif self.index is not None:
            self.index.set_state(weights["index"])
        for start, keys in weights["keys"]:
            rows = np.arange(start, start + len(keys))
            values = weights["values"].read(start, start + len(keys))
            self._store_rows(rows, keys, values, [] if optimizer else rows)
            if must_index and self.index is not None:
                self.index.put(rows, keys)
        self._store_rows([], np.zeros((0, self.settings.key_size)), [], [])  # for its size, if it is empty
        for table, blocks in zip(self._rms, optimizer or []):
            table.set(blocks)

    def get_optimizer_state(self) -> list:
        return [table.get(len(self)) for table in self._rms]


def _square_norms(keys: np.ndarray) -> np.ndarray:
    return np.square(keys).sum(axis=1)


def propose(dnds: Sequence[DND], queries: np.ndarray) -> np.ndarray:
    """[memories, N, p]: the rows that their indexes find nearest."""
    settings, indexes = dnds[0].settings, [dnd.index for dnd in dnds if dnd.index is not None]
    rows = search_each(indexes, queries, settings.neighbours)
    # As unsigned numbers, the index's -1 for a missing neighbour is beyond every row.
    return np.minimum(rows.view(np.uint64), settings.capacity).astype(np.int32)
