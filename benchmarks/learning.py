"""Every score in docs/results.md: `python -m benchmarks.learning [SUITE ...]`.

A suite is a few `nec sweep` commands, so the same command goes on after an interruption. The defaults were tuned
on seeds from 100 up, and these runs use seeds from 0.
"""

from __future__ import annotations

import argparse
import dataclasses
import os
import sys

import numpy as np

from benchmarks.common import IMAGES, STUDIES, hardware, kept, publish_rows
from benchmarks.suites import SUITES
from nec.cli import main as nec
from nec.log import read_lines
from nec.storage.checkpoints import record_of
from nec.study.groups import group_runs
from nec.study.plots import plot_curves, save
from nec.study.runs import Run, find_runs, read_run, training_curve


def _keep(suite: str) -> None:
    """Write the finished runs' scores to benchmarks/results/, beside those of runs that are not on this disk."""
    figures = {}
    for folder in find_runs([str(STUDIES / suite)]):
        run = read_run(folder)
        if run.is_finished:
            steps, scores = training_curve(read_lines(folder / "train.json"), int(run.steps[-1]), int(run.steps[-1]))
            record = record_of(folder)
            commits = dict.fromkeys(str(each and each["commit"]) for each in record.get("revisions", [None]))
            figures[str(folder.relative_to(STUDIES / suite))] = {
                "commit": " ".join(commits),
                "hardware": hardware(),
                "versions": record["versions"],
                "task": run.task,
                "agent": run.agent,
                "preset": run.preset,
                "seed": run.seed,
                "seconds": round(run.seconds[-1]),
                "last_games": read_lines(folder / "evaluation.json")[-1]["rewards"],
                "evaluation": [run.steps.tolist(), run.scores.round(1).tolist()],
                "evaluation_seconds": run.seconds.round(1).tolist(),
                "training": [steps.astype(int).tolist(), scores.round(1).tolist()],
            }
    publish_rows(f"learning_{suite}", figures)


def _plot(name: str, curve: str, suites: list[str]) -> None:
    """From the kept figures, so that redrawing needs no run."""
    runs, blank = [], Run("", "", "", None, 0, None, {}, {}, True, np.zeros(0), np.zeros(0), np.zeros(0))
    for row in (row for suite in suites for row in kept(f"learning_{suite}").values()):
        steps, scores = map(np.array, row[curve])
        names = {field: row[field] for field in ("task", "agent", "preset", "seed")}
        names["settings"] = {"preset": row["preset"]}  # runs are pooled by their settings
        runs.append(dataclasses.replace(blank, steps=steps, scores=scores, seconds=steps, **names))
    if runs:
        save(plot_curves(group_runs(runs)[0], "steps"), IMAGES / name, ["png"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(SUITES), help=f"any of {', '.join(SUITES)}")
    parser.add_argument("--jobs", help="runs at a time (default: one per core)")
    parser.add_argument("--seed", help="the first seed, if not 0")
    parser.add_argument("--seeds", help="only so many seeds")
    parser.add_argument("--env", help="only these tasks, as A,B")
    parser.add_argument("--only", help="only the sweeps of these names, as A,B")
    flags = parser.parse_args()
    narrowing = [f"--{flag}={vars(flags)[flag]}" for flag in ("jobs", "seed", "seeds", "env") if vars(flags)[flag]]
    os.chdir(STUDIES.parent.parent)
    for suite in flags.suites:
        for name, words in SUITES[suite].items():
            if flags.only and name not in flags.only.split(","):
                continue
            status = nec(["sweep", *words.split(), "--outdir", str(STUDIES / suite / name), *narrowing])
            _keep(suite)
            if status:
                sys.exit(status)
    _plot("vector_tasks", "evaluation", ["vector", "vector_rivals"])
    _plot("atari", "training", ["atari", "pong", "pong_mfec", "pacman_mfec", "pacman_paper"])


if __name__ == "__main__":
    main()
