import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from nec import UserError
from nec.cli import main
from nec.config import Overrides
from nec.run.request import Request
from nec.study.grid import combinations, split_list
from nec.study.worker import Worker
from tests.helpers import TOY, command, flags, lines, outcome, snapshot

QUICK = flags(EVAL_EPISODES=1, CHECKPOINT_INTERVAL=100, LEARNING_START_STEP=100)
GRID = ["sweep", "--env", "CartPole-v1,MountainCar-v0", "--agent", "nec,mfec", "--seeds", "3", "--steps", "300", *QUICK]


@pytest.fixture(autouse=True)
def workers_find_the_toy_environments(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", command()[1]["env"]["PYTHONPATH"])


def runs(study):
    return sorted(path.parent.name for path in Path("results", study).glob("*/run.json"))


@pytest.mark.one_stack
def test_a_sweep_killed_halfway_is_finished_by_the_same_command(capsys):
    assert main([*GRID, "--outdir", "alone"]) == 0
    words, options = command(*GRID, "--outdir", "killed")
    with subprocess.Popen(words, **options) as process:
        while len(runs("killed")) < 6 and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert 6 <= len(runs("killed")) < 12
    assert main([*GRID, "--outdir", "killed"]) == 0
    assert len(runs("killed")) == 12
    for name in runs("alone"):
        assert outcome(f"killed/{name}") == outcome(f"alone/{name}")
    before = snapshot(".")
    assert main([*GRID, "--outdir", "killed"]) == 0
    assert "12 already finished" in capsys.readouterr().out
    assert main([*GRID, "--outdir", "killed", "--set", "GAMMA=0.5"]) == 2
    assert snapshot(".") == before
    assert main(["compare", "killed"]) == 0
    assert len([line for line in capsys.readouterr().out.splitlines() if "  3   300" in line]) == 4


@pytest.mark.one_stack
def test_a_worker_waits_for_a_killed_sweeps_worker_that_is_still_starting_the_same_run():
    constants = Overrides(None, {"FINAL_STEP": 300, "EVAL_EPISODES": 1})
    request = Request(env="CartPole-v1", agent="mfec", overrides=constants, outdir=str(Path("run").absolute()))
    with closing(Worker()) as first, closing(Worker()) as second, ThreadPoolExecutor() as threads:
        assert list(threads.map(lambda worker: worker.train(request), [first, second])) == [None, None]
    assert [line["step"] for line in lines("run/evaluation.json")] == [300]


def test_failed_runs_are_reported_and_the_others_go_on(capsys):
    envs = f"{TOY}Faulty_raise-v0,{TOY}Faulty_crash-v0,CartPole-v1"
    assert (
        main(["sweep", "--env", envs, "--steps", "50", "--outdir", "study", "--jobs", "1", "--seed", "7", *QUICK]) == 1
    )
    problems = capsys.readouterr().err
    assert "broken physics" in problems
    assert "died with status -9" in problems
    assert lines("results/study/CartPole-v1_nec_seed7/evaluation.json")[-1]["step"] == 50


def test_listed_values_get_a_run_each():
    assert main(["sweep", "--steps", "5", "--outdir", "study", "--set", "fcs=[8],[8,8]", "--jobs", "1", *QUICK]) == 0
    assert runs("study") == ["CartPole-v1_nec_FCS=8-8_seed0", "CartPole-v1_nec_FCS=8_seed0"]
    assert sorted(os.listdir("logs/study")) == runs("study")


@pytest.mark.parametrize("mistake", ["--env=CartPole-v1,Nope-v0", "--agent=nec,", "--set=GAMMA=0.5,2", "--seeds=0"])
def test_a_mistake_anywhere_is_refused_before_any_run(mistake):
    assert (main(["sweep", "--outdir", "study", mistake]), os.listdir()) == (2, [])


def test_lists_split_outside_brackets():
    assert split_list("1e-3, [(1,2),(3,4)],a,a") == ["1e-3", "[(1,2),(3,4)]", "a"]


def test_a_constant_goes_to_the_agents_that_have_it():
    base = Request(overrides=Overrides(None, {"GAMMA": 0.5, "DND_ALPHA": 1}))
    requests = combinations(
        base, Path("study"), Path("logs"), ["E"], ["nec", "ppo"], ["default"], [0], {"DND_P": [1, 2]}
    )
    assert [(Path(request.outdir).name, dict(request.overrides.values)) for request in requests] == [
        ("E_nec_DND_P=1_seed0", {"GAMMA": 0.5, "DND_ALPHA": 1, "DND_P": 1}),
        ("E_nec_DND_P=2_seed0", {"GAMMA": 0.5, "DND_ALPHA": 1, "DND_P": 2}),
        ("E_ppo_seed0", {"GAMMA": 0.5}),
    ]
    with pytest.raises(UserError, match="not of sac, ppo"):
        combinations(base, Path("study"), Path("logs"), ["E"], ["sac", "ppo"], ["default"], [0], {})
