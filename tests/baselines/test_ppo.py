import numpy as np
import pytest
from scipy import stats

import nec
from nec.baselines.ppo.rollout import RewardScale, advantages
from tests.helpers import TOY, constant_outputs, differentiate, networks, plain, played, set_networks, tiny

ECHO = TOY + "Echo-v0"


def fresh_batch(agent):
    return agent.sequences(agent.rollout.take())


@pytest.mark.parametrize("env", ["CartPole-v1", ECHO, "nec/Dot-v0"])
@pytest.mark.parametrize("recurrent", [False, True])
def test_the_ratio_is_one_on_a_fresh_rollout(env, recurrent):
    settings = {"RECURRENT_POLICY": recurrent, "SEQUENCE_LENGTH": 5, "NORMALIZE_OBSERVATIONS": True, "RESIDUAL": True}
    agent = played(env, "ppo", 3 * 41, envs=3, ROLLOUT_STEPS=66, LR=0.02, CLIP_PARAM=1e-4, RECURRENT_SIZE=8, **settings)
    assert agent.version > 0
    batch = fresh_batch(agent)
    assert differentiate(agent, batch)[1]["clip_fraction"] == 0
    agent.learn(batch)
    assert differentiate(agent, batch)[1]["clip_fraction"] > 0.9


def test_the_log_probability_is_the_unclipped_actions_summed_over_dimensions():
    agent = played((ECHO, {"size": 3}), "ppo", 40)
    rows = agent.rollout.take()
    assert np.abs(rows["action"]).max() > 1.5
    assert (rows["next_observation"][:, 0] == rows["action"].clip(-1, 1)).all()
    assert rows["log_prob"] == pytest.approx(stats.norm.logpdf(rows["action"]).sum(axis=1), abs=0.2)


def test_advantages_by_hand():
    ones, nothing = np.ones(3), np.zeros(3, bool)
    middle, following = np.array([False, True, False]), np.array([4.0, 8, 2])
    assert advantages(ones, ones, following, nothing, nothing, 0.5, 0.5).tolist() == [3.0625, 4.25, 1]
    assert advantages(ones, ones, following, nothing, middle, 0.5, 0.5).tolist() == [3, 4, 1]
    assert advantages(ones, ones, following, middle, nothing, 0.5, 0.5).tolist() == [2, 0, 1]
    with pytest.raises(AssertionError):
        advantages(ones, ones[:, None], following, nothing, nothing, 0.5, 0.5)


def value_of_observation(agent):
    set_networks(agent, lambda name, _: 1 if name == "critic/output/kernel" else None)


@pytest.mark.parametrize("ending, bootstraps", [("truncated", True), ("terminated", False)])
def test_a_time_limit_bootstraps_from_the_final_observation_and_cuts_the_trace(ending, bootstraps):
    agent = played(
        (ECHO, {"length": 2, "ending": ending}), "ppo", 5, FCS=[], NORMALIZE_REWARDS=False, GAMMA=0.5, GAE_LAMBDA=1
    )
    value_of_observation(agent)
    batch = fresh_batch(agent)
    a = batch["action"].ravel().clip(-1, 1)
    final = 1 + 0.5 * bootstraps
    assert batch["return"].ravel() == pytest.approx(
        [a[0] + 0.5 * final * a[1], final * a[1], a[2] + 0.5 * final * a[3], final * a[3], 1.5 * a[4]], abs=1e-5
    )
    assert (batch["advantage"].mean(), batch["advantage"].std()) == pytest.approx((0, 1), abs=1e-3)


@pytest.mark.parametrize("clips, expected", [(False, 0.5 * 9**2), (True, 0.5 * 9.8**2)])
def test_the_losses_by_hand(clips, expected):
    agent = played("CartPole-v1", "ppo", 4, USE_CLIPPED_VALUE_LOSS=clips, ENTROPY_COEF=0.1, VALUE_LOSS_COEF=0.5)
    batch = fresh_batch(agent)
    constant_outputs(agent, {"actor": 0, "critic": 1})
    ratios, gains = np.array([[2], [2], [0.5], [0.5]]), np.array([[1], [-1], [1], [-1]])
    batch.update({"log_prob": np.log(0.5 / ratios), "advantage": gains, "value": 0 * gains, "return": 10 + 0 * gains})
    gradients, outputs = differentiate(agent, batch)
    assert outputs["policy_loss"] == pytest.approx(-(1.2 - 2 + 0.5 - 0.8) / 4)
    assert outputs["total_loss"] == pytest.approx(outputs["policy_loss"] + 0.5 * expected - 0.1 * np.log(2))
    assert gradients["critic/output/bias"].any() != clips  # a clipped value stops moving


@pytest.mark.parametrize("on_images", [False, True])
def test_by_default_large_rewards_neither_meet_value_clipping_nor_drown_the_policy(on_images):
    env = "nec/Dot-v0" if on_images else ECHO
    shares = []
    for scale in (1, 1000):
        agent = played(env, "ppo", 60)
        rows = agent.rollout.take()
        gradients, _ = differentiate(agent, agent.sequences({**rows, "reward": scale * rows["reward"]}))
        shares.append(
            np.linalg.norm(gradients["actor/output/kernel"]) / np.linalg.norm(np.concatenate(list(gradients.values())))
        )
    assert not agent.constants.USE_CLIPPED_VALUE_LOSS
    assert shares[1] == pytest.approx(shares[0], rel=1e-3)


def test_rewards_are_divided_by_the_deviation_of_each_environments_own_return():
    scaled = RewardScale(0.5)(np.array([2.0, 2, 4, 4]), np.array([0, 1, 0, 1]), np.array([True, True, False, True]))
    assert scaled == pytest.approx(np.array([2, 2, 4, 4]) / np.std([2, 2, 5, 4]))


def test_normalizers_travel_with_the_weights_and_evaluation_leaves_them_alone():
    agent = played("CartPole-v1", "ppo", 150, NORMALIZE_OBSERVATIONS=True, ROLLOUT_STEPS=70)
    before = plain(agent.get_state())
    nec.Evaluator(nec.EnvWrapper("CartPole-v1"), 2).start(agent)
    assert plain(agent.get_state()) == before
    copy = nec.make_agent(agent.spec, nec.default_constants(agent.spec, "ppo", **tiny("ppo")), seed=1)
    copy.set_weights(agent.get_weights())
    observation = np.full((1, 1, 4), 0.1)
    assert (copy.standardized(observation) == agent.standardized(observation)).all()
    assert copy.standardized(observation).all() and copy.get_weights()["returns"][0] == 140


def test_the_rate_follows_its_schedule_and_weight_decay_takes_its_share_of_kernels():
    agent = played(ECHO, "ppo", 30, LR_SCHEDULE="linear(1,0,40)", LR=1e-9, WEIGHT_DECAY=0.25)
    before, batch = networks(agent), fresh_batch(agent)
    agent.learn(batch)
    after = networks(agent)
    assert after["actor/dense0/kernel"] == pytest.approx(0.75 * before["actor/dense0/kernel"], abs=1e-6)
    assert abs(after["critic/output/bias"][0]) == pytest.approx(0.25e-9, rel=0.01)
