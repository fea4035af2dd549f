import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import nec
from nec.baselines.sac.history import History
from nec.baselines.sac.recurrent_agent import RecurrentSac
from nec.baselines.sac.returns import soft_returns, squash, unsquash
from nec.graph.tensorflow import tf
from tests.helpers import (
    TOY,
    constant_outputs,
    differentiate,
    evaluate,
    lines,
    moved,
    networks,
    outcome,
    played,
    tiny,
    train,
)

ECHO, AGENT = TOY + "Echo-v0", "recurrent-sac"
TWINS, TARGETS = ("critic0", "critic1"), ("target/critic0", "target/critic1")


def h(x):
    return np.sign(x) * (np.sqrt(np.abs(x) + 1) - 1) + 1e-3 * np.array(x)


def everything(agent):
    return agent.as_batch(agent.replay.get(np.arange(len(agent.replay))))


def returns(terminal, is_real, steps):
    """Rewards of 1, bonuses of 8 and values of (32, 64), at a discount of one half."""
    ones = np.ones((len(terminal), 1, 1), np.float32)
    masks = [np.float32(mask)[:, None] for mask in (terminal, is_real)]
    return evaluate(
        lambda *_: soft_returns(
            ones, 8 * ones[..., 0], ones * np.float32([32, 64]), *map(tf.constant, masks), 0.5, steps
        )
    )[:, 0]


def test_the_bootstrap_is_discounted_from_each_steps_own_time():
    three_steps = [1 + 1 / 2 + 1 / 4 + 32 / 8, 8 / 2 + 8 / 4 + 8 / 8 + 64 / 8]
    assert returns([0] * 5, [1] * 5, 3).tolist() == [three_steps] * 3 + [[1.5 + 8, 6 + 16], [1 + 16, 4 + 32]]


def test_entropy_and_bootstrap_stop_at_a_fall_but_not_at_a_time_limit():
    assert returns([0, 1, 0, 0], [1, 1, 0, 0], 3)[:2].tolist() == [[1.5, 4], [1, 0]]
    assert returns([0, 0, 0, 0], [1, 1, 0, 0], 3)[:2].tolist() == [[1.5 + 8, 6 + 16], [1 + 16, 4 + 32]]


def test_rescaling_inverts_from_a_thousandth_to_ten_thousand():
    values = np.float32(np.outer([-1, 1], np.logspace(-3, 4, 50)))
    squashed, back = evaluate(lambda *_: (squash(values), unsquash(squash(values))))
    assert squashed == pytest.approx(h(values.astype(float)), rel=1e-5)
    assert back == pytest.approx(values, rel=1e-5)


@pytest.mark.parametrize("ending, share", [("truncated", 1), ("terminated", 0)])
def test_rewards_are_added_in_their_own_unit_with_a_head_for_survival(ending, share):
    settings = {"REWARD_FIELD": "parts", "ALIVE_BONUS": 2, "FALL_PENALTY": 7, "GAMMA": 0.5, "INITIAL_ALPHA": 1e-9}
    agent = played((ECHO, {"length": 1, "ending": ending}), AGENT, 3, **settings)
    constant_outputs(agent, dict.fromkeys(TARGETS, h([100, 200, 300, 400])))
    batch = everything(agent)
    expected = [
        [action + 50 * share, 1 + 100 * share, 152 if share else -7, 200 * share] for action in batch["action"][:, 0, 0]
    ]
    assert differentiate(agent, batch)[1]["target"][:, 0] == pytest.approx(h(expected), abs=1e-4)


def test_with_one_step_the_two_heads_add_up_to_the_plain_sac_target():
    agent = played("CartPole-v1", AGENT, 60, N_STEP=1, RESCALING=False, GAMMA=0.5, INITIAL_ALPHA=0.1)
    constant_outputs(agent, {"actor": np.log([0.25, 0.75]), **dict.fromkeys(TARGETS, (4, 6, 20, 10))})
    batch = everything(agent)
    plain_target = 1 + 0.5 * ~batch["terminal"] * (0.25 * 10 + 0.75 * 30 + 0.1 * stats.entropy([1, 3]))
    is_real = np.arange(4) < batch["length"][:, None]
    assert differentiate(agent, batch)[1]["target"].sum(axis=2)[is_real] == pytest.approx(plain_target[is_real])


def test_the_actor_weighs_all_heads_in_the_rewards_unit_and_takes_the_worse_twin_of_each():
    agent = played((ECHO, {"length": 4}), AGENT, 4, REWARD_FIELD="parts", Q_WEIGHTS=[2, -3], INITIAL_ALPHA=1e-9)
    constant_outputs(agent, {"critic0": h([100, 10, 7]), "critic1": h([400, 20, 5])})
    outputs = differentiate(agent, {**everything(agent), "importance": np.array([0.5])})[1]
    assert outputs["actor_loss"] == pytest.approx(-0.5 * (2 * 100 - 3 * 20 + 5) * 4 / (4 + 1), rel=1e-4)
    assert [outputs[f"q/{name}"] for name in ("0", "1", "entropy")] == pytest.approx([100, 10, 7], rel=1e-4)


def test_the_critic_loss_and_the_priority_by_hand():
    settings = {"GAMMA": 0, "RESCALING": False, "Q_WEIGHTS": [4], "PRIORITY_WEIGHT": 0.75}
    agent = played((ECHO, {"length": 3}), AGENT, 3, **settings)
    constant_outputs(agent, {"critic0": [0, 0], "critic1": [3, 0]})
    outputs = differentiate(agent, {**everything(agent), "reward": np.array([[[1], [2], [5], [99]]])})[1]
    assert outputs["critic_loss"] == pytest.approx(0.5 * 4 * (1 + 4 + 25 + 4 + 1 + 4) / (3 + 1))
    assert outputs["priority"] == pytest.approx([0.75 * 10 + 0.25 * (4 + 4 + 10) / 3])


def test_new_segments_get_their_real_priority_and_sampled_ones_a_fresh_one():
    agent = played(ECHO, AGENT, 30, INITIAL_ALPHA=1e-9, GAMMA=0, LR=0.1)
    agent.sample()
    first = agent.replay.priorities[: len(agent.replay)].copy()
    assert first == pytest.approx(differentiate(agent, everything(agent))[1]["priority"])
    agent.learn(agent.sample())
    batch = agent.sample()
    expected = differentiate(agent, batch)[1]["priority"]
    agent.learn(batch)
    assert agent.replay.priorities[batch["id"]] == pytest.approx(expected)
    assert (expected != first[batch["id"]]).all()


@pytest.mark.parametrize("model", ["recurrent", "attention"])
def test_a_stored_state_continues_its_game_exactly(model):
    agent = played((ECHO, {"length": 8}), AGENT, 8, MODEL_TYPE=model, N_STEP=1, INITIAL_ALPHA=1e-12)
    constant_outputs(agent, {"actor": [0.3, -20]})
    targets = differentiate(agent, everything(agent))[1]["target"]
    assert targets[1:, :2] == pytest.approx(targets[:-1, 2:], abs=1e-5)  # the same steps, where segments overlap
    forgetful = differentiate(agent, {**everything(agent), "state": 0 * everything(agent)["state"]})[1]["target"]
    assert np.abs(forgetful[1:, :2] - targets[:-1, 2:]).max() > 1e-3


def test_critics_advance_on_stored_actions_and_not_on_fresh_ones():
    agent = played(ECHO, AGENT, 4, N_STEP=1, INITIAL_ALPHA=1e-12)
    batch = everything(agent)
    constant_outputs(agent, {"actor": [0.3, -20]})
    before = differentiate(agent, batch)[1]
    batch["action"][0, 1] *= -1
    after = differentiate(agent, batch)[1]
    assert (after["target"] != before["target"]).any(axis=2)[0].tolist() == [False, True, True, True]
    constant_outputs(agent, {"actor": [-0.9, -20]})
    assert differentiate(agent, batch)[1]["q/reward"] == after["q/reward"]


@pytest.mark.parametrize("model", ["recurrent", "attention"])
def test_burn_in_gets_no_gradient_unless_it_starts_a_game(model):
    constants = nec.default_constants(nec.EnvWrapper(ECHO).spec, AGENT, MODEL_TYPE=model)

    def build(parameters, _):
        history, features = History(parameters, "actor", 3, 1, constants), tf.ones([5, 2, 3]) * [1, 2, -3]
        known, _ = history(features, tf.ones([5, 2, 1]), tf.zeros([2, history.state_size]), 2, tf.constant([0.0, 1.0]))
        return known, tf.gradients(known[2:], features)[0]

    known, gradient = evaluate(build)
    assert gradient.any(axis=2).T.tolist() == [[False, False, True, True, True], [True] * 5]
    assert known[2:, 0] == pytest.approx(known[2:, 1], abs=1e-6)


def test_padding_and_the_rewards_of_burn_in_change_no_loss_and_no_priority():
    agent = played((ECHO, {"length": 5}), AGENT, 10, N_STEP_TRAIN=3, LAYER_NORM=True, RESIDUAL=True)
    batch = everything(agent)
    gradients, outputs = differentiate(agent, batch)
    is_padding = np.arange(4) >= batch["length"][:, None]
    batch["observation"][:, 1:][is_padding] = batch["action"][is_padding] = batch["reward"][is_padding] = 77
    batch["reward"][~batch["first"], 0] = 77
    assert is_padding.any() and not batch["first"].all()
    poisoned_gradients, poisoned = differentiate(agent, batch)
    assert all(np.array_equal(poisoned[name], outputs[name]) for name in outputs if name != "target")
    assert moved(gradients, poisoned_gradients) == set()


def test_target_critics_run_without_dropout():
    agent = played("CartPole-v1", AGENT, 20, DROPOUT=0.5)
    constant_outputs(agent, {"actor": 0})
    one, other = (
        agent.descent.gradient(agent.completed(everything(agent), np.random.default_rng(seed)))[1] for seed in (1, 2)
    )
    assert (one["target"] == other["target"]).all() and one["critic_loss"] != other["critic_loss"]


def test_gradients_are_clipped_after_they_are_computed():
    agent = played(ECHO, AGENT, 20, GRAD_CLIPPING=1e-3, MOMENTUM=0)
    agent.learn(agent.sample())
    applied = [
        value.ravel()
        for name, value in agent.get_state()["optimizer"].items()
        if name.startswith("optimizer/critic") and name.endswith("/mean")
    ]
    assert agent.take_metrics()["critic_gradient_norm"] > 0.01
    assert np.linalg.norm(np.concatenate(applied)) == pytest.approx(1e-3, rel=1e-3)


OPTIONS = {
    **{"MODEL_TYPE": "feed_forward", "LAYER_NORM": True, "RESIDUAL": True, "DROPOUT": 0.2, "NOISY": True},
    **{"ACTIVATION": "selu", "ACTOR_DISTRIBUTION": "bernoulli", "NORMALIZE_OBSERVATIONS": True, "N_STEP": 1},
    **{"PRIORITIZATION": False, "PRIORITY_EXPONENT": 1, "IMPORTANCE_EXPONENT": 1, "PRIORITY_WEIGHT": 0},
    **{"RESCALING": False, "ALIVE_BONUS": 1, "FALL_PENALTY": 1, "Q_WEIGHTS": [3], "CLIP_REWARDS": "sign"},
}


@pytest.mark.one_stack
def test_every_option_changes_what_is_learned():
    def result(**option):
        agent = played((ECHO, {"ending": "terminated"}), AGENT, 50, LEARNING_START_STEP=30, FCS=[4, 4], **option)
        return networks(agent)["critic0/output/bias"].tobytes()

    usual = result()
    assert result() == usual
    assert [name for name, value in OPTIONS.items() if result(**{name: value}) == usual] == []


def test_noisy_layers_explore_in_training_only():
    agent = played(ECHO, AGENT, 0, NOISY=True, LEARNING_START_STEP=0)
    actions = [
        agent.act(
            np.ones((9, 1, 1)), np.ones(9, bool), agent.initial_carry(9), 0, np.random.default_rng(0), training
        ).actions
        for training in (False, True)
    ]
    assert np.ptp(actions[0]) < 1e-6 < np.ptp(actions[1])


def test_the_actor_the_temperature_and_the_exponents_wait_while_the_critics_warm_up():
    settings = {"LEARNING_START_STEP": 10, "PRETRAIN_CRITIC_STEPS": 30, "PRIORITY_EXPONENT": "linear(0,1,100)"}
    first, warming, later = (played(ECHO, AGENT, steps, **settings) for steps in (0, 39, 50))
    assert moved(networks(first), networks(warming)) == {*TWINS, "target"}
    assert moved(networks(first), networks(later)) == {*TWINS, "target", "actor", "temperature"}
    assert [agent.take_metrics()["priority_exponent"] for agent in (warming, later)] == [0.1, 0.2]


def run(name, *arguments, **constants):
    settings = tiny(AGENT, LEARNING_START_STEP=20, EVAL_EPISODES=3, **constants)
    return train("--agent", AGENT, "--env", ECHO, "--outdir", name, *arguments, **settings)


@pytest.mark.parametrize("parts", ["actor", "actor,critics", "replay", None])
def test_load_takes_the_parts_that_are_asked_for(parts):
    assert run("old", "--steps", 60, "--seed", 1) == run("new", "--steps", 1) == 0
    assert run("loaded", "--steps", 1, "--load", "old", **({"LOAD_PARTS": parts} if parts else {})) == 0
    old, new, loaded = (outcome(name)["agent"] for name in ("old", "new", "loaded"))
    parts = parts or "actor,critics,replay"
    for part, name in (
        ("actor", "actor/output/bias"),
        ("actor", "temperature/log_alpha"),
        ("critics", "critic1/output/kernel"),
    ):
        assert loaded["weights"]["networks"][name] == (old if part in parts else new)["weights"]["networks"][name]
    assert loaded["weights"]["networks"]["target/critic1/output/kernel"] == loaded["weights"]["networks"][name]
    steps = "optimizer/critic/steps"
    assert loaded["optimizer"][steps] == (old if "critics" in parts else new)["optimizer"][steps]
    assert loaded["replay"]["action"] == (old if "replay" in parts else new)["replay"]["action"]


def test_other_heads_can_take_the_actor_but_not_the_critics(capsys):
    assert run("old", "--steps", 30) == 0
    assert run("whole", "--load", "old", REWARD_FIELD="parts") == 2
    assert "leave 'critics' out of LOAD_PARTS" in capsys.readouterr().err
    assert run("actor", "--steps", 30, "--load", "old", REWARD_FIELD="parts", LOAD_PARTS="actor", Q_WEIGHTS=[0, 5]) == 0
    assert run("reweighed", "--steps", 30, "--load", "actor", Q_WEIGHTS=[1, 0]) == 0
    assert len(json.loads(Path("results/reweighed/constants.json").read_text())["LOAD_PARTS"]) == 3
    assert max(abs(game["reward"]) for game in lines("results/actor/train.json")) <= 6  # the task's own reward


def test_a_demos_segments_teach_before_the_first_step_and_pretraining_resumes_exactly(monkeypatch, capsys):
    assert run("teacher", "--steps", 1) == 0
    demo = ["--demo", "--load", "teacher", "--env", TOY + "Echo-v0", "--segments", "games.npz"]
    assert train(*demo, EVAL_EPISODES=20, EVAL_EPSILON=1) == 0
    assert train(*demo) == 2 and "already exists" in capsys.readouterr().err
    pretraining = {"SEGMENT_FILE": "games.npz", "NUM_PRETRAIN_EPOCH": 15, "LR": 0.01, "LR_ACTOR": 0.01, "GAMMA": 0.5}
    assert run("wrong", **pretraining, SEGMENT_LEN=6) == 2
    assert "SEGMENT_LEN + 1" in capsys.readouterr().err and not Path("results/wrong").exists()

    assert run("pupil", "--steps", 5, **pretraining) == 0
    assert lines("results/pupil/metrics.json")[0]["updates"] == 15 * 40 / 4
    assert lines("results/pupil/evaluation.json")[0]["reward"] > 4  # of 6, from random play: it does not imitate

    learn = RecurrentSac.learn
    monkeypatch.setattr(
        RecurrentSac,
        "learn",
        lambda agent, batch: (learn(agent, batch), agent.version == 33 and os.kill(os.getpid(), signal.SIGTERM)),
    )
    assert run("stopped", "--steps", 5, **pretraining) == 143
    os.remove("games.npz")
    assert train("--resume", "stopped", "--env", TOY + "Echo-v0") == 0
    assert outcome("stopped") == outcome("pupil")
