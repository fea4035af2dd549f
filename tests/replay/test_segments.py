import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nec import UserError
from nec.core.experience import Spec
from nec.replay.segment_file import read_segments, write_segments
from nec.replay.segments import SegmentCutter, SegmentReplay
from nec.replay.sum_tree import SumTree
from tests.replay.test_sequences import counting

SPEC = Spec((3,), "float32", 1, 1, continuous=True)


def cut(game_lengths, steps, length, burn_in=0):
    cutter = SegmentCutter(SPEC, length, burn_in)
    return [segment for step in counting(game_lengths, steps) for segment in cutter.add(step, step.observation[:, 0])]


def test_segments_overlap_by_half_and_hold_the_state_from_before_their_first_observation():
    segments = cut([7], 7, 4)
    assert [each["observation"][:, 0, 2].tolist() for each in segments] == [
        [0, 1, 2, 3, 4],
        [2, 3, 4, 5, 6],
        [4, 5, 6, 7, 7],
    ]
    assert [(each["state"][2], each["length"], each["first"]) for each in segments] == [(0, 4, 1), (2, 4, 0), (4, 3, 0)]
    assert segments[-1]["terminal"].tolist() == [0, 0, 1, 0]


@given(st.integers(1, 30), st.integers(2, 9), st.integers(0, 8))
def test_every_step_is_trained_on_in_some_segment(game_length, length, burn_in):
    burn_in = min(burn_in, length - 1)
    trained = [
        each["reward"][0 if each["first"] else burn_in : each["length"], 0]
        for each in cut([game_length], game_length, length, burn_in)
    ]
    assert all(map(len, trained))
    assert set(np.concatenate(trained)) == set(range(1, game_length + 1))


def replay_of(capacity, priorities):
    replay = SegmentReplay(capacity, SPEC, 2, 3)
    for number, segment in enumerate(cut([2], 2 * len(priorities), 2)):
        replay.add(segment)
        replay.set_priorities(np.array([number]), np.array([priorities[number]]))
    return replay


@pytest.mark.parametrize("capacity, added", [(7, 5), (37, 100), (1100, 1150)])
def test_frequencies_match_the_priorities_under_each_exponent_also_after_wrapping(capacity, added):
    priorities, rng = 1 + np.arange(added) % 9, np.random.default_rng(0)
    replay, held = replay_of(capacity, priorities), np.arange(added) >= added - capacity
    for exponent in (0.5, 1.0, 0.0):
        batch = replay.sample(50_000, rng, exponent, 0.4)
        weights = held * priorities**exponent
        assert np.bincount(batch["id"], minlength=added) == pytest.approx(50_000 * weights / weights.sum(), abs=2)
        assert (batch["observation"][:, 0, 0, 1] == batch["id"]).all()


def test_the_likeliest_segment_gets_the_smallest_weight():
    batch = replay_of(4, [1, 16]).sample(100, np.random.default_rng(0), 1, 0.5)
    assert dict(zip(batch["id"], batch["importance"])) == {0: 1, 1: 0.25}


def test_a_dropped_segments_priority_does_not_land_on_its_successor():
    replay = replay_of(2, [1, 2, 3])
    replay.set_priorities(np.array([0, 1]), np.array([50.0, 60.0]))
    assert replay.priorities.tolist() == [3, 60]


@given(st.lists(st.sampled_from([0, 1e-12, 0.1, 1e9]), min_size=1, max_size=80).filter(any))
def test_a_row_without_weight_is_never_drawn(weights):
    tree = SumTree(len(weights))
    tree.set(np.arange(len(weights)), np.array(weights))
    assert np.array(weights)[tree.draw(64, np.random.default_rng(0))].all()


@pytest.mark.parametrize("capacity, games", [(3, [6, 7, 8]), (9, [4, 5, 6, 7, 8])])
def test_a_replay_of_another_capacity_takes_the_newest_segments(capacity, games):
    replay = replay_of(capacity, [])
    replay.inherit(replay_of(5, [1] * 9).get_state())
    assert replay.get(np.arange(len(replay)))["observation"][:, 0, 0, 1].tolist() == games


@pytest.fixture
def arrays(tmp_path):
    write_segments(tmp_path / "clean.npz", [{**each, "action": each["action"] / 10} for each in cut([7], 7, 4)], SPEC)
    return dict(np.load("clean.npz"))


def test_other_number_types_and_any_padding_read_like_a_clean_file(arrays, tmp_path):
    doubles = {name: value.astype(float) for name, value in arrays.items() if name != "components"}
    doubles["action"][-1, -1] = doubles["observation"][-1, -1] = np.nan
    np.savez("mine.npz", notes=np.arange(3), **doubles)
    clean, mine = (read_segments(tmp_path / name, SPEC, 4) for name in ("clean.npz", "mine.npz"))
    assert {name: each.tobytes() for name, each in mine.items()} == {
        name: each.tobytes() for name, each in clean.items()
    }


@pytest.mark.parametrize(
    "name, change, message",
    [
        (
            "observation",
            lambda each: each[:, :4],
            r"observation has the shape \(3, 4, 1, 3\), but this run needs \(3, 5, 1, 3\)",
        ),
        ("reward", lambda each: each.repeat(2, 2), "reward has the shape .* the reward's components"),
        ("reward", lambda each: None, "no array of numbers named 'reward'"),
        ("reward", lambda each: each + np.inf, "reward must be finite"),
        ("action", lambda each: each * 10, "from -1 to 1"),
        ("action", lambda each: each.astype(object), "without pickles"),
        ("length", lambda each: each + 1, "from 1 to 4"),
        ("components", lambda each: np.array(["speed"]), r"components \['speed'\], but this run has \[\]"),
    ],
)
def test_a_file_that_does_not_fit_gets_a_message_that_names_the_mismatch(arrays, tmp_path, name, change, message):
    np.savez(
        "wrong.npz",
        **{key: value for key, value in {**arrays, name: change(arrays[name])}.items() if value is not None},
    )
    with pytest.raises(UserError, match=message):
        read_segments(tmp_path / "wrong.npz", SPEC, 4)
