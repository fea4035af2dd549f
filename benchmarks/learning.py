"""Every score in docs/results.md: `python -m benchmarks.learning [SUITE ...]`.

A suite is a few `nec sweep` commands, so the same command goes on after an interruption. The defaults were tuned
on seeds from 100 up, and these runs use seeds from 0.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import sys

import numpy as np

from benchmarks.common import IMAGES, RESULTS, STUDIES, publish
from nec.cli import main as nec
from nec.study.groups import group_runs
from nec.study.plots import plot_curves
from nec.study.runs import Run, find_runs, read_lines, read_run, training_curve

CARTPOLE = "--env CartPole-v1 --steps 20000"
ACROBOT = "--env Acrobot-v1 --steps 30000"
MOUNTAIN_CAR = "--env MountainCar-v0 --steps 10000"
PACMAN = "--env MsPacman --steps 1e5"
VECTOR_CHANGES = [
    "REFRESH_RATE=0",
    "KEY_NETWORK=False",
    "KEY_PROJECTION=None",
    "DND_KERNEL=inverse",
    "DND_OWN_VALUE=False",
    "LEAVE_ONE_OUT=False",
]
EXPLORING_CHANGES = ["SEEK_NOVELTY=False", "EXPLORATION_HOLD=1"]
ATARI_CHANGES = ["KEY_NETWORK=False", "KEY_PROJECTION=gaussian", "STANDARDIZE_PIXELS=False", "DND_REVISIT=blend"]


def _changed(task: str, changes: list[str]) -> dict[str, str]:
    return {f"{task.split()[1]} {change}": f"{task} --set {change}" for change in changes}


# suite -> the name of each sweep's folder -> its flags
SUITES = {
    "vector": {task.split()[1]: f"{task} --seeds 5" for task in (CARTPOLE, ACROBOT)},
    "vector_rivals": {
        f"{task.split()[1]} {flags.split()[1]}": f"{task} --seeds 5 {flags}"
        for flags in ("--agent mfec", "--preset paper")
        for task in (CARTPOLE, ACROBOT)
    },
    "exact_search": _changed(f"{CARTPOLE} --seeds 3 --set EVAL_INTERVAL=20000", ["DND_SEARCH=exact"]),
    "cartpole_v0": {"nec": "--env CartPole-v0 --steps 20000 --seeds 5 --set EVAL_INTERVAL=20000"},
    "atari": {"games": "--env MsPacman,Qbert,Frostbite --steps 1e5 --seeds 3"},
    "pong": {"nec": "--env Pong --steps 5e5 --set EVAL_INTERVAL=250000"},
    "pacman_sticky": _changed(PACMAN, ["STICKY_ACTIONS=0.25"]),
    "pacman_mfec": {"mfec": f"{PACMAN} --agent mfec"},
    "pacman_paper": {"paper": f"{PACMAN} --preset paper"},
    "vector_additions": {
        **_changed(f"{CARTPOLE} --seeds 3 --set EVAL_INTERVAL=20000", VECTOR_CHANGES),
        **_changed(f"{MOUNTAIN_CAR} --seeds 3", ["SEEK_NOVELTY=True", *EXPLORING_CHANGES]),
    },
    "atari_additions": {
        **_changed("--env Frostbite --steps 1e5", ["LIFE_PENALTY=0"]),
        **_changed(PACMAN, ATARI_CHANGES),
    },
}


def _keep(suite: str) -> None:
    """Write the finished runs' scores to benchmarks/results/."""
    figures = {}
    for folder in find_runs([str(STUDIES / suite)]):
        run = read_run(folder)
        if run.is_finished:
            steps, scores = training_curve(read_lines(folder / "train.json"), int(run.steps[-1]), int(run.steps[-1]))
            figures[str(folder.relative_to(STUDIES / suite))] = {
                "task": run.task,
                "agent": run.agent,
                "preset": run.preset,
                "seed": run.seed,
                "seconds": round(run.seconds[-1]),
                "last_games": read_lines(folder / "evaluation.json")[-1]["rewards"],
                "evaluation": [run.steps.tolist(), run.scores.round(1).tolist()],
                "training": [steps.astype(int).tolist(), scores.round(1).tolist()],
            }
    publish(f"learning_{suite}", figures)


def _plot(name: str, curve: str, suites: list[str]) -> None:
    """From the kept figures, so that redrawing needs no run."""
    runs, blank = [], Run("", "", "", None, 0, None, {}, {}, True, np.zeros(0), np.zeros(0), np.zeros(0))
    for path in (RESULTS / f"learning_{suite}.json" for suite in suites):
        for kept in json.loads(path.read_text()).values() if path.exists() else ():
            if isinstance(kept, dict):
                steps, scores = map(np.array, kept[curve])
                names = {field: kept[field] for field in ("task", "agent", "preset", "seed")}
                runs.append(dataclasses.replace(blank, steps=steps, scores=scores, seconds=steps, **names))
    if runs:
        plot_curves(group_runs(runs)[0], "steps", [IMAGES / f"{name}.png"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(SUITES), help=f"any of {', '.join(SUITES)}")
    parser.add_argument("--jobs", help="runs at a time (default: one per core)")
    flags = parser.parse_args()
    os.chdir(STUDIES.parent.parent)
    for suite in flags.suites:
        for name, words in SUITES[suite].items():
            jobs = ["--jobs", flags.jobs] if flags.jobs else []
            status = nec(["sweep", *words.split(), "--outdir", str(STUDIES / suite / name), *jobs])
            _keep(suite)
            if status:
                sys.exit(status)
    _plot("vector_tasks", "evaluation", ["vector", "vector_rivals"])
    _plot("atari", "training", ["atari", "pong", "pacman_mfec", "pacman_paper"])


if __name__ == "__main__":
    main()
