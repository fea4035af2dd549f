"""The returns that the head learns from, and gives to the memories."""

import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nec
from nec.episodic.additions.head_returns import HeadReturns, lambda_returns
from nec.episodic.additions.q_head import QHead
from tests.episodic.test_agent import one_step
from tests.helpers import make_agent, outcome
from tests.toy_envs import Counter


@given(st.integers(1, 70), st.integers(1, 4), st.floats(0, 1), st.integers(0, 99))
def test_lambda_returns_follow_their_equation_in_each_of_several_games(size, envs, trace, seed):
    rewards, values, outside = np.random.default_rng(seed).normal(size=(3, size))
    ids, discounts, expected = np.arange(size), 0.9 * (rewards < 1.5), np.zeros(size)
    outside[::2] = np.nan
    for t in ids[::-1]:
        later = expected[t + envs] if t + envs < size else values[t] if t % 2 == 0 else outside[t]
        expected[t] = rewards[t] + discounts[t] * ((1 - trace) * values[t] + trace * later)
    assert lambda_returns(ids, ids + envs, rewards, discounts, values, outside, trace) == pytest.approx(expected)


def three_games(**constants):
    """Of three steps each: one that ends in death, one at a time limit, and one that goes on."""
    agent = make_agent(nec.EnvWrapper(Counter()), N_STEP=1, **constants)
    for game, endings in enumerate(({"terminal": True, "last": True}, {"last": True}, {})):
        for t in range(3):
            one_step(agent, t + 10 * (game == 2), 0, 1.0, t + 1, first=t == 0, **(endings if t == 2 else {}))
    agent._writer.write()
    return agent


@pytest.mark.parametrize("memory_trace, stored", [(None, None), (0.0, [5, 5, (1 + 5) / 2, 5, 5])])
def test_targets_stop_at_death_and_bootstrap_at_a_time_limit_and_an_entry_gets_its_visits_mean(memory_trace, stored):
    agent = three_games()
    memory, ids = agent.memories[0], np.array([0, 1, 2, 3, 4, 5, 7, 8])
    returns, before = HeadReturns(agent.options, agent.memories, agent.replay, 0.5, memory_trace), memory.values
    assert returns.targets(ids).tolist() == agent.replay.returns[ids].tolist()
    expected = stored or before.read(np.arange(5)).tolist()
    due, following = returns.next_due(100)
    returns.renew(due, following, np.full(len(due), 8.0), 1.0)
    assert returns.targets(ids).tolist() == [1.75, 1.5, 1, 2.75, 3.5, 5, 3.5, 5]
    assert memory.values.read(np.arange(5)) == pytest.approx(expected)


def test_a_step_does_not_get_the_target_of_the_one_whose_slot_it_takes():
    agent = three_games(REPLAY_BUFFER_SIZE=10, BATCH_SIZE=2)
    returns = HeadReturns(agent.options, agent.memories, agent.replay, 0.5, None)
    due, following = returns.next_due(100)
    returns.renew(due, following, np.zeros(len(due)), 1.0)
    for t in (3, 4):
        one_step(agent, t, 0, 70.0, t + 1)
    agent._writer.write()
    assert returns.targets(np.array([10])) >= 70
    agent.replay.returns[0] = 71
    returns.renew(due, following, np.zeros(len(due)), 1.0)  # as from a round that was running meanwhile
    assert returns.targets(np.array([10])) == 71


def test_the_targets_shorten_as_their_schedule_says(monkeypatch):
    traces, renew = [], HeadReturns.renew
    monkeypatch.setattr(HeadReturns, "renew", lambda *given: traces.append(given[-1]) or renew(*given))
    constants = {"Q_HEAD_N_STEP": "linear(10,2,200)", "LEARNING_START_STEP": 50, "SEEK_NOVELTY": False}
    nec.train(steps=300, EVAL_EPISODES=0, **constants)
    assert traces == sorted(traces, reverse=True)
    assert (traces[0], traces[-1]) == pytest.approx((1 - 1 / (10 - 8 * 96 / 200), 0.5))


def test_a_run_does_not_depend_on_when_the_heads_thread_runs_or_on_a_stop_meanwhile(monkeypatch):
    constants = {"LEARNING_START_STEP": 50, "SEEK_NOVELTY": False, "EXPLORATION_DURATION": 50, "EVAL_EPISODES": 0}
    nec.train(steps=400, outdir="prompt", REPLAY_BUFFER_SIZE=150, **constants)
    learn = QHead._learn
    monkeypatch.setattr(QHead, "_learn", lambda *given: time.sleep(0.05) or learn(*given))
    late = {"outdir": "late", "REPLAY_BUFFER_SIZE": 150, "callbacks": [lambda event: event.step > 200]}
    nec.train(resume=nec.train(steps=400, **late, **constants))
    assert outcome("late") == outcome("prompt")
