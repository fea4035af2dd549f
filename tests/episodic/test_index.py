import numpy as np
import pytest

from nec.core.errors import RunError
from nec.episodic.memory.index import Index
from nec.episodic.memory.recency import Clocks, Recency
from tests.helpers import Memory, plain


def curved_keys(rng, count, shift=0.0):
    """On a 3-dimensional surface, as an encoder's keys are on one of few dimensions."""
    mixing = np.random.default_rng(0).normal(size=(3, 16))
    return (np.sin(rng.normal(size=(count, 3)) @ mixing / 2) + shift).astype(np.float32)


def recall(index, keys, queries, count=10):
    nearest = np.argsort(np.square(queries[:, None] - keys).sum(axis=2), axis=1)[:, :count]
    return np.mean([len(set(found) & set(true)) / count for found, true in zip(index.search(queries, count), nearest)])


def fill(index, keys):
    for start in range(0, len(keys), 50):
        index.put(np.arange(start, min(start + 50, len(keys))), keys[start : start + 50])


def test_follows_writes_evictions_and_drift_with_small_cells():
    rng, index = np.random.default_rng(1), Index(5000, 16)
    keys = curved_keys(rng, 5000)
    fill(index, keys)
    assert recall(index, keys, curved_keys(rng, 50)) > 0.95
    for shift in (5.0, 10.0, 15.0):  # every row is replaced, far from where the cells were
        keys = curved_keys(rng, 5000, shift)
        fill(index, keys)
    assert recall(index, keys, curved_keys(rng, 50, 15.0)) > 0.95
    for _ in range(60):
        keys = keys + np.float32(0.01) * np.sign(keys - 15)
        index.move(np.arange(5000), keys)
    assert recall(index, keys, keys[:50]) > 0.95
    state = index.get_state()
    assert sorted(state["rows"]) == list(range(5000))
    assert state["counts"].max() < 200
    assert len(state["counts"]) < 200


@pytest.mark.parametrize("share_of_others", [0, 0.1, 0.5])
def test_heaps_of_equal_keys_neither_hang_it_nor_crowd_a_cell(share_of_others):
    rng, index = np.random.default_rng(0), Index(3000, 16)
    keys = np.where(rng.random((3000, 1)) < share_of_others, curved_keys(rng, 3000), np.float32(1))
    fill(index, keys)
    assert (keys[index.search(np.ones((1, 16), np.float32), 50)[0]] == 1).all()
    assert index.get_state()["counts"].max() <= 96


def test_a_search_is_filled_even_when_the_nearest_cells_hold_too_few():
    rng, index = np.random.default_rng(1), Index(3000, 16)
    fill(index, curved_keys(rng, 3000))
    assert index.search(curved_keys(rng, 3), 2000).min() >= 0


def test_a_restored_index_goes_on_identically():
    rng, first, second = np.random.default_rng(1), Index(2000, 16), Index(2000, 16)
    fill(first, curved_keys(rng, 1000))
    second.set_state(first.get_state())
    keys = curved_keys(rng, 2000)
    for index in (first, second):
        fill(index, keys)
    assert plain(first.get_state()) == plain(second.get_state())


def test_recall_is_measured_truly_and_steers_the_search():
    rng = np.random.default_rng(0)
    memory = Memory(capacity=4000, key_size=16, neighbours=10)
    keys, queries = (rng.normal(size=(count, 16)).astype(np.float32) for count in (4000, 60))
    for start in range(0, 4000, 100):
        memory.write(range(start, start + 100), keys[start : start + 100], np.zeros(100))
    index = memory.dnd.index
    assert memory.dnd.recall(queries) == pytest.approx(recall(index, keys, queries), abs=0.005)
    assert memory.dnd.recall(queries) < 0.9
    for _ in range(15):
        index.steer(memory.dnd.recall(queries), 0.97)
    assert memory.dnd.recall(queries) > 0.94


def test_a_key_beyond_half_precision_is_reported():
    with pytest.raises(RunError, match="diverged"):
        Index(10, 1).put(np.array([0]), np.array([[1e6]]))


def test_recency_is_exactly_least_recently_used_across_blocks():
    rng, recency, used = np.random.default_rng(0), Recency(Clocks(1, 1500), 0), np.zeros(1500)
    for clock in range(1, 600):
        rows = np.append(rng.integers(1500, size=20), recency.oldest())
        assert rows[-1] == used.argmin()
        recency.touch(rows)
        used[rows] = clock
