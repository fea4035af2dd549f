"""Kills one run at 50 random moments, and compares it with one left alone: `python -m benchmarks.kills`."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import random
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import publish
from nec.cli import main

KILLS = 50
STEPS = 12_000
# Frequent saves and evaluations, so that kills land in those too; a small memory, so that it evicts.
SETTINGS = ["CHECKPOINT_INTERVAL=50", "EVAL_INTERVAL=500", "EVAL_EPISODES=1", "DND_CAPACITY=2000", "DND_LR=0.001"]
START = ["--steps", str(STEPS), "--envs", "2", *(word for setting in SETTINGS for word in ("--set", setting))]


def _train(folder: str, arguments: list[str]) -> None:
    os.chdir(folder)
    with open(os.devnull, "w") as null, contextlib.redirect_stdout(null):
        sys.exit(main(["train", "--gpu", "-1", *arguments]))


def _run(arguments: list[str], kill_after: float | None = None) -> int | None:
    """Forked from a process that has done the imports, so that the kills fall on work and not on waiting."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["nec.run.experiment", "nec.episodic.agent", "tensorboard.summary"])
    process = context.Process(target=_train, args=(os.getcwd(), arguments))
    process.start()
    process.join(kill_after)
    if process.is_alive():
        process.kill()
        process.join()
    return process.exitcode


def benchmark() -> None:
    from tests.helpers import board_scalars, outcome

    rng, timings = random.Random(0), []
    for arguments in (["--steps", "1", "--set", "EVAL_EPISODES=0"],) * 2 + ([*START, "--outdir", "alone"],):
        start = time.perf_counter()
        assert _run(arguments) == 0
        timings.append(time.perf_counter() - start)
    _, start_up, whole = timings
    kills, in_a_save, folder = 0, 0, Path("results/killed")
    while True:
        arguments = ["--resume", "killed"] if (folder / "run.json").exists() else [*START, "--outdir", "killed"]
        began = time.time()
        status = _run(arguments, rng.uniform(0.5 * start_up, 1.5 * start_up + whole / KILLS) if kills < KILLS else None)
        if status == 0:
            break
        assert status == -9, status
        kills += 1
        in_a_save += any(path.stat().st_mtime > began for path in folder.glob("checkpoints/.*.partial"))
        reached = max((int(path.stem[5:]) for path in folder.glob("checkpoints/step-*")), default=0)
    alone, killed = outcome("alone"), outcome("killed")
    publish(
        "kills",
        {
            "kills": kills,
            "kills_in_a_save": in_a_save,
            "step_at_last_kill": reached,
            "steps": STEPS,
            "identical": {name: killed[name] == alone[name] for name in alone},
            "identical_curves": board_scalars("logs/killed", "reward") == board_scalars("logs/alone", "reward"),
        },
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        benchmark()
