"""What every agent must do. A new agent joins by being listed in AGENTS."""

import contextlib
import itertools
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import nec
from nec.env.wrapper import EnvWrapper
from nec.registry import AGENTS
from nec.run.demo import load_agent
from nec.run.plan import new_plan, open_source
from nec.run.request import Request
from nec.storage import checkpoint
from tests.helpers import (
    EPISODIC_AGENTS,
    ROOT,
    TOY,
    before_checkpoint_writes,
    board_scalars,
    decision_numbers,
    flags,
    in_new_process,
    lines,
    outcome,
    snapshot,
    tiny,
    train,
)
from tests.toy_envs import CUES

CODES = [agent for agent in AGENTS if agent != "dreamer"]  # slow to build, and dreamer-v2 runs the same code
EARLY = {"LEARNING_START_STEP": 60, "EVAL_EPISODES": 1, "EVAL_INTERVAL": 300, "CHECKPOINT_INTERVAL": 250}
SETTINGS = {
    "full memory": (["--steps", 700], {"DND_CAPACITY": 60, "REPLAY_BUFFER_SIZE": 300, "DND_SEARCH": "exact"}),
    "index and several environments": (["--steps", 900, "--envs", 3], {"DND_CAPACITY": 300}),
    "atari": (
        ["--env", "ALE/Qbert-v5", "--steps", 1100, "--envs", 2],
        {"IMAGE_SIZE": 42, "N_STEP": 10, "EVAL_MAX_STEPS": 40, "DND_CAPACITY": 60, "REPLAY_BUFFER_SIZE": 300},
    ),
    "image and vector": (["--env", "nec/Errand-v0", "--steps", 900], {"IMAGE_SIZE": 24}),
    "continuous": (["--env", "Pendulum-v1", "--steps", 900, "--envs", 3], {"TIME_LIMIT": 33, "REPLAY_BUFFER_SIZE": 99}),
}
PAPER = ["--preset", "paper", *flags(DND_LR=1e-3, CONVS=[], DND_P=10, DND_KEY_SIZE=8)]


ALL_OPTIONS = {
    "ppo": flags(RECURRENT_POLICY=True, SEQUENCE_LENGTH=3, RECURRENT_SIZE=4, LR_SCHEDULE="linear(1,0,2000)"),
    "sac": flags(LAYER_NORM=True, TARGET_UPDATE_INTERVAL=3),
    "recurrent-sac": flags(MODEL_TYPE="attention", N_STEP_TRAIN=3, DROPOUT=0.1, NOISY=True, PRETRAIN_CRITIC_STEPS=300),
    "dreamer": flags(EXPL_BEHAVIOR="plan2explore", DISAG_MODELS=2, EXPL_UNTIL=500, RESET_EVERY=7, EXPL_AMOUNT=0.1),
    "dreamer-v2": flags(PRECISION=16, OVERSAMPLE_ENDS=True, WEIGHT_DECAY=1e-4, KL_FREE="linear(1,0,2000)"),
}
KILLED = [
    *(("nec", [], setting) for setting in list(SETTINGS)[:3]),
    ("mfec", [], "full memory"),  # its code is NEC's
    ("nec", PAPER, "index and several environments"),
    *(pytest.param("nec", PAPER, setting, marks=pytest.mark.one_stack) for setting in ("full memory", "atari")),
    *(pytest.param(agent, [], "atari", marks=pytest.mark.one_stack) for agent in ("ppo", "sac")),
    ("dqn", [], "index and several environments"),
    ("nec", [], "image and vector"),
    *((agent, options, "continuous") for agent, options in ALL_OPTIONS.items()),
]


def each_code_on(env):
    """On TensorFlow 1.15 only NEC: there, the others' killed runs and saved runs show as much."""
    return [pytest.param(agent, env, marks=[pytest.mark.one_stack] * (agent != "nec")) for agent in CODES]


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


@pytest.mark.parametrize("agent, extra, setting", KILLED)
def test_a_run_that_is_killed_again_and_again_ends_like_one_left_alone(agent, extra, setting):
    arguments, constants = SETTINGS[setting]
    start = [
        "--agent",
        agent,
        "--gpu",
        -1,
        *arguments,
        *flags(**tiny(agent, setting == "atari", **EARLY, **constants)),
        *extra,
    ]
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


@pytest.mark.parametrize("agent, env", [*each_code_on("CartPole-v1"), ("nec", TOY + "Global-v0")])
def test_one_seed_gives_one_result_whatever_looks_on(agent, env):
    def run(name, *arguments, **constants):
        start = ["--agent", agent, "--env", env, "--steps", 400, "--outdir", name]
        assert train(*start, *arguments, **tiny(agent, **{**EARLY, **constants})) == 0
        return outcome(name)

    first = run("first")
    assert run("watched", "--profile", *(["--record"] if env == "CartPole-v1" else [])) == first
    assert {**run("unevaluated", EVAL_EPISODES=0), "evaluation": first["evaluation"]} == first
    assert run("other", "--seed", 1)["train"] != first["train"]


def learned_reward(agent, env, on_images=False):
    exploring = {"EXPLORATION_TYPE": "constant", "EXPLORATION_EPSILON": 0.5, "EVAL_EPSILON": 0, "EVAL_EPISODES": 40}
    eager = {
        "LR": 3e-3 if on_images else 1e-2,
        "LR_ACTOR": 5e-3,
        "UPDATE_INTERVAL": 1,
        "BATCH_SIZE": 32,
        "PPO_EPOCH": 8,
        "KL_FREE": 1,
    }
    constants = {
        **exploring,
        **({} if agent in EPISODIC_AGENTS else eager),
        **({"IMAGE_SIZE": 24} if on_images else {}),
    }
    arguments = ["--agent", agent, "--env", TOY + env, "--steps", 500, "--outdir", "run"]
    assert train(*arguments, **tiny(agent, on_images, LEARNING_START_STEP=200, **constants)) == 0
    return lines("results/run/evaluation.json")[-1]["reward"]


@pytest.mark.parametrize(
    "agent, kind",
    [(agent, kind) for agent in AGENTS for kind in CUES if agent in EPISODIC_AGENTS or kind in ("units", "planes")],
)
def test_learns_from_every_kind_of_observation(agent, kind):
    assert learned_reward(agent, f"Cue_{kind}-v0", kind in ("colour", "planes")) >= 0.95


@pytest.mark.parametrize("agent", ALL_OPTIONS)
def test_learns_continuous_actions_within_their_bounds(agent):
    assert learned_reward(agent, "Aim-v0") > 0.5  # the best blind action gets 0
    policy = nec.load("run", TOY + "Aim-v0")
    assert 10 < policy.act(-1)[0] < 12 < (policy.reset() or policy.act(0))[0] < 14


def save_decisions(run, path):
    np.save(path, decision_numbers(nec.load(run, gpu=-1).agent, np.load("observations.npy")))


@pytest.mark.parametrize("agent, env", [*each_code_on("Pong"), ("nec", "CartPole-v1")])
def test_a_new_process_gets_the_same_values_and_a_demo_writes_nothing(agent, env, monkeypatch, capsys):
    live, seen = {}, []
    original_start, original_step = nec.Trainer.start, EnvWrapper.step

    def remember(trainer, stop):
        finished = original_start(trainer, stop)
        np.save("observations.npy", [outcome.observation for outcome in seen[:300:20]])
        live["numbers"] = decision_numbers(trainer.agent, np.load("observations.npy"))
        return finished

    monkeypatch.setattr(nec.Trainer, "start", remember)
    monkeypatch.setattr(EnvWrapper, "step", lambda *step: seen.append(original_step(*step)) or seen[-1])
    arguments = ["--agent", agent, "--env", env, "--steps", 400, "--outdir", "run", "--record", "--profile"]
    assert train(*arguments, **tiny(agent, env == "Pong", **EARLY, N_STEP=20, EVAL_MAX_STEPS=150)) == 0
    assert in_new_process(save_decisions, "run", "loaded.npy") == 0
    assert np.ptp(live["numbers"]) > 0
    assert (np.load("loaded.npy") == live["numbers"]).all()
    before = snapshot(".")
    assert train("--demo", "--load", "run") == 0
    assert "mean reward: " in capsys.readouterr().out
    assert snapshot(".") == before
    with contextlib.ExitStack() as cleanup:
        plan = new_plan(Request(), open_source("run", cleanup))
        evaluator = plan.make_evaluator(plan.make_env(cleanup), [], plan.seed)
        assert evaluator.start(load_agent(plan, -1), 400) == lines("results/run/evaluation.json")[-1]["rewards"]


@pytest.mark.parametrize("agent", [*AGENTS, "nec-images", "nec-paper", "nec-player", "nec-head", "nec-things"])
def test_a_format_1_run_from_the_other_stack_opens_and_goes_on(agent):
    for stack in ("tf1", "tf2"):
        run = Path("results", stack)
        shutil.copytree(ROOT / "tests" / "format_1" / f"{agent}_{stack}", run)
        moved = {"DEVICES": "/cpu:1,/cpu:0"} if agent.startswith(EPISODIC_AGENTS) else {}
        policy, expected = nec.load(stack, **moved), lines(run / "expected_values.json")[0]
        numbers = decision_numbers(policy.agent, np.array(expected["observations"], policy.agent.spec.dtype))
        assert numbers == pytest.approx(np.array(expected["q"]), rel=1e-3, abs=1e-6)
        games, steps = (run / "train.json").read_bytes(), lines(run / "evaluation.json")[-1]["step"] + 200
        assert train("--resume", stack, "--steps", steps, **moved) == 0
        assert (run / "train.json").read_bytes().startswith(games)
        assert lines(run / "evaluation.json")[-1]["step"] == steps
