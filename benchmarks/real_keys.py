"""Keys of real MsPacman frames, for filling memories. Random vectors would say nothing about recall.

A random agent plays until it has seen enough distinct stacks of four frames, and the untrained encoder of
`--preset paper` turns them into keys, in the order in which they were seen. They are cached in .cache/.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np

import nec
from nec.config import Constants, Kind, Overrides
from nec.core.experience import fingerprint
from nec.episodic.assemble import Nec
from nec.registry import constants_for

GAME = "MsPacman"
COUNT = 500_000
CACHE = Path(__file__).parent.parent / ".cache" / "real_keys.npy"
BATCH = 32


def paper_constants(**changes: object) -> Constants:
    return constants_for("nec", Kind(images=True), Overrides("paper", changes))


def real_keys() -> np.ndarray:
    if not CACHE.exists():
        keys = _play()
        CACHE.parent.mkdir(exist_ok=True)
        np.save(CACHE, keys)
    return np.load(CACHE, mmap_mode="r")


def _play() -> np.ndarray:
    env, rng = nec.EnvWrapper(GAME, window=4), np.random.default_rng(0)
    agent = Nec(env.spec, paper_constants())
    seen: set[int] = set()
    batch, keys = [], []
    env.reset(0)
    while len(seen) < COUNT:
        outcome = env.step(int(rng.integers(env.spec.actions)))
        if fingerprint(outcome.observation) not in seen:
            seen.add(fingerprint(outcome.observation))
            batch.append(outcome.observation)
        if len(batch) == BATCH:
            keys.append(agent.estimate(np.array(batch)).keys)
            batch = []
        if outcome.last:
            env.reset(len(seen))
    return np.concatenate(keys)


if __name__ == "__main__":
    print(real_keys().shape)
