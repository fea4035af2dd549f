"""`policy.memory`, and `nec.DND`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nec
from tests.helpers import lines, tiny, train
from tests.toy_envs import Cue, Trap


def test_removing_one_games_entries_changes_the_decision_for_good():
    run = nec.train(Trap(), steps=200, EXPLORATION_DURATION=200, EVAL_EPISODES=0)
    policy, games = nec.load(run, Trap()), lines(run / "train.json")
    (bad,) = [game["episode"] for game in games if game["reward"] < 0]
    assert policy.act(Trap.PLACE) == 0
    size = len(policy.memory)
    for action in policy.memory.actions:
        policy.memory.remove(action, policy.memory.entries(action).games == bad)
    assert len(policy.memory) == size - 1
    assert nec.load(policy.save("mended"), Trap()).act(Trap.PLACE) == 1
    assert nec.load(nec.train(Trap(sprung=True), load="mended", steps=300), Trap(sprung=True)).act(Trap.PLACE) == 1


@pytest.mark.parametrize("agent, env", [("nec", "CartPole-v1"), ("nec", "nec/Errand-v0"), ("dqn", "CartPole-v1")])
def test_an_untouched_round_trip_changes_no_value(agent, env):
    policy = nec.load(nec.train(env, agent=agent, steps=400, **tiny(agent, LEARNING_START_STEP=100, EVAL_EPISODES=0)))
    seen = [policy.env.reset(seed=seed)[0] for seed in range(8)]
    again = nec.load(policy.save("copy"))
    assert np.ptp(policy.values(seen)) > 0
    assert (again.values(seen) == policy.values(seen)).all()
    assert train("--resume", "copy", "--steps", 50) == train("--demo", "--load", "copy") == 0
    with pytest.raises(nec.UserError, match="copy"):
        policy.save("copy")


def test_entries_are_what_was_seen_and_added_ones_answer_at_once():
    policy = nec.load(nec.train(Cue("discrete"), steps=100, EVAL_EPISODES=0), Cue("discrete"))
    entries = policy.memory.entries(1)
    assert sorted(zip(entries.observations.argmax(axis=1), entries.values)) == [(0, 0), (1, 1)]
    assert entries.keys.shape == (2, 16) and entries.visits.sum() > 10 and (entries.steps == entries.games).all()
    policy.memory.add([-1], [6], [7.0])
    assert (len(policy.memory), policy.values([-1])[0, 1], policy.act(-1)) == (4, 7, 6)
    for mistake in (
        lambda: policy.memory.entries(2),
        lambda: policy.memory.remove(0, [2]),
        lambda: policy.memory.remove(0, [-1]),
        lambda: policy.memory.add([0], [4], [1.0]),
        lambda: policy.memory.add([0], [5], [np.nan]),
        lambda: policy.memory.add([0, 0], [5], [1.0]),
    ):
        with pytest.raises(nec.UserError):
            mistake()


def test_batches_agree_with_single_decisions_and_leave_a_game_alone():
    policy = nec.load(nec.train(steps=500, STATE_WINDOW=2, EVAL_EPISODES=0))
    seen, singles = np.random.default_rng(0).normal(0, 0.05, (300, 4)), []
    for observation in seen:
        policy.reset()
        singles.append((policy.act(observation), policy.explain().values))
    actions, values = map(np.array, zip(*singles))
    assert policy.values(seen) == pytest.approx(values, rel=1e-3)
    assert (policy.act_many(seen) == actions).all()
    assert (policy.act_many([]).shape, policy.values([]).shape) == ((0,), (0, 2))
    policy.act(seen[0])
    after_batch = policy.explain().values
    policy.reset()
    policy.act(seen[-1]), policy.act(seen[0])
    assert policy.explain().values == after_batch


class Reference:
    def __init__(self, capacity, p):
        self.capacity, self.p, self.entries, self.clock = capacity, p, [], 0  # [key, value, last use]

    def write(self, key, value):
        self.clock += 1
        for entry in self.entries:
            if (entry[0] == key).all():
                entry[1:] = entry[1] + 0.1 * (value - entry[1]), self.clock
                return
        row = (
            len(self.entries) if len(self.entries) < self.capacity else np.argmin([entry[2] for entry in self.entries])
        )
        self.entries[row : row + 1] = [[key, value, self.clock]]

    def nearest(self, key, count):
        distances = np.array([np.square(entry[0] - key).sum() for entry in self.entries])
        return np.argsort(distances)[:count], np.sort(distances)[:count]

    def lookup(self, key):
        self.clock += 1
        rows, distances = self.nearest(key, self.p)
        for row in rows:
            self.entries[row][2] = self.clock
        return np.average([self.entries[row][1] for row in rows], weights=1 / (distances + 1e-3)) if len(rows) else 0


@settings(max_examples=6)
@given(st.integers(0, 1000), st.integers(1, 12), st.integers(1, 5), st.sampled_from([1.0, 0.9]))
def test_the_standalone_memory_agrees_with_brute_force(seed, capacity, p, recall):
    rng, memory, reference = np.random.default_rng(seed), nec.DND(3, capacity, p, recall=recall), Reference(capacity, p)
    pool = rng.normal(size=(25, 3)).astype(np.float32)
    for _ in range(25):
        query = rng.normal(size=3).astype(np.float32)
        assert memory.lookup(query) == pytest.approx([reference.lookup(query)], rel=1e-4, abs=1e-5)
        keys, values = pool[rng.integers(25, size=3)], rng.normal(size=3)
        memory.write(keys, values)
        for key, value in zip(keys, values):
            reference.write(key, value)
        rows, distances = reference.nearest(query, 4)
        found = memory.neighbours([query], 4)
        assert (len(memory), found.rows.tolist()) == (len(reference.entries), [rows.tolist()])
        assert found.distances[0] == pytest.approx(distances, rel=1e-4)


def test_the_standalone_memory_refuses_what_it_cannot_hold():
    memory = nec.DND(2, 5)
    for mistake in (
        lambda: nec.DND(0, 5),
        lambda: memory.write([[1, 2, 3]], [1]),
        lambda: memory.write([[1, 2]], [1, 2]),
        lambda: memory.lookup([[np.nan, 0]]),
        lambda: memory.neighbours([[0, 0]], 0),
    ):
        with pytest.raises(nec.UserError):
            mistake()
    assert memory.neighbours([[0, 0]], 3).rows.shape == (1, 0)
