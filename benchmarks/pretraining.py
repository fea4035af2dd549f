"""What a good agent's segments are worth: `python -m benchmarks.pretraining`.

The teacher is SAC's first run on Pendulum, and the runs without segments are those of the suite `recurrent_sac`.
"""

from __future__ import annotations

import os
from pathlib import Path

from benchmarks.common import ROOT, STUDIES, publish
from benchmarks.suites import SUITES
from nec.cli import main as nec
from nec.study.runs import find_runs, read_run

TARGET = -200
GAMES = 50
RANDOM_SHARE = 0.2  # of the teacher's actions: critics learn nothing about actions that are never taken
STEPS = 6000


def steps_to_target(study: Path) -> dict[str, object]:
    runs = [read_run(folder) for folder in find_runs([str(study)])]
    count = STEPS // 1000
    return {
        "steps_to_target": [
            next((int(step) for step, score in zip(run.steps, run.scores) if score >= TARGET), None) for run in runs
        ],
        "scores_every_1000_steps": [run.scores[: 2 * count].round().tolist() for run in runs],
    }


def main() -> None:
    os.chdir(ROOT)
    teachers, alone, taught = STUDIES / "sac" / "Pendulum", STUDIES / "recurrent_sac" / "whole", STUDIES / "pretraining"
    segments, flags = STUDIES / "pendulum_segments.npz", SUITES["recurrent_sac"]["whole"].split()
    assert nec(["sweep", *SUITES["sac"]["Pendulum"].split(), "--outdir", str(teachers)]) == 0
    assert nec(["sweep", *flags, "--outdir", str(alone)]) == 0
    if not segments.exists():
        demo = ["--set", f"EVAL_EPISODES={GAMES}", "--set", f"EVAL_EPSILON={RANDOM_SHARE}", "--segments", str(segments)]
        assert nec(["train", "--demo", "--load", str(find_runs([str(teachers)])[0]), *demo]) == 0
    pretraining = ["--steps", str(STEPS), "--set", f"SEGMENT_FILE={segments}", "--jobs", "1"]
    assert nec(["sweep", *flags, *pretraining, "--outdir", str(taught)]) == 0
    publish("pretraining", {"alone": steps_to_target(alone), "pretrained": steps_to_target(taught)})


if __name__ == "__main__":
    main()
