from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nec
from nec import EnvWrapper, Trainer
from nec.core.experience import Transition, fingerprint
from nec.core.options import Options
from nec.episodic.additions.held_actions import HeldActions
from nec.episodic.additions.novelty import Novelty
from nec.episodic.additions.refresh import Refresh
from nec.episodic.additions.renewal import Renewal
from nec.episodic.memory.dnd import Entries
from nec.episodic.policy import Choice, Odds
from tests.helpers import make_agent, plain
from tests.toy_envs import Counter, Cue

RANDOM = {"EXPLORATION_TYPE": "constant", "EXPLORATION_EPSILON": 1, "EXPLORATION_HOLD": 1}
SMALL_IMAGES = {"CONVS": [(4, 4, 2), (4, 3, 2)], "FCS": [8], "DND_KEY_SIZE": 8}


def trained(env, steps, **constants):
    agent = make_agent(env, **{**RANDOM, "N_STEP": 3, "DND_P": 5, **constants})
    Trainer(env, agent, steps).start()
    return agent


def addition(agent, kind):
    return next(each for each in agent.additions if isinstance(each, kind))


def graph_outputs(network, inputs):
    """Keys and values for inputs that are already prepared."""
    return network._plain(inputs)[:2]


def bonuses_for(agent, square_distances, visits):
    renewal = Renewal(None, None, visits, None, None, square_distances, None, np.zeros(len(visits)))
    addition(agent, Novelty).amend_renewal(renewal)
    return renewal.bonuses.tolist()


def stored_value(agent, action, observation):
    memory = agent.memories[action]
    return memory.values.read(np.array([memory.ledger.row_of[fingerprint(observation)]]))[0]


@pytest.mark.parametrize("preset", [None, "paper"])
@pytest.mark.parametrize("env_id, sizes", [("CartPole-v1", {}), ("Pong", SMALL_IMAGES)])
def test_training_moves_every_trainable_variable(preset, env_id, sizes):
    env = EnvWrapper(env_id, window=2, image_size=28)
    constants = {"preset": preset, "LEARNING_START_STEP": 200, "LR": 1e-2, **sizes}
    before, agent = make_agent(env, **constants).get_weights()["encoder"], trained(env, 520, **constants)
    after = agent.get_weights()["encoder"]
    names = [weight.op.name for weight in agent.network.encoder.trained]
    assert len(names) >= 4
    assert [name for name in names if np.abs(after[name] - before[name]).max() < 1e-7] == []


def test_the_paper_preset_moves_stored_keys_and_values():
    env, constants = EnvWrapper("CartPole-v1"), {"preset": "paper", "LR": 0, "DND_LR": 0.01}
    still, moved = (trained(env, 300, LEARNING_START_STEP=start, **constants) for start in (1000, 250))
    for first, second in zip(still.memories, moved.memories):
        rows = np.arange(50)
        assert (first.keys.read(rows) != second.keys.read(rows)).any()
        assert (first.values.read(rows) != second.values.read(rows)).any()


@pytest.mark.parametrize("kernel", ["inverse", "relative"])
def test_gradients_match_finite_differences(kernel):
    # With every entry a neighbour and no hidden layer, the loss is smooth.
    constants = {
        "preset": "paper",
        "DND_KERNEL": kernel,
        "DND_KEY_SIZE": 2,
        "FCS": [],
        "DND_DELTA": 0.5,
        "EPSILON": 1e6,
    }
    agent = make_agent(EnvWrapper(Counter()), DND_LR=1e6, **constants)  # so that a row's step is minus its gradient
    network, rng, rows = agent.network, np.random.default_rng(0), np.arange(4)
    for memory in agent.memories:
        memory.write(Entries(rows, rng.normal(size=(4, 2)), rng.normal(size=4), rows, rows))
    batch = {"inputs": rng.normal(size=(5, 1, 2)), "counts": [2, 3], "returns": rng.normal(size=5)}
    update = network.compute_update(batch)
    q = graph_outputs(network, batch["inputs"])[1][np.arange(5), [0, 0, 1, 1, 1]]
    assert update.loss == pytest.approx(np.mean((q - batch["returns"]) ** 2), rel=1e-5)

    def slopes(array, write):
        result = np.zeros(array.shape)
        for index in np.ndindex(array.shape):
            for sign in (1, -1):
                nudged = array.copy()
                nudged[index] += sign * 0.01
                write(nudged)
                result[index] += sign * network.compute_update(batch).loss / 0.02
        write(array)
        return result

    weights = network.encoder.weights.get()
    for (name, weight), gradient in zip(weights.items(), update.gradients):
        measured = slopes(weight, lambda new, name=name: network.encoder.weights.set({**weights, name: new}))
        assert_allclose(gradient, measured, atol=1e-3)
        assert np.abs(measured).max() > 0.01
    for memory, step in zip(agent.memories, update.row_steps):
        order = np.argsort(step.rows)[:4]
        for table, change in ((memory.keys, step.key_change), (memory.values, step.value_change)):
            measured = slopes(table.read(rows), lambda new, table=table: table.write(rows, new))
            assert_allclose(-change[order], measured, atol=1e-3)
            assert np.abs(measured).max() > 0.005


def one_step(agent, start, action, reward, end, first=False, terminal=False, last=False, life_lost=False):
    observation, following = (np.array([[[0.0, t]]]) for t in (start, end))
    columns = [np.array([value]) for value in (first, action, reward, terminal, last, life_lost)]
    extras = agent.estimate(observation)._asdict()
    agent.observe(Transition(observation, *columns[:3], following, *columns[3:], extras), 0)


@pytest.fixture
def knows_values():
    """An agent for which action 0 is worth 8 everywhere, and action 1 is worth 2."""
    agent = make_agent(
        EnvWrapper(Counter()), N_STEP=1, GAMMA=0.5, DND_P=1, REFRESH_RATE=0, REFRESH_LAMBDA=0.25, SEEK_NOVELTY=False
    )
    for memory, value in zip(agent.memories, (8.0, 2.0)):
        one = np.array([1])
        memory.write(Entries(one, np.ones((1, agent.constants.DND_KEY_SIZE)), value * one, one, one))
    return agent


@pytest.mark.parametrize("terminal, expected", [(True, 10), (False, 10 + 0.5 * 8)])
def test_targets_bootstrap_from_the_best_action_and_through_time_limits_only(knows_values, terminal, expected):
    one_step(knows_values, 0, 1, 1.0, 1, first=True)
    one_step(knows_values, 1, 1, 10.0, 2, terminal=terminal, last=True)
    one_step(knows_values, 5, 1, 1000.0, 6, first=True)
    knows_values._writer.write()
    assert [stored_value(knows_values, 1, np.array([[0.0, t]])) for t in (0, 1)] == pytest.approx(
        [1 + 0.5 * 8, expected]
    )
    assert len(knows_values.memories[1]) == 3


@pytest.mark.parametrize("terminal, final_return", [(True, 4), (False, 4 + 0.5 * 100)])
def test_refreshing_rewrites_values_as_lambda_returns(knows_values, terminal, final_return):
    agent = knows_values
    one_step(agent, 0, 1, 1.0, 1, first=True)
    one_step(agent, 1, 1, 4.0, 2, terminal=terminal, last=True)
    agent._writer.write()
    agent.memories[0].values.write([0], [100])
    addition(agent, Refresh).refresh(np.arange(agent.replay.count))
    expected = [1 + 0.5 * (0.75 * 100 + 0.25 * final_return), final_return]
    assert [stored_value(agent, 1, np.array([[0.0, t]])) for t in (0, 1)] == pytest.approx(expected)
    assert agent.replay.returns[:2] == pytest.approx(expected)


def test_refreshing_joins_trajectories_and_averages_the_visits_to_a_state():
    agent = make_agent(EnvWrapper(Counter()), N_STEP=1, GAMMA=0.5, REFRESH_LAMBDA=0, SEEK_NOVELTY=False)
    one_step(agent, 0, 0, 0.0, 1, first=True)
    one_step(agent, 1, 0, 0.0, 2, terminal=True, last=True)
    for reward in (6.0, 10.0):  # only later games find what the other action pays in state 1
        one_step(agent, 1, 1, reward, 2, first=True, terminal=True, last=True)
    agent._writer.write()
    addition(agent, Refresh).refresh(np.arange(agent.replay.count))
    assert [stored_value(agent, t, np.array([[0.0, t]])) for t in (0, 1)] == pytest.approx([0.5 * 8, 8])


@pytest.mark.parametrize("own_value, expected", [(True, 0.5 * 8), (False, 0.5 * -100)])
def test_a_return_does_not_follow_a_bad_action_out_of_a_state_that_recurs(own_value, expected):
    settings = {"N_STEP": 1, "GAMMA": 0.5, "REFRESH_LAMBDA": 1, "SEEK_NOVELTY": False, "DND_OWN_VALUE": own_value}
    agent = make_agent(EnvWrapper(Counter()), **settings)
    one_step(agent, 0, 0, 0.0, 1, first=True)
    one_step(agent, 1, 0, -100.0, 2, terminal=True, last=True)
    one_step(agent, 1, 1, 8.0, 2, first=True, terminal=True, last=True)
    agent._writer.write()
    addition(agent, Refresh).refresh(np.arange(agent.replay.count))
    assert stored_value(agent, 0, np.array([[0.0, 0]])) == pytest.approx(expected)


@pytest.mark.parametrize(
    "seeks, training, expected", [(True, True, [1, 0]), (True, False, [0, 0]), (False, True, [0, 0])]
)
def test_a_state_that_recurs_tries_its_other_actions_in_training(knows_values, seeks, training, expected):
    agent, step = knows_values, 10**6  # epsilon has fallen
    addition(agent, Novelty)._is_on = seeks
    one_step(agent, 0, 0, 9.0, 1, first=True, terminal=True, last=True)
    agent._writer.write()
    known_and_new, rng = np.array([[[0.0, 0]], [[0.0, 1]]]), np.random.default_rng(0)
    decision = agent.act(known_and_new, np.ones(2, bool), agent.initial_carry(2), step, rng, training)
    assert decision.actions.tolist() == expected


@pytest.mark.parametrize(
    "settings, expected",
    [({}, 10), ({"REFRESH_RATE": 0}, 11), ({"REFRESH_LAMBDA": None}, 11), ({"DND_REVISIT": "blend"}, 11)],
)
def test_a_revisit_leaves_the_value_to_the_refresh_if_there_is_one(settings, expected):
    agent = make_agent(EnvWrapper(Counter()), **settings)
    for reward in (10.0, 20.0):
        one_step(agent, 0, 0, reward, 1, first=True, terminal=True, last=True)
    agent._writer.write()
    assert stored_value(agent, 0, np.array([[0.0, 0]])) == pytest.approx(expected)


def test_novelty_is_sought_only_until_rewards_have_differed():
    agent, square_distances = make_agent(EnvWrapper(Counter())), np.array([[1.0, 1.0], [9.0, 9.0]])
    bonuses = []
    for reward in [-2, -2, 1, 1, 1, 1, 1]:
        one_step(agent, 0, 0, reward, 1)
        bonuses.append(bonuses_for(agent, square_distances, np.zeros(2)))
    assert bonuses == [[-1, 1]] * 6 + [[0, 0]]


def test_a_state_that_recurs_is_less_novel_and_is_left_by_random_actions_until_rewards_differ():
    agent = make_agent(EnvWrapper(Counter()), EXPLORATION_TYPE="constant", EXPLORATION_EPSILON=0.001)
    known, new = np.zeros((1, 2)), np.ones((1, 2))
    zeros = np.zeros(9, int)
    agent.memories[1].write(Entries(np.full(9, fingerprint(known)), np.zeros((9, 16), np.float32), zeros, zeros, zeros))
    bonuses = bonuses_for(agent, np.ones((2, 2)), addition(agent, Refresh)._visits(np.array([[-1, 0], [-1, -1]])))
    assert bonuses == pytest.approx([-0.5e-3, 0.5e-3])

    def epsilons():
        odds = Odds([False, False], 0.001)
        addition(agent, Novelty).amend_odds(odds, agent.estimate(np.array([known, new])))
        return odds.epsilon

    assert epsilons().tolist() == [0.05, 0.001]
    for reward in [0, 1, 1, 1, 1, 1]:
        one_step(agent, 0, 0, reward, 1)
    assert epsilons() == 0.001


def test_refreshing_brings_keys_up_to_date_with_the_encoder():
    agent = trained(EnvWrapper("CartPole-v1"), 300, REFRESH_RATE=0, LEARNING_START_STEP=50)
    agent._learner.finish()
    memory, rows = agent.memories[0], np.arange(100)
    current = agent.estimate(agent.replay.observations(memory.ledger.sources[rows])).keys
    assert np.abs(memory.keys.read(rows) - current).max() > 0.1
    addition(agent, Refresh).refresh(np.arange(agent.replay.count))
    assert_allclose(memory.keys.read(rows), current, atol=1e-5)


def test_refreshing_goes_round_the_replay_at_its_rate():
    agent, chunks = make_agent(EnvWrapper(Counter()), REFRESH_RATE=2, REFRESH_CHUNK=32, UPDATE_INTERVAL=4), []
    addition(agent, Refresh).refresh = lambda ids: chunks.append((ids[0], ids[-1] + 1)) or 0
    Trainer(EnvWrapper(Counter()), agent, 112).start()
    assert chunks == [(0, 16), (0, 32), (16, 48), (0, 32), (48, 80), (16, 48), (0, 32)]


def test_a_state_that_recurs_is_looked_up_once_and_the_refresh_comes_sooner():
    agent, looked_up = make_agent(EnvWrapper(Counter()), N_STEP=1), []
    for t in (5, 2, 5, 5, 2, 7):
        one_step(agent, t, 0, float(t), 0, first=True, terminal=True, last=True)
    agent._writer.write()
    neighbours, refresh = agent.network.neighbours, addition(agent, Refresh)
    agent.network.neighbours = lambda keys: looked_up.append(len(keys)) or neighbours(keys)
    assert (refresh.refresh(np.arange(6)), looked_up) == (0.75 * 3, [3])
    assert agent.replay.values[:6].tolist() == [5, 2, 5, 5, 2, 7]


def test_a_lost_life_costs_a_multiple_of_the_typical_reward():
    agent = make_agent(EnvWrapper(Counter()), LIFE_PENALTY=2, GAMMA=0)
    for t, reward in enumerate([10, 0, -30, 0]):
        one_step(agent, t, 0, reward, t + 1, first=t == 0, terminal=t == 3, life_lost=t == 3)
    agent._writer.write()
    assert agent.replay.returns[:4].tolist() == [10, 0, -30, -2 * 20]


@pytest.mark.parametrize("own_value, expected", [(True, 10), (False, 20)])
def test_a_known_state_answers_with_its_own_value_however_its_key_has_drifted(own_value, expected):
    agent, rows = make_agent(EnvWrapper(Counter()), "mfec", DND_P=2, DND_OWN_VALUE=own_value), np.arange(3)
    observation, keys = np.ones((1, 1, 2)), np.ones((3, 64)) * [[9], [0], [1]]
    agent.memories[0].write(
        Entries(np.array([fingerprint(observation[0]), 1, 2]), keys, np.array([10, 5, 35]), rows, rows)
    )
    assert agent.estimate(observation).q.tolist() == [[expected, 0]]


def test_smooth_keys_are_the_low_frequencies_of_the_picture_and_of_its_motion():
    env = EnvWrapper(Cue("planes"), window=4)
    frames = np.ones((1, 4, 42, 42, 1)) * np.array([9, 1, 9, 3])[:, None, None, None]
    (key,) = graph_outputs(make_agent(env, preset="screen", DND_KEY_SIZE=8).network, frames)[0]
    assert_allclose(key, [3 * 42, 0, 0, 0, 0, (3 - 1) * 42, 0, 0], atol=1e-3)


def test_the_learned_part_of_a_key_cannot_pass_its_limit():
    limited = {"KEY_PROJECTION": "orthogonal", "KEY_NETWORK_LIMIT": 0.5}
    network, inputs = make_agent(EnvWrapper(Counter()), **limited).network, [[[2.0, 2.0]]]
    fixed, weights = graph_outputs(network, inputs)[0], network.encoder.weights.get()
    network.encoder.weights.set({**weights, "encoder/key/bias": weights["encoder/key/bias"] + 1e4})
    assert np.linalg.norm(graph_outputs(network, inputs)[0] - fixed) == pytest.approx(0.5 * np.sqrt(1 + 8), rel=1e-4)


def test_a_step_left_out_cannot_answer_for_itself():
    agent, rows = make_agent(EnvWrapper(Counter()), LEAVE_ONE_OUT=True, DND_P=2), np.arange(2)
    inputs = np.array([[[0.0, 0.0]], [[1.0, 1.0]]])
    agent.memories[0].write(Entries(rows, graph_outputs(agent.network, inputs)[0], np.array([3.0, 5.0]), rows, rows))
    batch = {"inputs": inputs[:1], "counts": [1, 0], "returns": [3.0], "reward_scale": 1}
    losses = [agent.network.compute_update({**batch, "left_out": [row]}).loss for row in (-1, 0)]
    assert losses == pytest.approx([0, (5 - 3) ** 2], abs=0.02)


@pytest.mark.parametrize("change", [{"KEY_PROJECTION": "orthogonal"}, {"KEY_NETWORK": False}])
def test_keys_start_as_a_projection_that_keeps_distances(change):
    inputs = np.random.default_rng(0).normal(size=(2, 1, 2))
    keys = graph_outputs(make_agent(EnvWrapper(Counter()), **change).network, inputs)[0]
    assert np.linalg.norm(keys[0] - keys[1]) == pytest.approx(np.linalg.norm(inputs[0] - inputs[1]), rel=1e-5)


def hold_random_actions(actions, is_random, first, carry, limit, rng):
    choice = Choice(actions, is_random, first, dict(carry))
    HeldActions(limit, None, Options(2)).amend_choice(choice, rng)
    return choice.actions, choice.carry


def test_nothing_is_held_once_enough_games_have_ended_and_a_time_limit_is_no_ending():
    held, yes = HeldActions(50, 3, Options(2)), np.ones(100, bool)

    def longest_after(terminal):
        held.amend_transition(SimpleNamespace(terminal=np.array(terminal), last=np.ones(len(terminal), bool)))
        resumed, choice = HeldActions(50, 3, Options(2)), Choice(0 * yes, yes, yes, held.initial_carry(100))
        resumed.set_state(held.get_state())
        resumed.amend_choice(choice, np.random.default_rng(0))
        return choice.carry["hold"].max()

    assert longest_after([True, True, False, False]) > 10
    assert longest_after([True]) == 0


def test_random_actions_are_held_for_a_heavy_tailed_time_but_not_across_games():
    rng, count = np.random.default_rng(0), 20_000
    no, carry = np.zeros(count, bool), {"action": np.zeros(count, int), "hold": np.zeros(count, int)}
    _, carry = hold_random_actions(np.ones(count, int), ~no, no, carry, 3, rng)
    assert not hold_random_actions(np.zeros(count, int), no, ~no, carry, 3, rng)[0].any()
    still_held = []
    for _ in range(3):
        actions, carry = hold_random_actions(np.zeros(count, int), no, no, carry, 3, rng)
        still_held.append(actions.mean())
    assert still_held == pytest.approx([1 - np.log(2) / np.log(4), 1 - np.log(3) / np.log(4), 0], abs=0.01)


def test_acting_in_training_keeps_entries_from_eviction():
    agent = trained(EnvWrapper("CartPole-v1"), 600, DND_CAPACITY=100, LEARNING_START_STEP=10**6)
    for memory in agent.memories:
        assert len(memory) == 100
        assert memory.ledger.steps.min() < 300 < np.median(memory.ledger.steps)  # a queue would hold only the newest


def test_mfec_keeps_the_best_whole_episode_return_under_fixed_keys():
    env = EnvWrapper(Counter(length=4))
    before = plain(make_agent(env, "mfec").get_weights()["encoder"])
    agent = make_agent(env, "mfec")
    Trainer(env, agent, 200).start()
    values = np.concatenate([memory.values.read(np.arange(len(memory))) for memory in agent.memories])
    assert set(values) == {1 + 2 + 3 + 4, 2 + 3 + 4, 3 + 4, 4}
    assert plain(agent.get_weights()["encoder"]) == before


def test_many_environments_act_in_one_graph_call_and_update_as_often_as_one():
    counts = []
    for envs in (1, 8):
        agent = make_agent(EnvWrapper(Counter()), LEARNING_START_STEP=200, UPDATE_INTERVAL=2, REFRESH_RATE=0)
        calls = {"estimate": 0, "apply_update": 0}
        for name in calls:

            def counted(*arguments, name=name, calls=calls, original=getattr(agent.network, name)):  # noqa: B008
                calls[name] += 1
                return original(*arguments)

            setattr(agent.network, name, counted)
        Trainer([EnvWrapper(Counter()) for _ in range(envs)], agent, 400).start()
        agent._learner.finish()
        counts.append(calls)
    assert counts == [{"estimate": 400, "apply_update": 101}, {"estimate": 50, "apply_update": 101}]


def test_a_loss_that_is_not_finite_stops_before_it_is_applied():
    env = EnvWrapper(Cue())
    agent = trained(env, 100, LEARNING_START_STEP=50)
    agent.replay.returns[:] = 3e38
    with pytest.raises(nec.RunError, match="loss"):
        for step in range(104, 200, 4):
            agent.update(step)
    assert all(np.isfinite(weight).all() for weight in agent.get_weights()["encoder"].values())
