"""A table never mixes tasks, and never passes an old result for a new one."""

import functools
import json
import shutil
import sys
from pathlib import Path

import pytest

import nec
from nec.cli import main
from nec.config.constant import earlier_values
from nec.core import revision
from nec.env.libraries import gym
from nec.registry import declared_by
from nec.run import plan
from nec.study.groups import group_runs
from nec.study.runs import read_run
from tests.env.test_own_tasks import Clock, Wage
from tests.helpers import ROOT, lines, train

QUICK = {"steps": 5, "EVAL_EPISODES": 1}
SWEEP = ["sweep", "--agent", "mfec", "--steps", "20", "--outdir", "study", "--set", "EVAL_EPISODES=1"]


def seeds_by_group(*folders):
    return sorted([run.seed for run in group.runs] for group in group_runs([read_run(each) for each in folders])[0])


def heavier(gravity):
    env = gym.make("CartPole-v1")
    env.unwrapped.gravity = gravity
    return env


def scaled(factor):
    return gym.wrappers.TransformReward(Wage(), lambda reward: factor * reward)


@pytest.mark.parametrize(
    "make",
    [Wage, heavier, scaled, lambda size: functools.partial(Wage, size), lambda n: gym.wrappers.TimeLimit(Wage(), n)],
)
def test_tasks_that_differ_in_one_setting_are_neither_pooled_nor_resumed_on(make):
    runs = [nec.train(make(size), seed=seed, **QUICK) for seed, size in enumerate([2, 3, 2])]
    assert seeds_by_group(*runs) == [[0, 2], [1]]
    with pytest.raises(nec.UserError, match="has trained with an environment that has"):
        nec.train(make(3), resume=runs[0], steps=9)
    nec.train(make(2), resume=runs[0], steps=9)


def test_one_task_is_one_however_it_came_and_whatever_it_has_played():
    used = gym.make("CartPole-v1")
    used.reset(seed=5)
    used.step(0)
    forms = ["CartPole-v1", used, lambda: gym.make("CartPole-v1")]
    assert seeds_by_group(*(nec.train(env, seed=seed, **QUICK) for seed, env in enumerate(forms))) == [[0, 1, 2]]
    clock = Clock()
    folder = nec.train(clock, **QUICK)
    clock.reset()
    clock.step(0)
    nec.train(clock, resume=folder, steps=9)


def test_an_id_resumes_on_another_version_of_gym_and_an_object_in_another_install(monkeypatch):
    folder = nec.train("CartPole-v1", **QUICK)
    kind = type(gym.make("CartPole-v1").unwrapped)
    build = kind.__init__
    monkeypatch.setattr(
        kind, "__init__", lambda env, **options: build(env, **options) or setattr(env, "screen_width", 1)
    )
    nec.train(resume=folder, steps=9)
    here, there, other = Wage(), Wage(), Wage()
    here.model, there.model, other.model = "/one/assets/arm.xml", "/two/assets/arm.xml", "/one/assets/leg.xml"
    folder = nec.train(there, resume=nec.train(here, **QUICK), steps=9)
    with pytest.raises(nec.UserError, match="leg"):
        nec.train(other, resume=folder, steps=12)


def test_an_argument_counts_though_the_environment_keeps_it_out_of_sight(monkeypatch):
    spec = gym.envs.registration.EnvSpec("Hidden-v0", entry_point=lambda level: Wage(), kwargs={"level": 0})
    monkeypatch.setitem(gym.envs.registry, "Hidden-v0", spec)
    runs = [nec.train(gym.make("Hidden-v0", level=n, disable_env_checker=True), seed=n, **QUICK) for n in (1, 2)]
    assert seeds_by_group(*runs) == [[1], [2]]


def test_an_id_resumes_on_no_other_object():
    for folder in (nec.train("CartPole-v1", **QUICK), shutil.copytree(ROOT / "tests/format_1/nec_tf2", "old")):
        with pytest.raises(nec.UserError, match="the environment CartPole-v1, not CartPole-v0"):
            nec.train(gym.make("CartPole-v0"), resume=folder, steps=400)


def other_code(monkeypatch):
    monkeypatch.setattr(plan, "revision", lambda: {"source": "edited", "commit": None})


def test_labels_and_code_keep_runs_apart_and_one_label_pools_revisions(monkeypatch):
    labels = [None, "a", "b", None, "a"]
    runs = [nec.train(Wage, seed=seed, label=label, **QUICK) for seed, label in enumerate(labels[:3])]
    assert json.loads((runs[0] / "run.json").read_text())["revisions"][0]["source"] == revision.revision()["source"]
    other_code(monkeypatch)
    runs += [nec.train(Wage, seed=seed, label=label, **QUICK) for seed, label in enumerate(labels[3:], 3)]
    assert seeds_by_group(*runs) == [[0], [1, 4], [2], [3]]
    groups, notes = group_runs([read_run(run) for run in runs])
    assert {"a", "b", "nec code=edited-" + groups[0].runs[0].code[-7:]} <= {group.label for group in groups}
    assert any("a on Wage pools runs of different code" in note for note in notes)
    nec.train(Wage, resume=runs[0], steps=9)
    assert read_run(runs[0]).code.count("+") == 1


def test_an_edited_environment_is_other_code_but_may_resume(monkeypatch):
    first = nec.train(Wage, **QUICK)
    monkeypatch.setattr(Wage, "pay", lambda self: 2 * self.prize)
    assert seeds_by_group(first, nec.train(Wage, seed=1, **QUICK)) == [[0], [1]]
    nec.train(Wage, resume=first, steps=9)


def test_a_released_run_is_pooled_with_a_new_one_under_its_constants():
    old = ROOT / "tests/format_1/nec_tf2"
    earlier = earlier_values(declared_by("nec").values())
    assert train("--constants", old / "constants.json", "--seed", 1, "--outdir", "new", **earlier) == 0
    assert seeds_by_group(old, Path("results/new")) == [[0, 1]]


@pytest.mark.parametrize("has_checkpoints", [True, False])
def test_figures_go_by_what_the_run_used(has_checkpoints):
    folder = nec.train(Wage, **QUICK)
    if not has_checkpoints:
        shutil.rmtree(folder / "checkpoints")
    (folder / "constants.json").write_text('{"FINAL_STEP": 99, "TIME_LIMIT": 3}')
    run = read_run(folder)
    assert (run.is_finished, run.protocol["TIME_LIMIT"], run.settings["GAMMA"]) == (True, None, 0.99)


def test_a_sweep_refuses_whatever_would_make_its_result_stale(monkeypatch, capsys):
    assert train("--agent", "mfec", "--steps", 20, "--outdir", "source", EVAL_EPISODES=1) == 0
    sweep, run = [*SWEEP, "--load", "source"], Path("results/study/CartPole-v1_mfec_seed0")
    monkeypatch.setattr(sys, "argv", ["nec"])
    assert main(sweep) == 0
    assert json.loads((run / "run.json").read_text())["command"] == " ".join(["nec", *sweep])
    (run / "constants.json").write_text('{"GAMMA": 0.5}')

    def refusal(*more):
        assert main([*sweep, *more]) == 2
        return capsys.readouterr().err

    assert "GAMMA = 1.0, not 0.5" in refusal("--set", "GAMMA=0.5")
    assert "EVAL_INTERVAL" in refusal("--set", "EVAL_INTERVAL=5")
    assert "--steps 20, not 10" in refusal("--steps", "10")
    assert "--record" in refusal("--record")
    with monkeypatch.context() as patched:
        other_code(patched)
        assert "not edited" in refusal()
    shutil.rmtree("results/source")
    assert train("--agent", "mfec", "--steps", 20, "--outdir", "source", "--seed", 1, EVAL_EPISODES=1) == 0
    assert "the content of --load" in refusal()
    assert main([*sweep, "--label", "retrained"]) == 0
    assert read_run(run.with_name("CartPole-v1_mfec_retrained_seed0")).label == "retrained"


def test_a_sweep_mends_a_damaged_checkpoint_and_reports_a_lost_log(capsys):
    assert main(SWEEP) == 0
    run = Path("results/study/CartPole-v1_mfec_seed0")
    last, scores = run / "checkpoints/step-0000000020.ckpt", lines(run / "evaluation.json")
    last.write_bytes(last.read_bytes()[:-1] + b"?")
    assert main(SWEEP) == 0
    assert "0 already finished" in capsys.readouterr().out and lines(run / "evaluation.json") == scores
    (run / "evaluation.json").write_text("")
    assert main(SWEEP) == 1
    assert "its logs end before its last checkpoint" in capsys.readouterr().err


def test_a_demo_plays_other_games_than_the_evaluation_and_repeats_itself(capsys):
    env = ["--env", "tests.toy_envs:Global-v0"]
    assert train(*env, "--steps", 100, "--outdir", "run", EVAL_EPISODES=3) == 0
    capsys.readouterr()
    demos = [(train(*env, "--demo", "--load", "run"), capsys.readouterr().out) for _ in range(2)]
    assert demos[0] == demos[1] and "game 3" in demos[0][1]
    assert not any(f"reward {reward} " in demos[0][1] for reward in lines("results/run/evaluation.json")[-1]["rewards"])
