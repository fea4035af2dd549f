"""What `get_state` returns: nested dicts and lists of JSON values, arrays and `Blocks`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Dict, Iterator

import numpy as np

State = Dict[str, Any]

BLOCK_BYTES = 1 << 20  # small enough to stay in the processor's cache between copies


@dataclass(frozen=True)
class Blocks:
    """A large array that is read a few rows at a time, so that saving and loading never hold it twice.

    It reads its source when iterated: use it before the source changes.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[int, int], np.ndarray]  # (start, stop) -> those rows

    @classmethod
    def of(cls, array: np.ndarray) -> Blocks:
        return cls(array.shape, array.dtype, lambda start, stop: array[start:stop])

    @property
    def nbytes(self) -> int:
        return int(np.prod(self.shape, dtype=np.int64)) * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each block with the number of its first row."""
        rows = max(1, BLOCK_BYTES * len(self) // max(1, self.nbytes))
        for start in range(0, len(self), rows):
            yield start, self.read(start, min(start + rows, len(self)))

    def copy_into(self, array: np.ndarray) -> None:
        for start, block in self:
            array[start : start + len(block)] = block
