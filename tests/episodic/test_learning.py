"""NEC still learns. The limits lie between the default's scores and those without an addition, in docs/results.md."""

import statistics

import numpy as np
import pytest

import nec
from nec.env.libraries import gym
from tests.helpers import lines, tiny
from tests.toy_envs import Aim, Cue

TAXI = next(name for name in gym.envs.registry if name.startswith("Taxi-"))


def scores(env, steps, **options):
    folder = nec.train(env, steps=steps, **{"EVAL_INTERVAL": steps, **options})
    return [line["reward"] for line in lines(folder / "evaluation.json")]


def test_cartpole():
    # One evaluation of one seed is noise, and another processor rounds it into another run.
    late = [score for seed in (0, 1) for score in scores("CartPole-v1", 10_000, seed=seed, EVAL_INTERVAL=2000)[2:]]
    assert statistics.mean(late) > 330


@pytest.mark.one_stack
def test_frozen_lake():
    assert max(scores("FrozenLake-v1", 12_000, EVAL_EPISODES=60, EVAL_INTERVAL=4000)) > 0.3


@pytest.mark.one_stack
def test_taxi():
    assert scores(TAXI, 15_000, EVAL_EPISODES=20)[-1] > -45


def scaled(env, unit):
    return gym.wrappers.TransformReward(env, lambda reward: unit * reward)


@pytest.mark.parametrize(
    "make, steps",
    [(lambda: gym.make("CartPole-v1"), 1500), (lambda: gym.make("FrozenLake-v1", is_slippery=False), 1000)],
)
@pytest.mark.parametrize("powers", [(-20, -35), (20, 35)])
def test_the_same_games_are_played_whatever_the_rewards_unit(make, steps, powers):
    options = {"steps": steps, "LEARNING_START_STEP": 500, "EVAL_EPISODES": 0, "EXPLORATION_DURATION": 200}
    runs = [lines(nec.train(scaled(make(), 2.0**power), **options) / "train.json") for power in powers]
    assert any(game["reward"] for game in runs[0])
    assert [game["length"] for game in runs[0]] == [game["length"] for game in runs[1]]


@pytest.mark.parametrize("agent", ["sac", "recurrent-sac"])
def test_sac_learns_from_tiny_rewards(agent):
    constants = tiny(
        agent, LEARNING_START_STEP=200, LR=1e-2, LR_ACTOR=5e-3, LR_ALPHA=2e-2, UPDATE_INTERVAL=1, BATCH_SIZE=32
    )
    assert scores(scaled(Aim(), 1e-6), 600, agent=agent, **constants)[-1] > 0.5e-6


@pytest.mark.parametrize("source", ["", "checkpoints/best.ckpt"])
def test_going_on_from_a_run_neither_explores_nor_seeks_novelty_afresh(source):
    first = nec.train(Cue("discrete"), steps=300, EXPLORATION_DURATION=200)
    second = nec.train(Cue("discrete"), load=first / source, steps=100)
    assert statistics.mean(game["reward"] for game in lines(second / "train.json")) > 0.9
    novelty = next(each for each in nec.load(second, Cue("discrete")).agent.additions if hasattr(each, "is_seeking"))
    assert not novelty.is_seeking
    again = nec.train(Cue("discrete"), load=first / source, steps=100, EXPLORATION_DURATION=10**6)
    assert statistics.mean(game["reward"] for game in lines(again / "train.json")) < 0.7


def test_entries_without_a_replay_to_renew_them_from_keep_their_keys_valid():
    first = nec.train(steps=600, LEARNING_START_STEP=100, EVAL_EPISODES=1)
    observations = nec.load(first).agent.replay.observations(np.arange(20))

    def keys(run):
        return nec.load(run).agent.estimate(observations).keys

    assert (keys(nec.train(load=first / "checkpoints/best.ckpt", steps=300)) == keys(first)).all()
    assert (keys(nec.train(load=first, steps=300)) != keys(first)).any()


@pytest.mark.parametrize("size, kept", [(50, 50), (120, 120), (1000, 121)])
def test_the_newest_steps_of_a_wrapped_replay_come_along_whatever_its_new_size(size, kept):
    env = "tests.toy_envs:Endless-v0"
    first = nec.train(env, steps=400, REPLAY_BUFFER_SIZE=120, EVAL_EPISODES=0)
    agent = nec.load(nec.train(env, load=first, steps=1, REPLAY_BUFFER_SIZE=size), env).agent
    assert len(agent.replay) == kept
    ledger = agent.memories[0].ledger
    frames = [(step, agent.replay.frame(source)) for step, source in zip(ledger.steps[: len(ledger)], ledger.sources)]
    shown = [(step, frame[1]) for step, frame in frames if frame is not None]
    assert shown and all(seen == step - 1 for step, seen in shown)
