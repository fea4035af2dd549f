"""Every random stream of a run, derived from its one seed."""

from __future__ import annotations

import contextlib
import enum
import random
from typing import Iterator

import numpy as np


class Stream(enum.IntEnum):
    WEIGHTS = 0
    REPLAY = 1
    ACTING = 2
    TRAINING_GAME = 3
    EVALUATION_ACTING = 4
    EVALUATION_GAME = 5
    WORKER = 6
    PRETRAINING = 7
    REPORT = 8
    DEMO = 9
    HEAD = 10


def derive_seed(seed: int, stream: Stream, *position: int) -> int:
    """A 31-bit seed, which every environment accepts."""
    # Padded here as NumPy does from 1.19 on, so that a seed means the same on both stacks.
    sequence = np.random.SeedSequence([seed % 2**32, seed >> 32, 0, 0], spawn_key=(int(stream), *position))
    return int(sequence.generate_state(1)[0]) >> 1


def generator(seed: int, stream: Stream, *position: int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, stream, *position))


def seed_globals(seed: int) -> None:
    """Nothing here draws from the global generators, but many users' environments do."""
    random.seed(seed)
    np.random.seed(seed)


@contextlib.contextmanager
def globals_preserved() -> Iterator[None]:
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
