"""Does the working tree behave as a commit does? `python -m benchmarks.same_bytes COMMIT`

A seed repeats on one kind of processor only, so both sides run here. Every agent and `paper` train briefly on vectors
and on images. The logs must have the same bytes, and all that the commit saves of an agent must be there and equal.
Then the two race on CartPole.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Iterator

import numpy as np

from benchmarks.common import ROOT, publish, unpacked
from nec.core.state import Blocks
from nec.storage.checkpoints import open_latest

_COMMON = {"EVAL_EPISODES": 1, "EVAL_MAX_STEPS": 60, "LEARNING_START_STEP": 200}
_IMAGES = {"env": "Qbert", "steps": 700, "TIME_LIMIT": 330}
_PPO = {"agent": "ppo", "EVAL_EPISODES": 1, "ROLLOUT_STEPS": 256}
_SMALL = {"BATCH_SIZE": 4, "UPDATE_INTERVAL": 50}
_DREAMER = {**_COMMON, **_SMALL, "PRETRAIN": 3, "SEQUENCE_LENGTH": 4, "IMAG_HORIZON": 2}
RUNS: dict[str, dict[str, Any]] = {
    "nec": {**_COMMON, "steps": 3000},
    "nec, three environments": {**_COMMON, "env": "Acrobot-v1", "steps": 1500, "envs": 3, "REPLAY_BUFFER_SIZE": 900},
    "nec, states that recur": {**_COMMON, "env": "FrozenLake-v1", "steps": 3000},
    "nec, images": {**_COMMON, **_IMAGES},
    "paper": {**_COMMON, "preset": "paper", "steps": 1000},
    "paper, images": {**_COMMON, **_IMAGES, "preset": "paper", "UPDATE_INTERVAL": 25},
    "mfec": {**_COMMON, "agent": "mfec", "steps": 1000},
    "mfec, images": {**_COMMON, **_IMAGES, "agent": "mfec"},
    "ppo": {**_PPO, "steps": 800},
    "ppo, images": {**_PPO, **_IMAGES, "PPO_EPOCH": 1},
    **{agent: {**_COMMON, "agent": agent, "env": "Pendulum-v1", "steps": 600} for agent in ("sac", "recurrent-sac")},
    **{f"{agent}, images": {**_COMMON, **_IMAGES, **_SMALL, "agent": agent} for agent in ("sac", "recurrent-sac")},
    **{agent: {**_DREAMER, "agent": agent, "env": "Pendulum-v1", "steps": 600} for agent in ("dreamer", "dreamer-v2")},
    **{f"{agent}, images": {**_DREAMER, **_IMAGES, "agent": agent} for agent in ("dreamer", "dreamer-v2")},
}
_TRAIN = (
    "import json, sys, nec\nfor name, options in json.loads(sys.argv[1]).items(): nec.train(outdir=name, **options)"
)
_RACE = """
import sys, time, nec
env = nec.EnvWrapper("CartPole-v1")
trainer = nec.Trainer(env, nec.make_agent(env.spec, nec.default_constants(env.spec)), 10**9)
for _ in sys.stdin:
    start = time.process_time()
    for _ in range(1000):
        trainer.step()
    print(time.process_time() - start, flush=True)
"""
TURNS = 12


def _start(tree: Path, folder: Path, *words: str) -> subprocess.Popen[str]:
    folder.mkdir(exist_ok=True)
    variables = {**os.environ, "PYTHONPATH": str(tree), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", *words], cwd=folder, env=variables, text=True, **pipes)


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            yield from _differences(value, new[name], f"{path}/{name}") if name in new else [f"{path}/{name}"]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new)):
            yield from _differences(pair[0], pair[1], f"{path}/{number}")
    else:
        old, new = (each.read(0, len(each)) if isinstance(each, Blocks) else each for each in (old, new))
        try:
            np.testing.assert_equal(old, new)
        except AssertionError:
            yield path


def _compared(old: Path, new: Path) -> list[str]:
    logs = [
        name for name in ("train.json", "evaluation.json") if (old / name).read_bytes() != (new / name).read_bytes()
    ]
    with contextlib.ExitStack() as cleanup:
        saved = [cleanup.enter_context(contextlib.closing(open_latest(run / "checkpoints"))) for run in (old, new)]
        parts = [{name: each.content[name] for name in ("agent", "collector")} for each in saved]
        return [*logs, *_differences(parts[0], parts[1], "")]


def _race(trees: dict[str, Path], scratch: Path) -> list[float]:
    """The commit's CPU time over the working tree's, for each 1,000 steps of one and the same run."""
    with contextlib.ExitStack() as cleanup:
        racers = [cleanup.enter_context(_start(tree, scratch / side, _RACE)) for side, tree in trees.items()]

        def turn(racer: Any) -> float:
            print(file=racer.stdin, flush=True)
            return float(racer.stdout.readline())

        return [round(turn(racers[0]) / turn(racers[1]), 3) for _ in range(TURNS)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--keep", action="store_true", help="write the outcome to benchmarks/results/")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        trees = {"old": unpacked(flags.commit, scratch / "tree"), "new": ROOT}
        for process in [_start(tree, scratch / side, _TRAIN, json.dumps(RUNS)) for side, tree in trees.items()]:
            process.communicate()
            if process.returncode:
                sys.exit("a run has failed")
        found = {run: _compared(*(scratch / side / "results" / run for side in trees)) for run in RUNS}
        ratios = _race(trees, scratch)
    figures = {"against": flags.commit, "differences": found, "speed": np.median(ratios), "speed_each_turn": ratios}
    if flags.keep:
        publish(f"same_bytes_python{sys.version_info[1]}", figures)
    else:
        print(json.dumps(figures))
    sys.exit(any(found.values()))


if __name__ == "__main__":
    main()
