"""Finding a grid's player, and reading the grid around it."""

import numpy as np
import pytest

import nec
from nec.env.libraries import gym
from nec.env.reading import Wishes
from nec.env.surroundings import Surroundings
from nec.env.survey import survey
from tests.env.test_spaces import spec_of

MOVES = np.array([[0, 1], [0, -1], [1, 0], [-1, 0]])


class Chase(gym.Env):
    """Plane 0 has the prey, plane 1 a fly that moves by itself, and plane 2 the player."""

    action_space = gym.spaces.Discrete(4)

    def __init__(self, form="last", obeys=True):
        self.form, self.obeys = form, obeys
        shape = {"last": (9, 12, 3), "first": (3, 9, 12), "categories": (9, 12)}[form]
        self.observation_space = gym.spaces.Box(0, 3 if form == "categories" else 1, shape, np.uint8)

    def _seen(self):
        planes = np.zeros((3, 9, 12), np.uint8)
        planes[(range(3), *self.places.T)] = 1
        board = (planes * np.uint8([1, 2, 3])[:, None, None]).max(axis=0)
        return {"last": planes.transpose(1, 2, 0), "first": planes, "categories": board}[self.form]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.places, self.steps = self.np_random.integers([9, 12], size=(3, 2)), 0
        return self._seen(), {}

    def step(self, action):
        before, self.steps = np.abs(self.places[0] - self.places[2]).sum(), self.steps + 1
        fly, own = self.np_random.integers(4, size=2)
        self.places[1:] = (self.places[1:] + MOVES[[fly, action if self.obeys else own]]).clip(0, [8, 11])
        nearer = np.abs(self.places[0] - self.places[2]).sum() < before
        return self._seen(), float(nearer), False, self.steps == 3, {}


def players_in(*arguments):
    return survey(lambda: Chase(*arguments), False, Wishes(players=True)).reading["players"]


@pytest.mark.parametrize(
    "form, layout, plane", [("last", [1, 9, 12, 3], 2), ("first", [3, 9, 12, 1], 2), ("categories", [1, 9, 12, 4], 3)]
)
def test_the_player_is_the_cell_that_obeys_in_any_layout(form, layout, plane):
    assert players_in(form) == {"": {"layout": layout, "plane": plane}}
    assert players_in(form, False) == {}


def test_surroundings_are_the_same_anywhere_and_empty_without_a_player():
    def around(player, other):
        grid = np.zeros((9, 9, 2), np.uint8)
        grid[(*player, 0)], grid[(*other, 1)] = 1, 1
        return Surroundings([1, 9, 9, 2], 0)(grid.ravel())

    assert (around((1, 1), (2, 3)) == around((6, 4), (7, 6))).all()
    near, far = ((around((4, 4), (4, 5)) != around((4, 4), (4, column))).sum() for column in (6, 1))
    assert 0 < near < far
    assert not Surroundings([1, 9, 9, 2], 0)(np.arange(162) % 2).any()


@pytest.mark.parametrize("is_on, size", [(True, 324 + 3 * 64), (False, 324)])
def test_a_run_says_that_it_has_a_player_and_a_loaded_agent_reads_alike(is_on, size, capsys):
    run = nec.train(Chase(), steps=40, EVAL_EPISODES=0, GRID_SURROUNDINGS=is_on)
    assert ("observation is also read around its player, in plane 2" in capsys.readouterr().out) == is_on
    assert spec_of(run)["frame_shape"] == [size] == [len(nec.load(run, Chase()).feature_names)]
