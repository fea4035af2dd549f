"""How long `nec sweep` and `nec compare` take: `python -m benchmarks.study`."""

from __future__ import annotations

import itertools
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.common import NEC, publish

ENVS, AGENTS, SEEDS, STEPS = ("CartPole-v1", "Acrobot-v1"), ("nec", "mfec"), 3, "3000"
FLAGS = ["--steps", STEPS, "--set", "EVAL_INTERVAL=1000", "--set", "EVAL_EPISODES=1"]
COMPARED_RUNS = 200


def seconds(*arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([*NEC, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    grid = ["--env", ",".join(ENVS), "--agent", ",".join(AGENTS), "--seeds", str(SEEDS), *FLAGS]
    in_turn = sum(
        seconds("train", "--env", env, "--agent", agent, "--seed", str(seed), *FLAGS)
        for env, agent, seed in itertools.product(ENVS, AGENTS, range(SEEDS))
    )
    swept = seconds("sweep", *grid, "--outdir", "study")
    # Copies of the sweep's runs under new seeds, in 20 groups of 10.
    for number, run in zip(range(COMPARED_RUNS), itertools.cycle(sorted(Path("results/study").glob("*_seed0")))):
        copy = Path("many", str(number))
        shutil.copytree(run, copy, ignore=shutil.ignore_patterns("checkpoints"))
        record = json.loads((copy / "run.json").read_text())
        record.update(seed=number, constants={**record["constants"], "DND_P": 1 + number // 40})
        (copy / "run.json").write_text(json.dumps(record))
    publish(
        "study",
        {
            "one_after_another_seconds": round(in_turn, 1),
            "sweep_seconds": round(swept, 1),
            "sweep_share": round(swept / in_turn, 2),
            "compare_200_runs_seconds": round(seconds("compare", "many", "--out", "report"), 1),
        },
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
