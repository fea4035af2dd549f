import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nec.core.experience import Spec, Transition
from nec.replay.sequences import SequenceReplay


def counting(lengths, steps):
    """Environment i plays games of lengths[i] steps. A frame is (environment, game, time), and the rest is the time."""
    lengths, numbers = np.array(lengths), np.arange(len(lengths))
    for step in range(steps):
        game, time = np.divmod(step, lengths)
        seen, following = (
            np.column_stack([numbers, game, each])[:, None].astype(np.float32) for each in (time, time + 1)
        )
        last = time + 1 == lengths
        yield Transition(seen, time == 0, time[:, None] + 1.0, time + 1.0, following, last, last, last, {})


def filled(capacity, lengths, steps, window=1):
    replay = SequenceReplay(capacity, Spec((3,), "float32", window, 1, continuous=True))
    for transition in counting(lengths, steps):
        replay.add(transition)
    return replay


def assert_sound(rows, lengths, window=1):
    env, game, time = rows.observation[:, :, -1].transpose(2, 0, 1)
    assert (env == env[:, :1]).all() and (game == game[:, :1]).all()
    assert (np.diff(time) == rows.is_real[:, 1:]).all() and rows.is_real[:, :2].all()
    assert (rows.observation[..., 2] == np.maximum(time[..., None] + np.arange(1 - window, 1), 0)).all()
    assert (rows.observation[..., 1] == game[..., None]).all()
    assert (rows.action[..., 0] == time).all() and (rows.reward == time).all()
    assert (rows.terminal == (time == np.array(lengths)[env.astype(int)])).all()


@given(st.lists(st.integers(1, 9), min_size=1, max_size=3), st.integers(24, 60), st.integers(1, 3), st.booleans())
def test_no_sequence_or_stack_crosses_a_game_an_environment_or_the_rings_end(lengths, capacity, window, fill):
    assert_sound(filled(capacity, lengths, 50, window).sample(200, 5, np.random.default_rng(0), fill), lengths, window)


def test_games_shorter_than_a_sequence_are_replayed_and_every_step_is_as_likely():
    rows = filled(100, [2, 6], 12).sample(24_000, 4, np.random.default_rng(0))
    _, counts = np.unique(rows.observation[:, 0, 0], axis=0, return_counts=True)
    assert counts == pytest.approx([1000] * 24, rel=0.12)


def test_oversampling_moves_a_sequence_back_from_its_games_end():
    rows = filled(100, [6], 12).sample(6000, 4, np.random.default_rng(0), fill=True)
    assert rows.is_real.all()
    assert rows.terminal[:, -1].mean() == pytest.approx(3 / 6, abs=0.03)


@pytest.mark.parametrize("capacity", [20, 41, 500])
def test_a_replay_of_another_capacity_takes_the_newest_rows(capacity):
    replay, old = filled(capacity, [4, 7], 0, window=2), filled(41, [4, 7], 60, window=2)
    replay.inherit(old.get_state())
    rows = replay.sample(500, 4, np.random.default_rng(0))
    assert len(replay) == min(capacity, 41) and rows.observation[..., 1].max() == 14
    assert_sound(rows, [4, 7], window=2)
