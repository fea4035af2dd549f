from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from nec.baselines.dreamer.behavior import lambda_returns, step_weights
from nec.baselines.dreamer.open_loop import CONTEXT, OpenLoop
from nec.baselines.dreamer.world_model import balanced_kl
from nec.graph.tensorflow import tf
from tests.helpers import (
    TOY,
    constant_outputs,
    differentiate,
    evaluate,
    lines,
    moved,
    networks,
    plain,
    played,
    set_networks,
    tiny,
    train,
)

ECHO = TOY + "Echo-v0"
EAGER = {"LEARNING_START_STEP": 200, "UPDATE_INTERVAL": 1, "BATCH_SIZE": 32, "LR": 0.01, "NORMALIZE_REWARDS": False}
EXPLORING = {"EXPL_BEHAVIOR": "plan2explore", "DISAG_MODELS": 3}
both_versions = pytest.mark.parametrize("version", ["dreamer", "dreamer-v2"])


def with_gradient(gradients, prefix):
    return any(value.any() for name, value in gradients.items() if name.startswith(prefix))


def objective_inputs(agent, name):
    """The names of all ops that an objective's loss depends on."""
    (loss,) = [objective.loss for objective in agent.descent.objectives if objective.name == name]
    found, waiting = set(), [loss.op]
    while waiting:
        op = waiting.pop()
        if op not in found:
            found.add(op)
            waiting += [tensor.op for tensor in op.inputs]
    return found


@both_versions
def test_under_the_default_free_nats_the_prior_predicts_what_an_action_leads_to(version):
    agent = played((ECHO, {"length": 12}), version, 600, SEQUENCE_LENGTH=6, EXPL_BEHAVIOR="random", **EAGER)
    actions, start = np.linspace(-0.8, 0.8, 50)[:, None], np.zeros((50, agent.memory_size))
    state = agent.filter(start, 0 * actions, np.zeros((50, 1, 1)), seed=0)
    predicted = agent.decode(agent.imagine(state, actions, seed=1))
    assert np.abs(predicted["observation"] - actions).mean() < 0.15
    assert np.abs(predicted["reward"] - actions[:, 0]).mean() < 0.15
    errors = agent.open_loop(0, clips=50).errors()
    assert errors["open_loop_error"] < errors["repeat_error"] / 10


def test_the_heads_losses_by_hand_with_errors_summed_over_dimensions_and_padding_left_out():
    scales = {"OBSERVATION_SCALE": 2, "REWARD_SCALE": 3, "DISCOUNT_SCALE": 5, "KL_SCALE": 0, "NORMALIZE_REWARDS": False}
    agent = played(
        (ECHO, {"size": 3, "length": 1, "ending": "terminated"}), "dreamer", 9, CLIP_REWARDS="tanh", **scales
    )
    constant_outputs(agent, {"model/decoder": 0, "model/reward": 0, "model/discount": np.log(3)})
    batch = agent.sample()
    assert (batch["weight"] > 0).tolist() == [[True, True, False]] * 8  # games shorter than a sequence
    actions = batch["action"][:, 1]
    batch["observation"][:, 2] = batch["reward"][:, 2] = 99
    outputs = differentiate(agent, batch)[1]
    expected = [
        0.25 * np.square(actions).sum(axis=1).mean(),
        0.25 * np.square(np.tanh(actions.sum(axis=1))).mean(),
        -np.log(0.75 * 0.25) / 2,
    ]
    assert [outputs[f"{head}_loss"] for head in ("observation", "reward", "discount")] == pytest.approx(
        expected, rel=1e-5
    )
    assert outputs["model_loss"] == pytest.approx(np.dot([2, 3, 5], expected), rel=1e-5)


def test_kl_is_summed_over_latents_and_averaged_before_it_is_floored():
    silent = {
        "OBSERVATION_SCALE": 0,
        "REWARD_SCALE": 0,
        "DISCOUNT_SCALE": 0,
        "KL_SCALE": 2,
        "KL_FREE": "linear(9,0,100)",
    }
    agent = played(ECHO, "dreamer", 10, **silent)
    std = np.log(np.expm1(0.9))
    constant_outputs(agent, {"model/prior": [0] * 4 + [std] * 4, "model/posterior": [1] * 4 + [std] * 4})
    batch = agent.sample()
    gradients, outputs = differentiate(agent, batch)
    assert (outputs["kl"], outputs["model_loss"]) == pytest.approx((4 * 0.5, 2 * 8.1))
    assert not with_gradient(gradients, "model/")
    agent.update(90)  # the schedule reads the live step
    gradients, outputs = differentiate(agent, batch)
    assert (outputs["kl_free"], outputs["model_loss"]) == pytest.approx((0.9, 2 * 2))
    assert with_gradient(gradients, "model/prior")
    set_networks(
        agent,
        lambda name, value: (
            np.sign(np.arange(value.size).reshape(value.shape) % 3 - 1)
            if name == "model/posterior/output/kernel"
            else None
        ),
    )
    mean = float(differentiate(agent, batch)[1]["kl"])
    agent.constants["KL_FREE"] = 0.99 * mean  # above some rows' own
    assert differentiate(agent, batch)[1]["model_loss"] == pytest.approx(2 * mean)


@pytest.mark.parametrize("balance, expected", [(1.0, (0, -4)), (0.8, (0.8, -3.2)), (0.5, (2, -2)), (None, (4, -4))])
def test_the_balance_is_the_share_that_trains_the_prior(balance, expected):
    def build(*_):
        posterior, prior = tf.constant(3.0), tf.constant(1.0)
        return tf.gradients(balanced_kl(lambda q, p: (q - p) ** 2, posterior, prior, 0.0, balance), [posterior, prior])

    assert evaluate(build) == pytest.approx(expected)


def test_only_the_chosen_heads_shape_the_latents_but_all_learn():
    agent = played(ECHO, "dreamer", 20, GRAD_HEADS=["observation"], OBSERVATION_SCALE=0, KL_SCALE=0)
    gradients, _ = differentiate(agent, agent.sample())
    assert {name.split("/")[1] for name, value in gradients.items() if name.startswith("model/") and value.any()} == {
        "reward",
        "discount",
    }


@pytest.mark.parametrize(
    "rate, expected",
    [("LR", {"model", "ensemble"}), ("LR_ACTOR", {"actor", "expl_actor"}), ("LR_CRITIC", {"critic", "expl_critic"})],
)
def test_each_optimizer_moves_only_its_own_weights(rate, expected):
    agent = played(
        ECHO, "dreamer-v2", 20, **{"LR": 0, "LR_ACTOR": 0, "LR_CRITIC": 0, rate: 0.1}, ACTOR_ENTROPY=0, **EXPLORING
    )
    before = networks(agent)
    agent.learn(agent.sample())
    assert moved(before, networks(agent)) == expected


def test_the_actors_gradient_passes_through_the_dynamics():
    agent = played(ECHO, "dreamer", 20, ACTOR_ENTROPY=0)
    batch = agent.sample()
    assert with_gradient(differentiate(agent, batch)[0], "actor/")
    set_networks(
        agent,
        lambda name, value: (
            value * (np.arange(len(value)) < 4)[:, None] if name == "model/input/dense0/kernel" else None
        ),
    )
    assert not with_gradient(differentiate(agent, batch)[0], "actor/")  # the model is deaf to the action


def test_imagination_sees_no_observation_after_its_start():
    agent = played(ECHO, "dreamer", 20)
    batch = {**agent.sample(), "start": np.zeros((8, 3), int)}
    before = differentiate(agent, batch)[1]
    batch["observation"][:, 1:] += 5
    after = differentiate(agent, batch)[1]
    assert after["actor_loss"] == before["actor_loss"] and after["model_loss"] != before["model_loss"]
    constant_outputs(agent, {"model/prior": 1})
    assert differentiate(agent, batch)[1]["actor_loss"] != before["actor_loss"]


@pytest.mark.parametrize(
    "trace, discounts, expected",
    [
        (0, [0.5, 0.5, 0.5], [1 + 4, 2 + 8, 4 + 16]),
        (1, [0.5, 0.5, 0.5], [1 + 1 + 1 + 4, 2 + 2 + 8, 4 + 16]),
        (0.5, [0.5, 0, 0.5], [1 + 0.5 * (4 + 1), 2, 4 + 16]),
    ],
)
def test_lambda_returns_and_a_terminal_that_cuts_both_terms(trace, discounts, expected):
    columns = [np.float32(each)[:, None] for each in ([1, 2, 4], discounts, [8, 16, 32])]
    assert evaluate(lambda *_: lambda_returns(*map(tf.constant, columns), trace)).ravel().tolist() == expected


def test_a_terminal_cuts_the_later_weights():
    weights = evaluate(lambda *_: step_weights(tf.constant([[0.5, 0.5], [0, 0.5], [0.5, 0.5]]), tf.constant([1.0, 0])))
    assert weights.T.tolist() == [[1, 0.5, 0], [0, 0, 0]]


@pytest.mark.parametrize("predicts", [True, False])
def test_gamma_is_applied_once_and_returns_bootstrap_from_the_slow_critic(predicts):
    agent = played(ECHO, "dreamer-v2", 5, GAMMA=0.5, DISCOUNT_LAMBDA=1, ACTOR_ENTROPY=0, PRED_DISCOUNT=predicts)
    going_on = {"model/discount": 30} if predicts else {}
    constant_outputs(agent, {"model/reward": 1, "critic": 2, "target/critic": 8, **going_on})
    outputs = differentiate(agent, {**agent.sample(), "start_weight": np.ones((8, 3))})[1]
    first, second = 1 + 0.5 + 0.25 * 8, 1 + 0.5 * 8
    assert outputs["actor_loss"] == pytest.approx(-(first + 0.5 * second) / 2)
    assert outputs["critic_loss"] == pytest.approx(0.5 * ((first - 2) ** 2 + 0.5 * (second - 2) ** 2) / 2)


def test_forward_kl_and_entropies_paid_as_rewards_by_hand():
    entropies = {"FUTURE_ENTROPY": True, "ACTOR_ENTROPY": 2, "ACTOR_STATE_ENTROPY": 3, "IMAG_GRADIENT": "dynamics"}
    settings = {"KL_FORWARD": True, "GAMMA": 0.5, "DISCOUNT_LAMBDA": 1, "PRED_DISCOUNT": False, **entropies}
    agent = played("CartPole-v1", "dreamer-v2", 5, DYN_STOCH=1, DYN_DISCRETE=2, **settings)
    constant_outputs(agent, {"actor": 0, "model/reward": 0, "model/prior": 0, "model/posterior": np.log([1, 3])})
    outputs = differentiate(agent, {**agent.sample(), "start_weight": np.ones((8, 3))})[1]
    assert outputs["kl"] == pytest.approx(0.5 * np.log(0.5 / 0.25) + 0.5 * np.log(0.5 / 0.75))
    assert outputs["actor_loss"] == pytest.approx(-(2 + 3) * np.log(2) * (1.5 + 0.5 * 1) / 2)


def test_the_explorers_reward_by_hand_from_an_ensemble_that_is_not_told_the_action():
    ensemble = {"DISAG_TARGET": "deter", "DISAG_OFFSET": 2, "DISAG_ACTION_COND": False, "DISAG_NORMALIZE": False}
    agent = played(ECHO, "dreamer", 5, EXPL_INTR_SCALE=2, EXPL_EXTR_SCALE=3, **ensemble, **EXPLORING)
    state = np.ones((2, agent.memory_size))
    assert np.ptp(agent.disagreement(state, [[-1], [1]])) == 0
    constant_outputs(agent, {"model/reward": 5, **{f"ensemble/member{number}": number for number in range(3)}})
    reward = differentiate(agent, agent.sample())[1]["expl_imagined_reward_mean"]
    assert reward == pytest.approx(2 * np.std([0, 1, 2]) + 3 * 5, rel=1e-5)


def test_reinforce_stops_the_gradient_at_the_action_and_at_the_advantage():
    agent = played(
        ECHO,
        "dreamer",
        5,
        IMAG_GRADIENT="reinforce",
        IMAG_HORIZON=1,
        ACTOR_ENTROPY=0,
        BATCH_SIZE=2000,
        IMAG_STARTS=None,
    )
    constant_outputs(agent, {"model/reward": 3, "actor": [0, -1]})
    gradient = differentiate(agent, agent.sample())[0]["actor/output/bias"]
    assert np.abs(gradient).max() < 0.3  # the score has mean 0; through the action it would be the entropy's gradient
    constant_outputs(agent, {"model/reward": 3 * (1 - 0.99), "critic": 3, "model/discount": 30})
    assert np.abs(differentiate(agent, agent.sample())[0]["actor/output/bias"]).max() < 1e-6


@pytest.mark.parametrize("gradient", ["reinforce", "dynamics", "both"])
def test_a_two_armed_bandit_is_learned_by_each_gradient(gradient):
    agent = played(
        TOY + "Cue_discrete-v0", "dreamer-v2", 450, IMAG_GRADIENT=gradient, LR_ACTOR=0.01, KL_FREE=1, **EAGER
    )
    cues = np.eye(2, dtype=np.float32)[:, None]
    assert agent.act(
        cues, np.ones(2, bool), agent.initial_carry(2), 0, np.random.default_rng(0), False
    ).actions.tolist() == [0, 1]


def test_the_slow_critic_starts_as_a_copy_and_moves_only_by_its_refreshes():
    agent = played(ECHO, "dreamer-v2", 20, SLOW_TARGET_UPDATE=3, SLOW_TARGET_FRACTION=0.25, LR_CRITIC=0.1)
    name = "critic/dense0/kernel"
    first = networks(agent)[name]
    for _ in range(3):
        assert (networks(agent)[f"target/{name}"] == first).all()
        agent.learn(agent.sample())
    now = networks(agent)
    assert (now[name] != first).any() and now[f"target/{name}"] == pytest.approx(
        0.25 * now[name] + 0.75 * first, abs=1e-6
    )


def test_state_and_previous_action_are_forgotten_at_a_games_start_and_every_reset_every():
    agent, seen = played(ECHO, "dreamer", 0, RESET_EVERY=3), np.ones((1, 1, 1))
    carry, states = agent.initial_carry(1), []
    for first in (True, False, True, False, False, False):
        carry = agent.act(seen, np.array([first]), carry, 0, np.random.default_rng(0), training=False).carry
        states.append(carry["state"].tobytes())
    assert [states.index(state) for state in states] == [0, 1, 0, 1, 4, 0]


@pytest.mark.parametrize(
    ("is_limited", "expected"), [(True, [0, 0, 0, 0, 0, 0, 3, 3, 3, 6, 6, 6, 9]), (False, [0] * 13)]
)
def test_the_acting_state_has_seen_half_a_training_sequence_to_a_whole_one(is_limited, expected):
    agent = played(ECHO, "dreamer", 0, SEQUENCE_LENGTH=6, LIMIT_CONTEXT=is_limited)
    constant_outputs(agent, {"actor": [0.5, 0]})  # so that the past reaches a state through observations alone

    def states(changed):
        carry, found = agent.initial_carry(1), []
        for time in range(len(expected)):
            seen, first = np.full((1, 1, 1), time == changed, np.float32), np.array([time == 0])
            carry = agent.act(seen, first, carry, 0, np.random.default_rng(0), training=False).carry
            found.append(carry["state"][0])
        return np.array(found)

    depends = np.array([(states(changed) != states(None)).any(axis=1) for changed in range(len(expected))])
    assert depends.argmax(axis=0).tolist() == expected  # the oldest observation that each state depends on


def test_a_state_holds_the_model_the_optimizers_and_the_counters():
    original, restored = (played(ECHO, "dreamer-v2", steps, LEARNING_START_STEP=10) for steps in (45, 0))
    restored.set_state(original.get_state())
    for agent in (original, restored):
        agent.update(70)
    assert original.version == 3 + 6 and plain(restored.get_state()) == plain(original.get_state())


def test_with_more_environments_than_the_interval_all_updates_are_made():
    assert played(ECHO, "dreamer", 60, envs=12, LEARNING_START_STEP=24, UPDATE_INTERVAL=3, PRETRAIN=5).version == 5 + 12


def test_members_differ_from_the_start_and_their_loss_never_reaches_the_model():
    explorer, greedy = (played(ECHO, "dreamer", 20, **settings) for settings in (EXPLORING, {}))
    batch, weights = explorer.sample(), networks(explorer)
    assert (weights["ensemble/member0/dense0/kernel"] != weights["ensemble/member1/dense0/kernel"]).all()
    with_ensemble, without = differentiate(explorer, batch)[0], differentiate(greedy, batch)[0]
    assert all(with_ensemble[name] == pytest.approx(without[name], abs=1e-6) for name in without if "model/" in name)


def test_the_ensemble_learns_from_the_action_that_causes_a_step_and_disagrees_on_the_unvisited():
    agent = played(ECHO, "dreamer", 200, DISAG_TARGET="embed", **EXPLORING, **{**EAGER, "LEARNING_START_STEP": 10**6})
    agent.constants["LR_ACTOR"] = 0
    state = agent.filter(np.zeros((1, agent.memory_size)), [[0]], np.zeros((1, 1, 1)), seed=0)
    before = agent.disagreement(state, [[0.5]])
    for _ in range(400):
        agent.learn(agent.sample())
    batch = agent.sample()
    shifted = {**batch, "action": np.roll(batch["action"], 1, axis=1)}
    assert differentiate(agent, batch)[1]["ensemble_loss"] < differentiate(agent, shifted)[1]["ensemble_loss"] / 10
    state = agent.filter(np.zeros((1, agent.memory_size)), [[0]], np.zeros((1, 1, 1)), seed=0)
    assert agent.disagreement(state, [[0.5]]) < min(before, agent.disagreement(state, [[6]])) / 3


@pytest.mark.parametrize("log", [False, True])
def test_zero_disagreement_is_finite_and_only_the_default_bonus_is_never_negative(log):
    agent = played(ECHO, "dreamer", 20, **EXPLORING, **({"DISAG_LOG": True, "DISAG_NORMALIZE": False} if log else {}))
    constant_outputs(agent, {f"ensemble/member{number}": 1 for number in range(3)})
    gradients, outputs = differentiate(agent, agent.sample())
    assert all(np.isfinite(value).all() for value in gradients.values())
    assert outputs["expl_imagined_reward_mean"] == pytest.approx(0.1 * (np.log(1e-4) if log else 1), rel=1e-2)


def test_the_explorer_acts_in_training_until_its_step_and_never_in_evaluation():
    agent = played(ECHO, "dreamer", 0, LEARNING_START_STEP=0, EXPL_UNTIL=100, **EXPLORING)
    constant_outputs(agent, {"actor": [9, -30], "expl_actor": [-9, -30]})
    actions = [
        agent.act(
            np.ones((1, 1, 1)), np.ones(1, bool), agent.initial_carry(1), step, np.random.default_rng(0), training
        ).actions.item()
        for step, training in ((99, True), (100, True), (99, False))
    ]
    assert actions == pytest.approx([-1, 1, 1], abs=0.01)


@pytest.mark.parametrize("env", [ECHO, "nec/Dot-v0"])
def test_mixed_precision_tracks_float32_and_skips_a_gradient_that_is_not_finite(env):
    full, half = (played(env, "dreamer", 20, PRECISION=bits, IMAGE_SIZE=16, LR=3e-3) for bits in (32, 16))
    assert {op.outputs[0].dtype for op in objective_inputs(half, "model") if op.type in ("MatMul", "Conv2D")} == {
        tf.float16
    }
    losses = []
    for _ in range(40):
        for agent in (full, half):
            agent.learn(agent.sample())
        losses.append([agent.averages.take()["model_loss"] for agent in (full, half)])
    assert np.array(losses)[:, 1] == pytest.approx(np.array(losses)[:, 0], rel=0.02)
    assert losses[-1][0] < 0.7 * losses[0][0]

    before, batch = half.get_state(), half.sample()
    half.learn({**batch, "reward": 1e9 + batch["reward"]})
    after = half.get_state()
    assert all(plain(after[part]) == plain(before[part]) for part in ("weights", "optimizer", "version"))
    assert after["loss_scale"][0] == before["loss_scale"][0] / 2 and half.take_metrics()["skipped_updates"] == 1


def test_xla_gives_the_same_losses():
    plain_agent, compiled = (
        played(ECHO, "dreamer", 20, JIT=jit, SEQUENCE_LENGTH=2, IMAG_HORIZON=1) for jit in (False, True)
    )
    batch = plain_agent.sample()
    for agent in (plain_agent, compiled):  # XLA draws other noise, so the latents must not matter
        constant_outputs(agent, {"model/decoder": 0.5, "model/prior": 0, "model/posterior": 1})
    usual, fast = (differentiate(agent, batch)[1] for agent in (plain_agent, compiled))
    assert [fast[name] for name in ("observation_loss", "kl")] == pytest.approx(
        [usual[name] for name in ("observation_loss", "kl")]
    )
    assert any("_XlaCompile" in op.node_def.attr for op in objective_inputs(compiled, "model"))


def test_open_loop_errors_start_after_the_context():
    truth = np.arange(CONTEXT + 3.0).reshape(1, -1, 1)
    assert OpenLoop(truth, truth + 1, truth[..., 0] < CONTEXT + 2).errors() == {
        "open_loop_error": 1,
        "repeat_error": 2.5,
    }


@pytest.mark.parametrize("env, ending", [("Pendulum-v1", "png"), ("nec/Dot-v0", "mp4")])
def test_a_run_counts_agent_steps_and_shows_its_losses_and_predictions(env, ending):
    constants = tiny("dreamer-v2", LEARNING_START_STEP=50, EVAL_EPISODES=1, ACTION_REPEAT=2, IMAGE_SIZE=16)
    assert train("--agent", "dreamer-v2", "--env", env, "--steps", 100, "--outdir", "run", **constants) == 0
    assert lines("results/run/train.json")[0]["step"] == (100 if ending == "png" else 25)
    tags = EventAccumulator("logs/run").Reload().Tags()
    assert {
        "kl",
        "kl_balance",
        "prior_entropy",
        "posterior_entropy",
        "actor_entropy",
        "critic_loss",
        "open_loop_error",
    } <= set(tags["scalars"])
    assert tags["images"] == ["open_loop"] and Path(f"results/run/open_loop/100.{ending}").exists()
    if ending == "mp4":
        assert imageio_ffmpeg.count_frames_and_secs("results/run/open_loop/100.mp4")[0] == 26
