"""The CPU time of 100,000 steps beside that of the bare emulator: `python -m benchmarks.beside_emulator [GAME ...]`.

They take turns throughout a run. The runs are also seed 0 of the suite `atari100k`, which skips them.
"""

from __future__ import annotations

import sys
import time
from typing import Any
from unittest import mock

from benchmarks.common import STUDIES, provenance, publish_rows
from benchmarks.suites import ATARI_100K
from nec.cli import limit_threads, main

GAMES = ["Amidar", "Asterix", "BattleZone", "Freeway", "RoadRunner", "UpNDown"]  # none of them has been profiled
TURN, BARE_TURN = 5000, 500  # steps


def _bare_seconds_per_step(env: Any) -> float:
    began = time.process_time()
    for _ in range(BARE_TURN):
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
    return (time.process_time() - began) / BARE_TURN


def measure(game: str) -> dict[str, Any]:
    from nec.env.make import make_env
    from nec.trainer.trainer import Trainer

    env, step, ours, bare = make_env(game), Trainer.step, [0.0], []
    env.reset(seed=0)

    def timed(trainer: Trainer) -> None:
        began = time.process_time()
        step(trainer)
        ours[-1] += time.process_time() - began
        if trainer.counters.step % TURN == 0:
            bare.append(TURN * _bare_seconds_per_step(env))
            ours.append(0.0)

    folder = STUDIES / "atari100k" / "default" / f"{game}_nec_seed0"
    with mock.patch.object(Trainer, "step", timed):
        if main(["train", "--env", game, *ATARI_100K.split(), "--outdir", str(folder)]):
            sys.exit(f"Delete {folder} to measure it again.")
    turns = [round(one / other, 2) for one, other in zip(ours, bare)]
    return {"ratio": round(sum(ours) / sum(bare), 2), "cpu_seconds": round(sum(ours)), "ratio_each_turn": turns}


if __name__ == "__main__":
    limit_threads()
    for name in sys.argv[1:] or GAMES:
        publish_rows("beside_emulator", {name: {**measure(name), **provenance()}})
