"""Speed, RAM, recall, stalls and the cost of saving in real runs: `python -m benchmarks.whole_runs NAME`.

Those on MsPacman's two presets, and `bond`, are also seed 0 of the learning benchmark, which skips them.
Run `bond` and `bond_screen` under the same load, to compare their CPU time.
"""

from __future__ import annotations

import contextlib
import io
import re
import resource
import statistics
import sys
import time
from typing import Any

from benchmarks.common import STUDIES, publish
from benchmarks.suites import ATARI_100K
from nec.cli import main

PACMAN = "--env MsPacman --steps 1e5"
RUNS = {
    "cartpole": ("whole/cartpole", "--env CartPole-v1"),
    "pacman": ("atari/games/MsPacman_nec_screen_seed0", f"{PACMAN} --preset screen"),
    "pacman_paper": ("pacman_paper/paper/MsPacman_nec_paper_seed0", f"{PACMAN} --preset paper"),
    "bond": ("atari100k/default/Jamesbond_nec_seed0", f"--env Jamesbond {ATARI_100K}"),
    "bond_screen": ("whole/bond_screen", f"--env Jamesbond {ATARI_100K} --preset screen"),
    # Random play fills the memories. They then evict, while keys and encoder move ten times as fast as published.
    "eviction": (
        "whole/eviction",
        "--env MsPacman --preset paper --steps 40000 --set DND_CAPACITY=3000 --set LEARNING_START_STEP=32000 "
        "--set EXPLORATION_START_STEP=20000 --set LR=7.9e-5 --set DND_LR=7.9e-5 --set EVAL_EPISODES=0",
    ),
}


def _timed(owner: type, method: str) -> list[float]:
    """A list that gets the seconds of every call to the method."""
    original, seconds = getattr(owner, method), []

    def timed(*arguments: Any) -> Any:
        start = time.perf_counter()
        result = original(*arguments)
        seconds.append(time.perf_counter() - start)
        return result

    setattr(owner, method, timed)
    return seconds


def measure(name: str) -> None:
    from nec.config.files import read_constants
    from nec.log import read_lines
    from nec.storage.checkpoints import Checkpoints, record_of
    from nec.trainer.trainer import Trainer

    folder, flags = STUDIES / RUNS[name][0], RUNS[name][1]
    saves, steps, whole = _timed(Checkpoints, "_write"), _timed(Trainer, "step"), _timed(Trainer, "start")
    with contextlib.redirect_stdout(io.StringIO()) as output:
        if main(["train", *flags.split(), "--outdir", str(folder)]):
            sys.exit(f"Delete {folder} to measure it again.")
    metrics, start = (
        read_lines(folder / "metrics.json"),
        read_constants(folder / "constants.json")["LEARNING_START_STEP"],
    )
    envs = record_of(folder)["envs"]
    learning = steps[start // envs :]
    recalls = [line["recall"] for line in metrics]
    estimate = re.findall(r"RAM: about ([\d.]+) GB", output.getvalue())[0]
    figures = {
        "flags": flags,
        "score": [line["reward"] for line in read_lines(folder / "evaluation.json")][-1:],
        "steps_per_second_while_learning": round(envs * len(learning) / sum(learning), 1),
        "longest_step_seconds": round(max(steps), 3),
        "cpu_seconds": round(time.process_time()),
        "peak_gigabytes": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2),
        "estimated_gigabytes": float(estimate),
        "share_spent_saving": round(sum(saves) / sum(whole), 4),
        "final_entries": metrics[-1]["memory_size"],
        "mean_recall": round(statistics.mean(recalls), 3),
        "lowest_recall": round(min(recalls), 3),
    }
    publish(f"run_{name}", figures)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in RUNS:
        sys.exit(f"Name one of: {', '.join(RUNS)}")
    measure(sys.argv[1])
