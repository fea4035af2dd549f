import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.helpers import Memory, plain

searches = pytest.mark.parametrize("search", ["exact", "auto"])


class Model:
    """The published memory in plain NumPy."""

    def __init__(self, capacity, p, rate):
        self.capacity, self.p, self.rate = capacity, p, rate
        self.rows, self.clock = [], 0

    def write(self, state, key, target):
        self.clock += 1
        for row in self.rows:
            if row["state"] == state:
                return row.update(key=key, value=row["value"] + 0.1 * (target - row["value"]), used=self.clock)
        new = {"state": state, "key": key, "value": target, "used": self.clock, "key2": 0, "value2": 0}
        if len(self.rows) < self.capacity:
            return self.rows.append(new)
        self.rows[int(np.argmin([row["used"] for row in self.rows]))] = new

    def lookup(self, query):
        near = sorted(self.rows, key=lambda row: np.sum((query - row["key"]) ** 2))[: self.p]
        k = np.array([1 / (np.sum((query - row["key"]) ** 2) + 0.001) for row in near])
        return near, k, (k @ [row["value"] for row in near] / k.sum() if near else 0)

    def use(self, query):
        self.clock += 1
        for row in self.lookup(query)[0]:
            row["used"] = self.clock

    def learn(self, queries, targets):
        sums = {}
        for query, target in zip(queries, targets):
            near, k, q = self.lookup(query)
            for row, k_i in zip(near, k):
                total = sums.setdefault(row["state"], {"key": 0, "value": 0})
                total["value"] += 2 * (q - target) * k_i / k.sum()
                total["key"] += 2 * (q - target) * (row["value"] - q) / k.sum() * k_i**2 * 2 * (query - row["key"])
        for row in self.rows:
            for name, gradient in sums.get(row["state"], {}).items():
                row[f"{name}2"] = 0.95 * row[f"{name}2"] + 0.05 * gradient**2
                row[name] = row[name] - self.rate * gradient / (np.sqrt(row[f"{name}2"]) + 0.01)


@searches
def test_agrees_with_numpy_over_random_sequences(search):
    memory = Memory(capacity=8, key_size=3, neighbours=3, search=search, learning_rate=0.01)
    empty = memory.dnd.get_weights()

    @given(
        st.integers(0, 2**32), st.lists(st.sampled_from(["write", "write", "use", "learn"]), min_size=10, max_size=40)
    )
    def check(seed, operations):
        rng, model = np.random.default_rng(seed), Model(8, 3, 0.01)
        memory.dnd.set_weights(empty)
        for operation in operations:
            count = rng.integers(1, 5)
            keys, targets = rng.normal(size=(count, 3)), rng.normal(size=count)
            if operation == "write":
                states = rng.integers(14, size=count)
                memory.write(states, keys, targets)
                for entry in zip(states, keys, targets):
                    model.write(*entry)
            elif operation == "use":
                memory.use(keys[:1])
                model.use(keys[0])
            else:
                memory.learn(keys, targets)
                model.learn(keys, targets)
            assert memory.dnd.ledger.row_of == {row["state"]: number for number, row in enumerate(model.rows)}
            assert_allclose(memory.values, [row["value"] for row in model.rows], atol=1e-3)
            assert_allclose(memory.keys.ravel(), np.ravel([row["key"] for row in model.rows]), atol=1e-3)
            assert_allclose(memory.q(keys), [model.lookup(key)[2] for key in keys], atol=5e-3)

    check()


@searches
def test_lookup_is_the_kernel_mean_of_the_nearest_keys(search):
    memory = Memory(capacity=10, key_size=1, neighbours=2, delta=1.0, search=search)
    memory.write([1, 2, 3], [[1], [2], [9]], [10, 20, 1000])
    assert_allclose(memory.q([[0]]), [(10 / 2 + 20 / 5) / (1 / 2 + 1 / 5)], rtol=1e-6)


@searches
@pytest.mark.parametrize("kernel", ["inverse", "relative"])
@pytest.mark.parametrize("keys, expected", [([], 0), ([[5, 5]], 7), ([[0, 0]], 7), ([[0, 0]] * 4, 7)])
def test_unfilled_rows_take_no_part_and_everything_stays_finite(search, kernel, keys, expected):
    memory = Memory(capacity=10, key_size=2, neighbours=3, kernel=kernel, search=search, learning_rate=0.1)
    memory.dnd.keys.write(np.arange(10), np.full((10, 2), np.nan))  # whatever the RAM held before
    memory.dnd.values.write(np.arange(10), np.full(10, np.nan))
    if keys:
        memory.write(range(len(keys)), keys, [7] * len(keys))
    assert_allclose(memory.q([[0, 0]]), [expected], rtol=1e-6)
    assert all(np.isfinite(gradient).all() for gradient in memory.gradients([[0, 0]], [1]))
    memory.learn([[0, 0]], [1])
    assert np.isfinite(memory.q([[0, 0]])).all()


@searches
def test_a_revisit_blends_and_takes_the_new_key_even_within_one_batch(search):
    memory = Memory(capacity=10, key_size=1, neighbours=1, search=search)
    assert memory.write([7, 7], [[1], [2]], [10, 20]) == 1
    assert memory.write([7], [[3]], [1]) == 1
    assert len(memory.dnd) == 1
    assert_allclose(memory.values, [11 + 0.1 * (1 - 11)])
    assert memory.keys.tolist() == [[3]]


@pytest.mark.parametrize("fall_rate, expected", [(0.0, 20), (0.1, 19)])
def test_a_better_return_can_replace_the_value_at_once(fall_rate, expected):
    memory = Memory(capacity=2, key_size=1, neighbours=1, rise_rate=1.0, fall_rate=fall_rate)
    memory.write([7] * 3, [[0]] * 3, [5, 20, 10])
    assert_allclose(memory.values, [expected])


@searches
def test_eviction_takes_the_longest_unused_and_leaves_nothing_of_it(search):
    memory = Memory(capacity=3, key_size=1, neighbours=1, search=search, learning_rate=0.01)
    memory.write([10, 11, 12], [[0], [10], [20]], [1, 2, 3])
    memory.learn([[10]], [100])
    assert np.frombuffer(plain(memory.dnd.get_optimizer_state())[1], np.float16)[1] > 0
    memory.use([[0], [20]])
    memory.write([13], [[50]], [4])
    assert memory.dnd.ledger.row_of == {10: 0, 13: 1, 12: 2}
    assert not any(any(rms) for rms in plain(memory.dnd.get_optimizer_state()))
    assert_allclose(memory.q([[9], [49]]), [1, 4], rtol=1e-6)
    assert memory.write([11], [[10]], [9]) == 0


@searches
def test_only_retrieved_rows_and_their_optimizer_state_move(search):
    memory = Memory(capacity=10, key_size=1, neighbours=2, search=search, learning_rate=0.01)
    memory.write(range(4), [[0], [1], [10], [11]], [1, 2, 3, 4])
    memory.learn([[10.3]], [0])
    keys, values, rms = memory.keys, memory.values, plain(memory.dnd.get_optimizer_state())
    memory.learn([[0.3]], [0])
    assert (memory.keys != keys).ravel().tolist() == (memory.values != values).tolist() == [True, True, False, False]
    assert [each[4:] for each in plain(memory.dnd.get_optimizer_state())] == [each[4:] for each in rms]


def test_the_relative_kernel_ignores_the_scale_of_the_keys():
    answers = []
    for scale in (1e-3, 1, 1e3):
        memory = Memory(capacity=4, key_size=1, neighbours=2, kernel="relative", delta=0.2)
        memory.write([1, 2], scale * np.array([[1], [3]]), [0, 12])
        answers.append(memory.q([[0]])[0])
    assert_allclose(answers, 12 * (1 / 2.0) / (1 / 0.4 + 1 / 2.0), rtol=1e-4)  # distances 1 and 9, of mean 5


def test_the_mean_kernel_weighs_all_neighbours_alike():
    memory = Memory(capacity=4, key_size=1, neighbours=3, kernel="mean")
    memory.write([1, 2, 3, 4], [[1], [2], [3], [50]], [10, 20, 60, 1000])
    assert_allclose(memory.q([[2.01]]), [30], rtol=1e-6)


def test_new_keys_reach_the_index_and_leave_values_alone():
    memory = Memory(capacity=4, key_size=1, neighbours=1)
    memory.write([1, 2], [[1], [2]], [10, 20])
    memory.dnd.rekey(np.array([0]), np.array([[9]], np.float32))
    assert_allclose(memory.q([[0], [8]]), [20, 10])


@searches
def test_ram_follows_what_is_filled(search):
    before = psutil.Process().memory_info().rss
    memory = Memory(capacity=2_000_000, key_size=128, neighbours=5, search=search, learning_rate=0.01)  # 1.5 GB
    keys = np.random.default_rng(0).normal(size=(50, 128))
    memory.write(range(50), keys, range(50))
    memory.learn(keys, np.zeros(50))
    assert memory.dnd.recall(keys) == 1
    assert psutil.Process().memory_info().rss - before < 200e6
