"""What every agent must do. A new agent joins by being listed in AGENTS."""

import itertools
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import nec
from nec import checkpoint
from nec.config.presets import AGENTS
from nec.env.wrapper import EnvWrapper
from tests.helpers import (
    ROOT,
    TOY,
    before_checkpoint_writes,
    board_scalars,
    flags,
    in_new_process,
    lines,
    outcome,
    snapshot,
    train,
)
from tests.toy_envs import CUES

every_agent = pytest.mark.parametrize("agent", AGENTS)
BUSY = {"LEARNING_START_STEP": 60, "EVAL_EPISODES": 1, "EVAL_INTERVAL": 300, "CHECKPOINT_INTERVAL": 250}
SETTINGS = {
    "full memory": ["--steps", 700, *flags(**BUSY, DND_CAPACITY=60, REPLAY_BUFFER_SIZE=300, DND_SEARCH="exact")],
    "index and several environments": ["--steps", 900, "--envs", 3, *flags(**BUSY, DND_CAPACITY=300)],
    "atari": [
        *("--env", "ALE/Qbert-v5", "--steps", 1100, "--envs", 2),
        *flags(**BUSY, IMAGE_SIZE=42, N_STEP=10, EVAL_MAX_STEPS=40, DND_CAPACITY=60, REPLAY_BUFFER_SIZE=300),
    ],
}
PAPER = ["--preset", "paper", *flags(DND_LR=1e-3, CONVS=[], DND_P=10, DND_KEY_SIZE=8)]


def train_until_signal(number, place, count, arguments):
    """Send this process a signal at the `count`th environment step, or array written to a checkpoint."""
    calls, step = itertools.count(1), EnvWrapper.step

    def counted():
        if next(calls) == count:
            os.kill(os.getpid(), number)

    if place == "step":
        EnvWrapper.step = lambda env, action: counted() or step(env, action)
    else:
        checkpoint.replacing = before_checkpoint_writes(counted)
    return train(*arguments)


@pytest.mark.parametrize("agent, extra", [*((agent, []) for agent in AGENTS), ("nec", PAPER)])
@pytest.mark.parametrize("setting", SETTINGS)
def test_a_run_that_is_killed_again_and_again_ends_like_one_left_alone(agent, extra, setting):
    start = ["--agent", agent, "--gpu", -1, *SETTINGS[setting], *extra]
    assert train(*start, "--outdir", "alone") == 0
    kill, resume = signal.SIGKILL, ["--resume", "killed", "--gpu", -1]
    assert in_new_process(train_until_signal, kill, "save", 3, [*start, "--outdir", "killed"]) == -kill
    assert in_new_process(train_until_signal, kill, "step", 305, resume) == -kill  # in or near an evaluation
    assert in_new_process(train_until_signal, kill, "save", 10, resume) == -kill
    assert in_new_process(train_until_signal, signal.SIGTERM, "step", 333, resume) == 143
    assert train(*resume) == 0
    assert outcome("killed") == outcome("alone")
    assert lines("results/alone/train.json")
    assert board_scalars("logs/killed", "eval_reward") == board_scalars("logs/alone", "eval_reward")
    assert board_scalars("logs/killed", "reward") == board_scalars("logs/alone", "reward")


@every_agent
@pytest.mark.parametrize("env", ["CartPole-v1", TOY + "Global-v0"])
def test_one_seed_gives_one_result_whatever_looks_on(agent, env):
    def run(name, *arguments, **constants):
        assert (
            train("--agent", agent, "--env", env, "--steps", 400, "--outdir", name, *arguments, **{**BUSY, **constants})
            == 0
        )
        return outcome(name)

    first = run("first")
    assert run("watched", "--profile", *(["--record"] if env == "CartPole-v1" else [])) == first
    assert {**run("unevaluated", EVAL_EPISODES=0), "evaluation": first["evaluation"]} == first
    assert run("other", "--seed", 1)["train"] != first["train"]


@every_agent
@pytest.mark.parametrize("kind", CUES)
def test_learns_from_every_kind_of_observation(agent, kind):
    small = {"IMAGE_SIZE": 24} if kind in ("colour", "planes") else {}
    arguments = ["--agent", agent, "--env", f"{TOY}Cue_{kind}-v0", "--steps", 500, "--outdir", "run"]
    exploring = {"EXPLORATION_TYPE": "constant", "EXPLORATION_EPSILON": 0.5}
    assert train(*arguments, EVAL_EPISODES=40, LEARNING_START_STEP=200, **exploring, **small) == 0
    assert lines("results/run/evaluation.json")[-1]["reward"] >= 0.95


def save_values(run, path):
    policy = nec.load(run, gpu=-1)
    np.save(path, policy.agent.estimate(np.load("observations.npy")).q)


@every_agent
@pytest.mark.parametrize("env", ["CartPole-v1", "Pong"])
def test_a_new_process_gets_the_same_values_and_the_demo_repeats_the_evaluation(agent, env, monkeypatch, capsys):
    live = {}
    original = nec.Trainer.start

    def remember(trainer, stop):
        finished = original(trainer, stop)
        np.save("observations.npy", trainer.agent.replay.observations(np.arange(0, 300, 20)))
        live["q"] = trainer.agent.estimate(np.load("observations.npy")).q
        return finished

    monkeypatch.setattr(nec.Trainer, "start", remember)
    arguments = ["--agent", agent, "--env", env, "--steps", 400, "--outdir", "run", "--record", "--profile"]
    assert train(*arguments, **BUSY, N_STEP=20, EVAL_MAX_STEPS=150) == 0
    assert in_new_process(save_values, "run", "loaded.npy") == 0
    assert np.ptp(live["q"]) > 0
    assert (np.load("loaded.npy") == live["q"]).all()
    before = snapshot(".")
    assert train("--demo", "--load", "run") == 0
    assert capsys.readouterr().out.endswith(f"mean reward: {lines('results/run/evaluation.json')[-1]['reward']}\n")
    assert snapshot(".") == before


@every_agent
def test_a_format_1_run_from_the_other_stack_opens_and_goes_on(agent):
    for stack in ("tf1", "tf2"):
        run = Path("results", stack)
        shutil.copytree(ROOT / "tests" / "format_1" / f"{agent}_{stack}", run)
        policy, expected = nec.load(stack, DEVICES=["/cpu:1", "/cpu:0"]), lines(run / "expected_values.json")[0]
        assert policy.agent.estimate(np.array(expected["observations"])).q == pytest.approx(
            np.array(expected["q"]), rel=1e-3
        )
        games = (run / "train.json").read_bytes()
        assert train("--resume", stack, "--steps", 500, DEVICES="/cpu:1") == 0
        assert (run / "train.json").read_bytes().startswith(games)
        assert lines(run / "evaluation.json")[-1]["step"] == 500
