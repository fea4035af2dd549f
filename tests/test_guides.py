"""The tutorial and the tuning guide, as they are written."""

import csv
import gc
import re
import shlex
import threading
import weakref
from pathlib import Path

import nec
from nec.cli import main
from nec.env.libraries import gym
from tests.env.test_protocol import needs
from tests.helpers import ROOT, in_new_process, lines


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def follow_the_tutorial():
    for command in "".join(blocks("tutorial.md", "sh")).splitlines():
        assert main(shlex.split(command)[1:]) == 0


def test_the_tutorial_runs():
    (source,) = blocks("tutorial.md", "python")
    Path("rover.py").write_text(source.replace("import gymnasium as gym", f"import {gym.__name__} as gym"))
    assert in_new_process(follow_the_tutorial) == 0
    assert lines("results/first/evaluation.json")[-1]["reward"] > 0.5
    assert {row["label"] for row in csv.DictReader(Path("report/aggregates.csv").read_text().splitlines())} == {
        "nec",
        "dqn",
    }
    assert Path("report/steps.pdf").exists()


@needs("optuna")
def test_the_optuna_study_runs_and_a_pruned_trial_stops_early():
    (source,) = blocks("tuning.md", "python")
    names = {}
    exec(source.replace("print(study.best_params)", "").replace("n_trials=4", "n_trials=1"), names)
    study = names["study"]
    study.pruner = names["optuna"].pruners.ThresholdPruner(lower=1000)
    study.optimize(names["objective"], n_trials=1)
    assert [trial.state.name for trial in study.trials] == ["COMPLETE", "PRUNED"]
    assert [lines(f"results/optuna/{number}/evaluation.json")[-1]["step"] for number in (0, 1)] == [1500, 500]


def test_a_finished_run_leaves_no_agent_and_no_thread_behind(monkeypatch):
    agents, start = [], nec.Trainer.start
    monkeypatch.setattr(
        nec.Trainer, "start", lambda *both: agents.append(weakref.ref(both[0].agent.replay)) or start(*both)
    )
    options = {"preset": "screen", "steps": 200, "LEARNING_START_STEP": 50, "EVAL_EPISODES": 0}
    nec.train("nec/Errand-v0", **options)
    threads = threading.active_count()
    nec.train("nec/Errand-v0", **options)
    gc.collect()
    assert [each() for each in agents] == [None, None]
    assert threading.active_count() == threads
