"""Actions that move the player alike."""

import numpy as np
import pytest

from nec.episodic.additions.head_network import dueling
from nec.episodic.additions.kinship import Kinship, likeness_of
from nec.episodic.network import Estimate

WAYS = np.array([[0, 0], [9, 0], [9, 0], [-9, 0], [9, 0]])


def test_kin_move_the_player_alike_and_an_action_that_was_hardly_tried_has_none():
    actions = np.append(np.arange(400) % 4, 4)
    moves = WAYS[actions] + np.random.default_rng(0).normal(size=(401, 2))
    likeness = likeness_of(actions, moves, 5, 0.5)
    assert likeness[1] == pytest.approx([0.12, 1, 0.5, 0, 0], abs=0.03)
    assert likeness[4].tolist() == [0, 0, 0, 0, 1]
    assert (likeness_of(actions, 0 * moves, 5, 0.5) == np.eye(5)).all()


def test_kin_lend_by_their_nearness_and_the_explanation_has_the_same_shares():
    kinship = Kinship(3, None, None, 0.5)
    kinship.likeness = np.array([[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]])
    own, added = np.array([[0.0, 4, 9]]), np.array([[1.0, 2, 3]])
    seen = {"weights": np.ones((1, 3, 1)), "distances": np.array([[[1.9], [0.4], [0.7]]])}
    estimate = Estimate(*[None] * 9)._replace(q=own + added, added=added, **seen)
    kinship.amend_estimate(estimate)
    assert estimate.q[0] == pytest.approx([1 + 4 * 2 / 3, 2 + 4 * 8 / 9, 3 + 9])
    shares = np.zeros(3)
    kinship.amend_sources(shares, 0, seen)
    assert shares == pytest.approx([1 / 3, 2 / 3, 0])


def test_in_the_head_an_advantage_reaches_kin_and_has_a_mean_of_zero():
    value, first, *_ = dueling(np.array([[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]]))
    assert value.tolist() == [1, 1, 1]
    assert first[0] > first[1] > first[2] and first.sum() == pytest.approx(0)
