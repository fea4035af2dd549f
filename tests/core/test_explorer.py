import numpy as np
import pytest

from nec import ConstantExplorer, LinearDecayExplorer


def test_epsilon_holds_then_falls_then_stays():
    explorer = LinearDecayExplorer(100, 1.0, 0.2, start_step=50)
    assert [explorer.epsilon(step) for step in (0, 50, 100, 150, 999)] == pytest.approx([1, 1, 0.6, 0.2, 0.2])
    assert LinearDecayExplorer(0, 1.0, 0.2).epsilon(0) == 0.2


def test_random_actions_are_uniform_and_as_frequent_as_epsilon():
    actions = ConstantExplorer(0.4).select_actions(0, np.zeros(20_000, int), 4, np.random.default_rng(0))
    assert np.bincount(actions) / 20_000 == pytest.approx([0.7, 0.1, 0.1, 0.1], abs=0.01)
