"""Grids, members of a Dict, wrappers, and actions in several dimensions."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nec
from nec.env.actions import actions_of
from nec.env.grids import Cells, is_grid
from nec.env.libraries import gym
from tests.env.test_protocol import needs
from tests.helpers import TOY, lines, outcome, train
from tests.toy_envs import Aim, Board

Box = gym.spaces.Box


def last_score(run):
    return lines(run / "evaluation.json")[-1]["reward"]


def spec_of(run):
    return json.loads((run / "run.json").read_text())["spec"]


@pytest.mark.parametrize(
    "space, seen, expected",
    [
        (Box(0, 1, (10, 10, 7), bool), 1, True),
        (Box(-1, 1, (6, 7), np.int8), -1, True),
        (Box(0, 1, (12, 9, 9)), 1.0, True),
        (Box(0, 255, (7, 7, 3), np.uint8), 10, True),
        (Box(0, 255, (16, 16, 3), np.uint8), 200, False),
        (Box(0, 1, (10, 10, 3)), 0.5, False),
        (Box(0, 1, (84, 84), bool), 1, False),
        (Box(0, 5, (9,), int), 1, False),
    ],
)
def test_small_arrays_of_categories_are_grids(space, seen, expected):
    assert is_grid(space, [np.full(space.shape, seen)]) == expected


def test_cells_are_equally_far_apart_and_lose_nothing():
    cells, codes = Cells(Box(np.array([[0, -1, 0]]), np.array([[1, 3, 255]]), dtype=int)), {}
    for values in [(one, two, three) for one in (0, 1) for two in range(-1, 4) for three in (0, 5, 15, 16, 21, 255)]:
        codes[values] = np.zeros(cells.size, np.uint8)
        cells.fill(codes[values], np.array(values))
    assert len({code.tobytes() for code in codes.values()}) == len(codes)
    assert {(codes[0, -1, 0] != codes[0, two, 0]).sum() for two in range(4)} == {2}
    with pytest.raises(ValueError, match="outside its space"):
        cells.fill(codes[0, 0, 0], np.array([0, 4, 0]))


@pytest.mark.parametrize("agent", ["nec", "ppo"])
def test_a_grid_stays_at_its_size_and_its_text_is_left_out(agent, capsys):
    run = nec.train(Board(), agent=agent, steps=300)
    assert "Left out of the features: observation['mission']" in capsys.readouterr().out
    assert (spec_of(run)["frame_shape"], spec_of(run)["is_grid"]) == ([8 * 8 * 3 + 2], True)
    if agent == "nec":
        policy = nec.load(run, Board())
        seen = [policy.env.reset(seed=seed)[0] for seed in range(10)]
        assert policy.act_many(seen).tolist() == [each["board"].max() - 1 for each in seen]


def test_observation_keys_choose_members(capsys):
    assert spec_of(nec.train(Board(), steps=10, OBSERVATION_KEYS=["turn"]))["frame_shape"] == [2]
    for keys, message in [(["bord"], "Did you mean board"), (["mission"], "no fixed size"), ([], "no part")]:
        with pytest.raises(nec.UserError, match=message):
            nec.train(Board(), OBSERVATION_KEYS=keys)
    with pytest.raises(nec.UserError, match="members of a Dict"):
        nec.train(OBSERVATION_KEYS=["board"])


def test_wrappers_apply_in_order_and_must_be_named_again(capsys):
    names = f"[{TOY}Doubled,{TOY}PlusOne]"
    start = ["--env", "CartPole-v1", "--steps", 60, "--outdir", "run"]
    assert train(*start, WRAPPERS=names, EVAL_EPISODES=1) == 0
    for game in lines("results/run/train.json"):
        assert game["reward"] == 3 * game["length"]
    assert train("--demo", "--load", "run") == 2
    assert "would import" in capsys.readouterr().err
    assert train("--demo", "--load", "run", WRAPPERS=names) == 0
    assert train(WRAPPERS="[math:sqrt]") == train(WRAPPERS="[sqrt]") == 2


@pytest.mark.one_stack
def test_an_image_and_a_vector_are_both_used():
    options = {"EVAL_EPISODES": 30, "IMAGE_SIZE": 24, "EVAL_INTERVAL": 7000}
    whole = nec.train("nec/Errand-v0", steps=7000, outdir="whole", **options)
    assert (spec_of(whole)["frame_shape"], spec_of(whole)["vector"]) == ([24, 24, 3], 2)
    assert last_score(whole) > 0.7
    policy = nec.load(whole)
    observation = policy.env.reset(seed=0)[0]
    goals = [{**observation, "goal": np.float32(goal)} for goal in ([0, 0], [4, 4])]
    assert np.ptp(policy.values(goals), axis=0).min() > 0


@given(st.lists(st.integers(1, 6), min_size=1, max_size=4), st.integers(0, 1000))
def test_every_combination_has_a_number_and_comes_back(sizes, seed):
    space = gym.spaces.MultiDiscrete(sizes)
    to_own = actions_of(space, most=64)
    assert to_own.size == (sum(sizes) if np.prod(sizes) > 64 else np.prod(sizes)) == len(to_own.names)
    for action in to_own.draw(5, np.random.default_rng(seed)).tolist():
        assert space.contains(to_own(action))
        assert to_own.numbered(to_own(action)) == action


def test_a_box_gets_levels_from_bound_to_bound_and_a_mask_holds_in_each_dimension():
    to_own = actions_of(Box(np.float32([0, 3]), np.float32([4, 3])), 5)
    assert [to_own(number).tolist() for number in range(to_own.size)] == [[level, 3] for level in range(5)]
    assert to_own.numbered([2.8, 3]) == 3
    switches = actions_of(gym.spaces.MultiDiscrete([2, 3]))
    assert [switches(each).tolist() for each in np.flatnonzero(switches.legal(([0, 1], [1, 0, 1])))] == [[1, 0], [1, 2]]


def test_nec_learns_continuous_actions():
    assert last_score(nec.train(Aim(), steps=300, EXPLORATION_DURATION=200)) == 1


def test_a_large_product_is_learned_by_dimension_and_resumes_exactly():
    options = {"ENV_KWARGS": {"sizes": [3, 3, 3, 3]}, "EVAL_EPISODES": 50, "Q_HEAD_SHARE": 0.5, "EVAL_INTERVAL": 1500}
    whole = nec.train("nec/Dials-v0", steps=3000, outdir="whole", **options)
    nec.train(resume=nec.train("nec/Dials-v0", steps=1500, outdir="parts", **options), steps=3000)
    assert outcome("parts")["train"] == outcome("whole")["train"]
    assert last_score(whole) > 0.9
    policy = nec.load(whole)
    assert len(policy.memory.actions) == 12
    action = policy.act(np.float32([0.1, 0.5, 0.9, 0.1]))
    assert [policy.explain(dimension).action for dimension in range(4)] == (action + np.arange(0, 12, 3)).tolist()
    with pytest.raises(nec.UserError, match="every combination"):
        nec.train("nec/Dials-v0", agent="ppo", ENV_KWARGS={"sizes": [9, 9, 9]})


@pytest.mark.parametrize(
    "env",
    [
        pytest.param("MiniGrid-DoorKey-5x5-v0", marks=needs("minigrid")),
        pytest.param("MinAtar/SpaceInvaders-v1", marks=needs("minatar")),
    ],
)
def test_the_extras_ids_work_as_they_are_and_resume_exactly(env):
    options = {"EVAL_EPISODES": 0, "LEARNING_START_STEP": 100}
    assert spec_of(nec.train(env, steps=400, outdir="whole", **options))["is_grid"]
    nec.train(resume=nec.train(env, steps=290, outdir="parts", **options), steps=400)
    assert outcome("parts")["agent"]["weights"] == outcome("whole")["agent"]["weights"]


def test_a_simulators_types_without_a_module_do_not_stop_a_run():
    class Nameless(type):
        @property
        def __module__(cls):
            raise AttributeError

    def make():
        env = Aim()
        env.world = Nameless("Handle", (), {})()
        return env

    assert spec_of(nec.train(make, steps=5))["actions"] == 5
