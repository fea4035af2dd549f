import numpy as np
import pytest

from nec.episodic.additions.baseline import Baseline
from nec.episodic.additions.q_head import QHead
from nec.episodic.sight import percept
from nec.episodic.sight.player import BANDS, Player
from nec.episodic.sight.sight import Sight
from tests.episodic.test_emphasis import settles_early, trained  # noqa: F401
from tests.episodic.test_sight import perceived


def test_a_mirrored_percept_is_that_of_the_mirrored_screen():
    sight, frames = Sight(1), np.full((3, 210, 210), 30, np.uint8)
    sight.player = Player(200.0, 48.0, np.ones(BANDS))
    for step, frame in enumerate(frames):
        x, y = 40 + 4 * step, 150 - 2 * step
        frame[y : y + 8, x : x + 4] = frame[y : y + 4, x + 4 : x + 8] = 200
        frame[100 + 5 * step :][:4, 70 - 3 * step :][:, :4], frame[130:140, 20:30], frame[:40, :100] = 120, 250, 90
    plain, flipped = (
        list(perceived(sight, np.ascontiguousarray(each), [True, False, False]))[-1][0]
        for each in (frames, frames[:, :, ::-1])
    )
    mirrored = sight.mirrored(plain[None])[0]
    for name, block in percept.slices_of(1).items():  # a place is rounded down, so they may be a pixel apart
        error, unmirrored = (np.abs(each[block] - flipped[block].astype(int)).sum() for each in (mirrored, plain))
        assert error < 0.4 * unmirrored, name


@pytest.mark.parametrize("channels", [1, 3])
def test_mirroring_twice_changes_nothing_and_keeps_the_colours(channels):
    order, signs = percept.mirror_of(channels)
    scene = percept.slices_of(channels)["scene"]
    assert order[order].tolist() == list(range(len(order))) and (signs * signs[order] == 1).all()
    assert ((order[scene] - np.arange(len(order))[scene]) % channels == 0).all()


def test_left_is_found_to_be_the_mirror_image_of_right():
    opposites = trained(900).get_weights()["head"]["head/mirror/opposites"]
    assert opposites.argmax(axis=0).tolist() == [2, 1, 0]


def test_memories_hold_what_a_return_has_above_the_heads_value():
    agent = trained(1300)
    replay, memory = agent.replay, agent.memories[1]
    rows = np.flatnonzero(memory.ledger.visits[: len(memory)] == 1)
    ids = memory.ledger.sources[rows]
    (baselines,) = (each.values[ids] for each in agent.additions if isinstance(each, Baseline))
    assert baselines.std() > 0.05
    assert memory.values.read(rows) == pytest.approx(replay.returns[ids] - baselines, abs=1e-5)

    (head,) = (each for each in agent.additions if isinstance(each, QHead))
    slow = head.network.slow_values(head.network.inputs(replay, ids))
    added = agent.estimate(replay.observations(ids), replay.aside(ids)).added
    assert added == pytest.approx(0.5 * slow + 0.5 * slow.max(axis=1, keepdims=True), abs=1e-5)


@pytest.mark.parametrize("change", [{"Q_HEAD_BASELINE": False}, {"REFRESH_LAMBDA": 0.9}, {"DND_OWN_VALUE": True}])
def test_they_hold_whole_returns_where_something_else_reads_them_so(change):
    agent = trained(900, **change)
    memory = agent.memories[1]
    rows = np.flatnonzero(memory.ledger.visits[: len(memory)] == 1)
    returns = agent.replay.returns[memory.ledger.sources[rows]]
    assert not any(isinstance(each, Baseline) for each in agent.additions)
    assert returns.std() > 0.05
    assert memory.values.read(rows) == pytest.approx(returns, abs=1e-5)
