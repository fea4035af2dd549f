"""An inverted-file faiss index that is never rebuilt.

Training a whole index takes seconds, and keys drift away from it. This one starts as a single cell, splits a
cell when it gets crowded, and re-centres one cell at a time, so each change costs a bounded amount.
"""

from __future__ import annotations

import math
from typing import Sequence

import numpy as np

from nec.core.errors import RunError
from nec.core.quiet import silenced
from nec.core.state import Blocks, State
from nec.graph.variables import Table

with silenced():
    import faiss

MIN_CELL_LIMIT = 96
CELL_LIMIT_PER_ROOT = 0.4  # cells of about the square root of the size balance choosing them and scanning them
DISSOLVE_BELOW = 1 / 8  # of the cell limit
NEARBY_CELLS = 24  # where the rows of a tidied cell may go
TIDIED_AFTER_SPLIT = 4
WRITES_PER_TIDY = 64
MOVES_PER_WRITE = 32  # a gradient step disturbs the cells far less than a new key
MIN_PROBES, START_PROBES, MAX_PROBES = 4.0, 12.0, 512.0
PROBES_PER_NEIGHBOUR = 0.3
PROBE_GAIN = 4.0
TIE = 1e-5  # relative difference within which two distances count as equal when measuring recall
MAX_KEY = float(np.finfo(np.float16).max)


class Index:
    """Proposes neighbours among half-precision copies of the keys. Rows must be added in order, from 0."""

    def __init__(self, capacity: int, key_size: int, neighbours: int = 1) -> None:
        self._key_size = key_size
        # While a memory is small its recall is 1 whatever is probed, and steering alone would leave too few.
        self._least_probes = max(MIN_PROBES, PROBES_PER_NEIGHBOUR * neighbours)
        # A new cell is made only when none is small enough to dissolve, which bounds their number.
        max_cells = int(capacity / (DISSOLVE_BELOW * _cell_limit(capacity))) + 2
        self._quantizer = faiss.IndexFlatL2(key_size)
        # Half precision needs no training, so keys may drift anywhere. Codes are of keys, not of residuals,
        # so centroids may too.
        self._ivf = faiss.IndexIVFScalarQuantizer(
            self._quantizer, key_size, max_cells, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_L2, False
        )
        self._ivf.is_trained = True
        self._ivf.make_direct_map()
        self._lists = self._ivf.invlists
        self._cell_of = np.zeros(capacity, np.int32)
        self._counts = np.zeros(0, np.int64)
        self._add_cells(np.zeros((1, key_size), np.float32))
        self._set_probes(START_PROBES)
        self._tidy_debt = 0.0
        self._next_to_tidy = 0

    def __len__(self) -> int:
        return self._ivf.ntotal

    def search(self, queries: np.ndarray, count: int) -> np.ndarray:
        """The rows of each query's `count` nearest keys, padded with -1. Safe on several threads at once."""
        return search_each([self], queries, count)[0]

    def put(self, rows: np.ndarray, keys: np.ndarray) -> None:
        """Add or replace distinct rows."""
        faiss.omp_set_num_threads(1)
        keys = _checked(keys)
        cells = self._search(self._quantizer, keys, 1)[:, 0]
        known = rows < len(self)
        if known.any():
            self._refile(rows[known], cells[known], self._encode(keys[known]))
        if not known.all():
            self._append(rows[~known], cells[~known], keys[~known])
        for _ in rows:  # far more splits than these rows can call for
            if self._counts.max() <= _cell_limit(len(self)):
                break
            self._split(int(self._counts.argmax()))
        self._tidy_when_due(len(rows))

    def move(self, rows: np.ndarray, keys: np.ndarray) -> None:
        """Follow distinct rows that moved a little. They keep their cells until those are tidied."""
        faiss.omp_set_num_threads(1)
        self._store(rows, self._cell_of[rows], self._encode(_checked(keys)))
        self._tidy_when_due(len(rows) / MOVES_PER_WRITE)

    def steer(self, recall: float, target: float) -> None:
        """Probe more cells after a measured recall below the target, and fewer after one above it."""
        self._set_probes(self.probes * math.exp(PROBE_GAIN * (target - recall)))

    def _set_probes(self, probes: float) -> None:
        self.probes = min(max(probes, self._least_probes), MAX_PROBES)
        self._ivf.nprobe = min(round(self.probes), self._ivf.nlist)

    @staticmethod
    def _search(index: faiss.Index, queries: np.ndarray, count: int) -> np.ndarray:
        queries = np.ascontiguousarray(queries, np.float32)
        distances = np.empty((len(queries), count), np.float32)
        rows = np.empty((len(queries), count), np.int64)
        if len(queries):
            index.search_c(
                len(queries), faiss.swig_ptr(queries), count, faiss.swig_ptr(distances), faiss.swig_ptr(rows)
            )
        return rows

    def _search_wider(self, queries: np.ndarray, rows: np.ndarray) -> None:
        """Fill in the answers to queries whose nearest cells held too few rows."""
        if len(self._counts) <= self._ivf.nprobe:
            return
        wider = faiss.SearchParametersIVF()
        wider.nprobe = self._ivf.nprobe
        while rows[:, -1].min() < 0 and wider.nprobe < len(self._counts):
            wider.nprobe = min(4 * wider.nprobe, len(self._counts))
            short = rows[:, -1] < 0
            rows[short] = self._ivf.search(queries[short], rows.shape[1], params=wider)[1]

    def _encode(self, keys: np.ndarray) -> np.ndarray:
        return self._ivf.sq.compute_codes(keys)

    def _append(self, rows: np.ndarray, cells: np.ndarray, keys: np.ndarray) -> None:
        order = np.argsort(rows)
        keys, ordered_cells = keys[order], cells[order]
        self._ivf.add_core(len(rows), faiss.swig_ptr(keys), None, faiss.swig_ptr(ordered_cells))
        self._cell_of[rows] = cells
        np.add.at(self._counts, cells, 1)

    def _store(self, rows: np.ndarray, cells: np.ndarray, codes: np.ndarray) -> None:
        rows, cells = rows.astype(np.int64), cells.astype(np.int64)
        self._ivf.direct_map.update_codes(
            self._lists, len(rows), faiss.swig_ptr(rows), faiss.swig_ptr(cells), faiss.swig_ptr(codes)
        )

    def _refile(self, rows: np.ndarray, cells: np.ndarray, codes: np.ndarray) -> None:
        self._store(rows, cells, codes)
        np.add.at(self._counts, self._cell_of[rows], -1)
        np.add.at(self._counts, cells, 1)
        self._cell_of[rows] = cells

    def _rows_in(self, cell: int) -> np.ndarray:
        """A view of faiss's own storage, good until the next change. So is `_codes_in`."""
        count = int(self._counts[cell])
        return faiss.rev_swig_ptr(self._lists.get_ids(cell), count) if count else np.zeros(0, np.int64)

    def _codes_in(self, cell: int) -> np.ndarray:
        size = int(self._counts[cell]) * self._ivf.code_size
        codes = faiss.rev_swig_ptr(self._lists.get_codes(cell), size) if size else np.zeros(0, np.uint8)
        return codes.reshape(-1, self._ivf.code_size)

    def _keys_in(self, cell: int) -> np.ndarray:
        return self._ivf.sq.decode(self._codes_in(cell))

    def _send(self, cell: int, destinations: np.ndarray) -> None:
        """Move each row of a cell to its destination."""
        leaving = destinations != cell
        if leaving.any():
            self._refile(self._rows_in(cell)[leaving], destinations[leaving], self._codes_in(cell)[leaving])

    def _add_cells(self, centroids: np.ndarray) -> None:
        self._quantizer.add(centroids)
        self._counts = np.append(self._counts, np.zeros(len(centroids), np.int64))
        view = faiss.rev_swig_ptr(self._quantizer.get_xb(), len(self._counts) * self._key_size)
        self._centroids = view.reshape(-1, self._key_size)

    def _nearby(self, cell: int, count: int) -> np.ndarray:
        """The cell itself, then the nearest others."""
        nearest = self._search(self._quantizer, self._centroids[[cell]], min(count, len(self._counts)))[0]
        return np.append(cell, nearest[nearest != cell])

    def _nearest(self, cell: int, keys: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        origin = self._centroids[cell]  # measured from here, float32 keeps small differences
        centroids = self._centroids[candidates] - origin
        distances = np.square(centroids).sum(axis=1) - 2 * (keys - origin) @ centroids.T
        return candidates[distances.argmin(axis=1)]

    def _tidy(self, cell: int) -> None:
        """One step of k-means, for one cell."""
        if self._counts[cell]:
            keys = self._keys_in(cell)
            self._centroids[cell] = keys.mean(axis=0)
            nearest = self._nearest(cell, keys, self._nearby(cell, NEARBY_CELLS))
            # Were cells overfilled here, a heap of equal keys would be split and gathered again for ever.
            has_room = self._counts[nearest] + np.bincount(nearest)[nearest] <= _cell_limit(len(self))
            self._send(cell, np.where(has_room, nearest, cell))

    def _tidy_when_due(self, writes: float) -> None:
        self._tidy_debt += writes
        while self._tidy_debt >= WRITES_PER_TIDY:
            self._tidy_debt -= WRITES_PER_TIDY
            self._next_to_tidy = (self._next_to_tidy + 1) % len(self._counts)
            self._tidy(self._next_to_tidy)

    def _free_cell(self) -> int:
        smallest = int(self._counts.argmin())
        if self._counts[smallest] >= DISSOLVE_BELOW * _cell_limit(len(self)):
            self._add_cells(np.zeros((1, self._key_size), np.float32))
            return len(self._counts) - 1
        if self._counts[smallest]:
            others = self._nearby(smallest, NEARBY_CELLS)[1:]
            self._send(smallest, self._nearest(smallest, self._keys_in(smallest), others))
        return smallest

    def _split(self, cell: int) -> None:
        other = self._free_cell()
        keys = self._keys_in(cell)
        leaving = _far_half(keys)
        self._centroids[[cell, other]] = keys[~leaving].mean(axis=0), keys[leaving].mean(axis=0)
        self._send(cell, np.where(leaving, other, cell))
        for nearby in self._nearby(cell, TIDIED_AFTER_SPLIT):
            self._tidy(int(nearby))

    def get_state(self) -> State:
        starts = np.append(0, np.cumsum(self._counts))

        def read_codes(start: int, stop: int) -> np.ndarray:
            first, last = np.searchsorted(starts, [start, stop - 1], side="right") - 1
            codes = np.concatenate([self._codes_in(cell) for cell in range(first, last + 1)])
            return codes[start - starts[first] : stop - starts[first]].view(np.float16)

        return {
            "centroids": self._centroids.copy(),
            "counts": self._counts.copy(),
            "rows": np.concatenate([self._rows_in(cell) for cell in range(len(self._counts))]).astype(np.int32),
            "codes": Blocks((len(self), self._key_size), np.dtype(np.float16), read_codes),
            "probes": self.probes,
            "tidy_debt": self._tidy_debt,
            "next_to_tidy": self._next_to_tidy,
        }

    def set_state(self, state: State) -> None:
        """The order of rows within a cell is kept, since it breaks ties."""
        self._ivf.reset()
        self._quantizer.reset()
        self._counts = np.zeros(0, np.int64)
        self._add_cells(state["centroids"])
        self._counts = state["counts"].copy()
        rows, starts = state["rows"].astype(np.int64), np.append(0, np.cumsum(self._counts))
        for cell in np.flatnonzero(self._counts).tolist():
            start, stop = starts[cell : cell + 2].tolist()
            members, codes = rows[start:stop], state["codes"].read(start, stop).view(np.uint8)
            self._lists.add_entries(cell, stop - start, faiss.swig_ptr(members), faiss.swig_ptr(codes))
        self._ivf.ntotal = len(rows)
        self._ivf.make_direct_map(False)
        self._ivf.make_direct_map(True)
        self._cell_of[rows] = np.repeat(np.arange(len(self._counts)), self._counts)
        self._set_probes(state["probes"])
        self._tidy_debt, self._next_to_tidy = state["tidy_debt"], state["next_to_tidy"]


def search_each(indexes: Sequence[Index], queries: np.ndarray, count: int) -> np.ndarray:
    """[indexes, N, count], with as little as possible done for each index."""
    faiss.omp_set_num_threads(1)  # the setting is per thread
    queries = np.ascontiguousarray(queries, np.float32)
    distances = np.empty((len(queries), count), np.float32)
    rows = np.empty((len(indexes), len(queries), count), np.int64)
    if len(queries):
        shared = len(queries), faiss.swig_ptr(queries), count, faiss.swig_ptr(distances)
        for index, own in zip(indexes, rows):
            index._ivf.search_c(*shared, faiss.swig_ptr(own))
        if rows[:, :, -1].min() < 0:
            for index, own in zip(indexes, rows):
                index._search_wider(queries, own)
    return rows


def recall_of(index: Index, keys: Table, queries: np.ndarray, count: int) -> float:
    """The share of the queries' `count` nearest that it finds. `keys` has its rows in full precision."""
    queries, count = np.ascontiguousarray(queries, np.float32), min(count, len(index))
    found, nearest = index.search(queries, count), faiss.ResultHeap(len(queries), count)
    for start, block in keys.get(len(index)):
        distances, rows = faiss.knn(queries, block, min(count, len(block)))
        nearest.add_result(distances, start + rows)
    ours, least = (
        np.square(keys.read(rows.ravel()).reshape(*rows.shape, -1) - queries[:, None]).sum(axis=2)
        for rows in (found, nearest.I)
    )
    return float(np.mean(ours <= least.max(axis=1, keepdims=True) * (1 + TIE)))


def _cell_limit(size: int) -> float:
    return max(MIN_CELL_LIMIT, CELL_LIMIT_PER_ROOT * math.sqrt(size))


def _checked(keys: np.ndarray) -> np.ndarray:
    if not np.abs(keys).max(initial=0) <= MAX_KEY:
        raise RunError(f"a key is not finite or is beyond {MAX_KEY:g}: learning has diverged. Lower LR and DND_LR")
    return np.ascontiguousarray(keys, np.float32)


def _far_half(keys: np.ndarray) -> np.ndarray:
    """Which keys lie beyond the median along the direction in which they spread most."""
    centred = keys - keys.mean(axis=0)
    position = centred @ centred[np.square(centred).sum(axis=1).argmax()]
    for _ in range(3):  # power iteration
        position = centred @ (centred.T @ (position / (np.abs(position).max() or 1)))
    beyond = np.zeros(len(keys), bool)
    beyond[np.argsort(position, kind="stable")[len(keys) // 2 :]] = True
    return beyond
