import contextlib
import ctypes.util
import importlib.util
import json
import sys
from pathlib import Path

import numpy as np
import pytest

import nec
from nec.config import Kind, Overrides
from nec.env import suites
from nec.env.actions import actions_of
from nec.env.libraries import gym
from nec.registry import constants_for
from tests.helpers import TOY, lines, outcome, tiny, train

ECHO = TOY + "Echo-v0"


def task(env, agent="recurrent-sac", **constants):
    wrapped = nec.EnvWrapper.for_run(env, constants_for(agent, Kind(False), Overrides(None, constants)))
    wrapped.reset(0)
    return wrapped


def needs(module):
    return pytest.mark.skipif(not importlib.util.find_spec(module), reason=f"{module} is for the current stack")


def test_continuous_actions_are_scaled_to_each_dimensions_bounds_and_never_leave_them():
    space = gym.spaces.Box(np.float32([[0.1, -5], [3, 7]]), np.float32([[0.3, 5], [3, 9]]))
    to_own = actions_of(space)
    assert to_own([0, 0.5, 1, -1]) == pytest.approx(np.array([[0.2, 2.5], [3, 7]]))
    assert all(space.contains(to_own(np.full(4, value))) for value in (-1, 1, 50))


@pytest.mark.parametrize(
    "space",
    [gym.spaces.Box(0, np.inf, (1,)), gym.spaces.Box(0, 5, (1,), int), gym.spaces.Tuple([gym.spaces.Discrete(2)])],
)
def test_other_action_spaces_are_refused(space):
    with pytest.raises(nec.UserError, match="Wrap the environment"):
        actions_of(space)


def test_a_held_action_sums_rewards_and_components_and_stops_at_the_games_end():
    env = task(ECHO, ACTION_REPEAT=4, REWARD_FIELD="parts", STATE_WINDOW=2)
    steps = [(env.step([action]), env.components.tolist()) for action in (0.5, 0.25)]
    assert [(step.reward, step.last, parts) for step, parts in steps] == [(2, False, [2, 4]), (0.5, True, [0.5, 2])]
    assert (env.observation.tolist(), env.game()[:2]) == ([[0.5], [0.25]], (2.5, 2))


def test_a_time_limit_counts_agent_steps_and_is_not_terminal():
    env = task(TOY + "Endless-v0", ACTION_REPEAT=3, TIME_LIMIT=2)
    assert [env.step(0)[2:4] for _ in range(2)] == [(False, False), (False, True)]


def test_pixels_replace_the_observation_and_bring_the_defaults_for_images():
    assert (
        train("--env", TOY + "Cue_units-v0", "--steps", 5, "--outdir", "run", "--record", PIXELS=True, EVAL_EPISODES=1)
        == 0
    )
    assert json.loads(Path("results/run/run.json").read_text())["spec"]["window"] == 4
    assert nec.load("run", TOY + "Cue_units-v0").env.reset()[0][0, 0].tolist() == [200, 30, 30]


def test_keyword_arguments_reach_the_environment_and_chosen_info_the_log():
    constants = tiny("sac", ENV_KWARGS="{'length':3,'size':2}", INFO_KEYWORDS="time,action,absent", EVAL_EPISODES=0)
    assert train("--agent", "sac", "--env", ECHO, "--steps", 3, "--outdir", "run", **constants) == 0
    assert train("--resume", "run", "--steps", 6, "--env", ECHO) == 0
    game = lines("results/run/train.json")[1]
    assert (game["step"], game["time"], len(game["action"]), game["absent"]) == (6, 3, 2, None)


def test_pendulums_parts_add_up_to_its_reward_and_weights_choose_among_them():
    env = task("nec/PendulumParts-v1", REWARD_FIELD="parts")
    for action in np.linspace(-1, 1, 30):
        assert env.step([action]).reward == pytest.approx(env.components.sum())
    chosen = task("nec/PendulumParts-v1", REWARD_FIELD="parts", Q_WEIGHTS={"torque": 1, "angle": 2})
    assert chosen.spec.components == ("angle", "torque")


@pytest.mark.parametrize("name, hidden", [("CartPole", [1, 3]), ("Pendulum", [2])])
def test_a_task_without_velocities_is_otherwise_the_same(name, hidden):
    blind, whole = task(f"nec/{name}NoVel-v1"), task(f"{name}-v1")
    expected = whole.step([1] if whole.spec.continuous else 1).observation
    assert expected[0, hidden].all()
    expected[0, hidden] = 0
    assert (blind.step([1] if whole.spec.continuous else 1).observation == expected).all()
    assert blind.time_limit == whole.time_limit and blind.env.metadata["render_modes"]


def test_recall_pays_only_for_the_cue_from_five_steps_before():
    env = task("nec/Recall-v0")
    cue = env.observation[0, 0]
    steps = [env.step([cue]) for _ in range(6)]
    assert [(step.reward, step.terminal) for step in steps] == [(0, False)] * 5 + [(1, True)]
    assert not any(step.observation[0, 0] for step in steps)


def test_the_maze_has_walls_doors_and_a_count_of_cells():
    env = task("nec/Maze-v0", INFO_KEYWORDS=["visited"])
    places = [env.step(action).observation[0].tolist() for action in [1] * 6 + [2] * 2 + [1] * 2]
    assert (places[5], places[-1], env.game().info) == ([1, 5], [3, 7], {"visited": 9})


@pytest.mark.parametrize(
    "env, module, extra",
    [
        ("dm_control/cartpole-balance-v0", "dm_control", "dmc"),
        ("AntBulletEnv-v0", "pybullet", "bullet"),
        ("myoLegWalk-v0", "myosuite", "myo"),
    ],
)
def test_a_missing_extra_names_its_install_command(env, module, extra, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, module, None)
    assert train("--agent", "sac", "--env", env) == 2
    assert f'pip install ".[{extra}]"' in capsys.readouterr().err


@needs("dm_control")
def test_a_missing_renderer_names_the_fix(monkeypatch, capsys):
    monkeypatch.setattr(suites.os, "environ", {"MUJOCO_GL": "no such renderer"})
    with pytest.raises(nec.UserError, match="apt-get install libosmesa6"):
        suites.prepare("dm_control/cartpole-balance-v0", True, 64)


@needs("dm_control")
@pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="needs libosmesa6")
def test_deepmind_control_from_pixels():
    with contextlib.closing(task("dm_control/cartpole-balance-v0", PIXELS=True, IMAGE_SIZE=32)) as env:
        first = env.observation
        assert first.shape == (1, 32, 32, 3) and ([env.step([1]) for _ in range(40)][-1].observation != first).any()


@pytest.mark.parametrize(
    "env",
    [
        pytest.param("dm_control/cartpole-balance-v0", marks=needs("dm_control")),
        pytest.param("InvertedPendulumBulletEnv-v0", marks=needs("pybullet")),
    ],
)
def test_a_simulator_resumes_exactly(env):
    start = ["--agent", "ppo", "--env", env]
    for name, steps in (("whole", 200), ("halves", 110)):
        assert train(*start, "--steps", steps, "--outdir", name, **tiny("ppo", EVAL_EPISODES=0, TIME_LIMIT=60)) == 0
    assert train("--resume", "halves", "--steps", 200) == 0
    assert outcome("halves")["train"] == outcome("whole")["train"]
