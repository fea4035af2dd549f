import collections

import numpy as np
import pytest

from nec import RunError
from tests.helpers import TOY, constant_outputs, differentiate, plain
from tests.parallel.inline import with_collectors

COUNTER = TOY + "Endless-v0"


def run_to(trainer, step):
    while trainer.counters.step < step:
        trainer.step()
    return trainer


def rollouts_of(agent):
    """Each rollout that PPO learns from, as its rows and as its batch."""
    seen, sequences = [], agent.sequences
    agent.sequences = lambda rows: seen.append((rows, sequences(rows))) or seen[-1][1]
    return seen


def assert_each_step_came_once(seen):
    times = collections.defaultdict(list)
    for rows, _ in seen:
        for env, (game, time) in zip(rows["env"], rows["next_observation"][:, 0]):
            times[env, game].append(time)
    assert len({game for _, game in times}) == len(times) > 1  # each environment has its own seed
    assert all(each == list(range(1, len(each) + 1)) for each in times.values())


def test_synchronous_rollouts_are_joined_and_start_from_a_ratio_of_one():
    trainer, _ = with_collectors(COUNTER, "ppo", 3, [{}, {"slowness": 9}], ROLLOUT_STEPS=60, LR=0.01, CLIP_PARAM=1e-4)
    agent, seen, clipped = trainer.agent, rollouts_of(trainer.agent), []
    learn = agent.learn
    agent.learn = lambda batch: (clipped.append(differentiate(agent, batch)[1]["clip_fraction"]), learn(batch))
    assert run_to(trainer, 180).counters.step == 180
    assert [np.bincount(rows["env"]).tolist() for rows, _ in seen] == [[20, 20, 20]] * 3
    assert_each_step_came_once(seen)
    assert clipped[::2] == [0, 0, 0] and min(clipped[1::2]) > 0.5
    assert trainer._collector.take_metrics() == {"policy_lag": 0, "rollout_share": 1}
    assert np.abs(seen[-1][0]["inputs"]).max() < 10 < seen[-1][0]["next_observation"].min()  # workers standardize


@pytest.mark.parametrize("workers, samples, lengths", [(0.5, 0.25, [32, 8]), (0.5, 0.0, [32, 4]), (1, 0.25, [32, 32])])
def test_a_slow_collector_is_cut_off_and_gae_bootstraps_at_its_end(workers, samples, lengths):
    settings = {"FRACTION_WORKERS": workers, "FRACTION_SAMPLES": samples, "NORMALIZE_REWARDS": False, "GAMMA": 0.5}
    trainer, _ = with_collectors(COUNTER, "ppo", 2, [{}, {"slowness": 10}], ROLLOUT_STEPS=64, LR=0, **settings)
    constant_outputs(trainer.agent, {"critic": 100})
    seen = rollouts_of(trainer.agent)
    assert run_to(trainer, 2 * sum(lengths)).counters.step == 2 * sum(lengths)
    assert [np.bincount(rows["env"]).tolist() for rows, _ in seen] == [lengths] * 2
    assert seen[0][1]["return"][-1] == lengths[1] + 0.5 * 100
    assert_each_step_came_once(seen)


def test_asynchronous_collectors_show_a_positive_lag_that_even_a_very_slow_one_cannot_exceed():
    workers = [{}, {"slowness": 1000}]
    trainer, _ = with_collectors(COUNTER, "ppo", 2, workers, ROLLOUT_STEPS=40, COL_COMMUNICATION="asynchronous")
    seen, lags = rollouts_of(trainer.agent), []
    for step in range(20, 401, 20):
        lags.append(run_to(trainer, step)._collector.take_metrics()["policy_lag"])
    assert 0 < max(lags) <= 3 * 2  # rounds of two gradient steps
    fast, slow = np.bincount(np.concatenate([rows["env"] for rows, _ in seen]))
    assert fast + slow == 400 and fast > 2 * slow > 0
    assert_each_step_came_once(seen)


@pytest.mark.parametrize("agent", ["sac", "recurrent-sac"])
def test_neither_a_collectors_death_nor_a_resume_within_a_rollout_changes_the_result(agent, capsys):
    settings = {"ROLLOUT_STEPS": 20, "LEARNING_START_STEP": 30, "TIME_LIMIT": 7}
    (calm, workers), (troubled, _) = (
        with_collectors("Pendulum-v1", agent, 2, [{}, each], **settings) for each in ({}, {"deaths": [4]})
    )
    run_to(troubled, 90)
    assert "a worker died. Starting another." in capsys.readouterr().err
    assert plain(troubled.agent.get_state()) == plain(run_to(calm, 90).agent.get_state())
    run_to(troubled, 130).set_state(calm.get_state())
    assert plain(run_to(troubled, 100).agent.get_state()) == plain(run_to(calm, 100).agent.get_state())
    weights = plain(calm.agent.get_weights())
    calm.step()
    assert [plain(worker.host._object._agent.get_weights()) for worker in workers] == [weights] * 2


def test_a_collector_that_keeps_dying_stops_the_run():
    trainer, _ = with_collectors(COUNTER, "ppo", 1, [{"deaths": range(2, 99)}])
    with pytest.raises(RunError, match="died, and so did 3 replacements"):
        trainer.step()
