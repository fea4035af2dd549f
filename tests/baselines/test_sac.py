import numpy as np
import pytest
from scipy import stats

from tests.helpers import TOY, constant_outputs, differentiate, moved, networks, played

ECHO = TOY + "Echo-v0"


def test_the_discrete_target_and_losses_by_hand():
    agent = played("CartPole-v1", "sac", 60, BATCH_SIZE=64, GAMMA=0.5, INITIAL_ALPHA=0.1, TARGET_ENTROPY_RATIO=0.9)
    twins = {"critic0": [1, 5], "critic1": [2, 3], "target/critic0": [10, 40], "target/critic1": [20, 30]}
    constant_outputs(agent, {"actor": np.log([0.25, 0.75]), **twins})
    batch, entropy = agent.sample(), stats.entropy([1, 3])
    outputs = differentiate(agent, batch)[1]
    target = 1 + 0.5 * ~batch["terminal"] * (0.25 * 10 + 0.75 * 30 + 0.1 * entropy)
    assert batch["terminal"].any() and outputs["target"] == pytest.approx(target)
    errors = [batch["action"] @ twins[name] - target for name in ("critic0", "critic1")]
    assert outputs["critic_loss"] == pytest.approx(np.square(errors).mean(), rel=1e-5)
    assert outputs["actor_loss"] == pytest.approx(-(0.25 * 1 + 0.75 * 3) - 0.1 * entropy)
    assert outputs["temperature_loss"] == pytest.approx(np.log(0.1) * (entropy - 0.9 * np.log(2)), rel=1e-4)


@pytest.mark.parametrize("ending, share", [("truncated", 1), ("terminated", 0)])
def test_only_a_terminal_step_does_not_bootstrap(ending, share):
    agent = played((ECHO, {"length": 1, "ending": ending}), "sac", 9, GAMMA=0.5, INITIAL_ALPHA=1e-9)
    constant_outputs(agent, {"target/critic0": 8, "target/critic1": 6})
    batch = agent.sample()
    assert (batch["next_observation"].ravel() == batch["reward"]).all()  # the final observation, not the next game's
    assert differentiate(agent, batch)[1]["target"] == pytest.approx(batch["reward"] + 3 * share, abs=1e-5)


@pytest.mark.parametrize("kept, interval", [(0.995, 1), (0, 3)])
def test_targets_start_as_copies_and_keep_polyak_of_themselves(kept, interval):
    agent = played(ECHO, "sac", 20, POLYAK=kept, TARGET_UPDATE_INTERVAL=interval, LR=0.1)
    name = "critic1/dense0/kernel"
    first = networks(agent)[name]
    for _ in range(interval):
        assert (networks(agent)[f"target/{name}"] == first).all()
        agent.learn(agent.sample())
    now = networks(agent)
    assert np.abs(now[name] - first).max() > 0.05
    assert now[f"target/{name}"] == pytest.approx(kept * first + (1 - kept) * now[name], abs=1e-6)


@pytest.mark.parametrize(
    "env, target, rises",
    [
        (ECHO, {"TARGET_ENTROPY": 0.69}, True),
        (ECHO, {"TARGET_ENTROPY": -1}, False),
        ("CartPole-v1", {"TARGET_ENTROPY_RATIO": 0.98}, True),
        ("CartPole-v1", {}, False),
    ],
)
def test_alpha_rises_only_while_the_entropy_is_under_its_target(env, target, rises):
    agent = played(env, "sac", 20, INITIAL_ALPHA=1, BATCH_SIZE=64, **target)
    constant_outputs(agent, {"actor": [0, -1]})
    agent.learn(agent.sample())
    assert (networks(agent)["temperature/log_alpha"] > 0) == rises


@pytest.mark.parametrize("env", [ECHO, "nec/Dot-v0"])
def test_the_actors_loss_changes_nothing_but_the_actor(env):
    agent = played(env, "sac", 20, LR=0, LR_ALPHA=0, POLYAK=1)
    before = networks(agent)
    agent.learn(agent.sample())
    assert moved(before, networks(agent)) == {"actor"}


def test_warm_up_is_uniform_within_the_bounds_and_the_replay_keeps_minus_one_to_one():
    agent = played((ECHO, {"low": 10.0, "high": 14.0}), "sac", 1000, BATCH_SIZE=1000)
    batch = agent.sample()
    assert batch["next_observation"].ravel() == pytest.approx(12 + 2 * batch["action"].ravel())
    assert stats.kstest(batch["action"].ravel(), stats.uniform(-1, 2).cdf).statistic < 0.06


@pytest.mark.parametrize("envs", [1, 10])
def test_every_update_that_is_due_is_made(envs):
    assert played(ECHO, "sac", 60, envs, LEARNING_START_STEP=20, UPDATE_INTERVAL=4, NUM_UPDATES=3).version == 3 * 11
