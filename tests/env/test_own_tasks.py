"""Environments as people write them: the agent meets the task that the user gave, or is told why it cannot."""

import random
import threading
import uuid

import cv2
import numpy as np
import pytest

import nec
from nec.env.frames import FrameStack
from nec.env.images import image_levels
from nec.env.libraries import gym
from nec.env.make import make_env
from tests.helpers import lines, outcome, run_python

spaces = gym.spaces
QUICK = {"steps": 12, "EVAL_EPISODES": 1}


class Wage(gym.Env):
    """One step, which pays `prize`."""

    observation_space, action_space = spaces.Box(-9, 9, (1,)), spaces.Discrete(2)

    def __init__(self, prize=1.0):
        self.prize = prize

    def reset(self, *, seed=None, options=None):
        return self.show(), {}

    def show(self):
        return np.ones(1, np.float32)

    def pay(self):
        return self.prize

    def step(self, action):
        return self.show(), self.pay(), True, False, {}


def paid(env, **options):
    """The rewards that training, evaluation and a loaded policy's environment meet."""
    folder = nec.train(env, **QUICK, **options)
    loaded = nec.load(folder, env).env
    loaded.reset(seed=0)
    games = [*lines(folder / "train.json"), *lines(folder / "evaluation.json")]
    return {*(game["reward"] for game in games), loaded.step(0)[1]}


def test_a_task_drawn_from_the_global_generators_is_one_task_everywhere():
    assert len(paid(lambda: Wage(random.random() + np.random.random()), envs=3, ENV_PROCESSES=1)) == 1


class Lottery(Wage):
    def __init__(self, size):
        self.prize = np.random.default_rng().random(size)

    def pay(self):
        return float(np.sum(self.prize))


@pytest.mark.parametrize("size", [None, 5])
def test_a_task_drawn_from_an_unseeded_source_is_refused_unless_it_is_one_object(size):
    with pytest.raises(nec.UserError, match="differ in prize, which its constructor draws"):
        nec.train(lambda: Lottery(size))
    assert len(paid(Lottery(size))) == 1


def test_copies_may_differ_in_what_is_not_the_task():
    class Named(Wage):
        def __init__(self):
            self.prize, self.name, self.handle = 2.0, uuid.uuid4().hex, id(self)

    folder = nec.train(Named, **QUICK)
    assert lines(nec.train(Named, resume=folder, steps=20) / "train.json")[-1]["step"] == 20


class Simulated(Wage, gym.utils.EzPickle):
    def __init__(self):
        gym.utils.EzPickle.__init__(self)
        self.physics, self.handle = {"gravity": [1.0]}, threading.Lock()

    def pay(self):
        return self.physics["gravity"][0]


def test_a_change_to_an_ezpickle_environment_reaches_every_copy_and_worker():
    env = Simulated()
    env.physics["gravity"][0] = 7.0
    assert paid(gym.wrappers.TimeLimit(env, 5), ENV_PROCESSES=1) == {7}


def test_a_copy_that_loses_a_setting_and_an_object_that_cannot_be_copied_are_refused():
    class Forgetful(Wage):
        def __deepcopy__(self, memo):
            return Forgetful()

    for env, message in [(Forgetful(3), "turns its prize from 3 into 1"), (Wage(threading.Lock()), "cannot be copied")]:
        with pytest.raises(nec.UserError, match=message):
            nec.train(env)


class Clock(Wage):
    def reset(self, *, seed=None, options=None):
        self.time = 0
        return super().reset()

    def step(self, action):
        self.time += 1
        return super().step(action)


def test_a_wrappers_function_reads_its_own_copy():
    clock = Clock()
    clock.reset()
    assert paid(gym.wrappers.TransformReward(clock, lambda reward: 10 * clock.time)) == {10}


def test_a_function_that_wraps_one_object_every_time_is_refused():
    env = Wage()
    with pytest.raises(nec.UserError, match="same environment every time"):
        nec.train(lambda: gym.wrappers.TimeLimit(env, 5))


class Centred(gym.ObservationWrapper):
    total, count = 0.0, 0

    def observation(self, observation):
        self.total, self.count = self.total + observation, self.count + 1
        return observation - self.total / self.count


class Blurred(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.noise, self.calls = np.random.default_rng(0), 0

    def observation(self, observation):
        self.calls += 1
        return observation + self.noise.normal()


@pytest.mark.parametrize("wrapper", [Centred, gym.wrappers.NormalizeReward, gym.wrappers.NormalizeObservation])
def test_a_wrapper_with_running_statistics_is_refused(wrapper):
    with pytest.raises(nec.UserError, match=f"{wrapper.__name__} changes with what it has seen"):
        nec.train(wrapper(gym.make("CartPole-v1")))


@pytest.mark.parametrize("wrapper", [Blurred, gym.wrappers.RecordEpisodeStatistics])
def test_wrappers_with_noise_or_counters_are_fine(wrapper):
    assert lines(nec.train(wrapper(gym.make("CartPole-v1")), **QUICK) / "evaluation.json")


def test_spaces_of_the_class_and_a_generator_that_reset_forgets_are_seeded():
    class Chancy(Wage):
        goal_space = spaces.Box(0, 1, (1,))

        def pay(self):
            return float(self.goal_space.sample()[0] + self.action_space.sample() + self.np_random.random())

    nec.train(Chancy, steps=30, outdir="quiet", EVAL_EPISODES=0)
    nec.train(Chancy, steps=30, outdir="watched", EVAL_INTERVAL=5)
    assert outcome("quiet")["train"] == outcome("watched")["train"]
    assert len({game["reward"] for game in lines("results/quiet/train.json")}) == 30


class Endless(Wage):
    def step(self, action):
        return self.show(), 1.0, False, False, {}


def test_a_declared_limit_holds_in_a_bare_wrapper_and_a_wrappers_limit_in_evaluation():
    env = Endless()
    env.spec = gym.envs.registration.EnvSpec("Endless-v0", entry_point=Endless, max_episode_steps=2)
    wrapped = nec.EnvWrapper(env)
    wrapped.reset(0)
    assert [wrapped.step(0).last for _ in range(2)] == [False, True]
    folder = nec.train(gym.wrappers.TimeLimit(Endless(), 9), EVAL_MAX_STEPS=3, **QUICK)
    assert lines(folder / "evaluation.json")[0]["lengths"] == [9]


def nested(*order, size=1):
    env = Wage()
    env.observation_space = spaces.Tuple(
        [spaces.Dict([(name, spaces.Box(0, 9, (size,))) for name in order]), spaces.Discrete(2)]
    )
    return env


def test_a_loaded_agent_reads_members_by_name(monkeypatch):
    observation = ({"a": [1.0], "b": [2.0], "c": [3.0]}, 1)
    monkeypatch.setattr(Wage, "show", lambda _: observation)
    folder = nec.train(nested("b", "a"), **QUICK)
    later = nec.train(nested("a", "b"), load=folder, **QUICK)
    for run in (folder, later):
        assert nec.load(run, nested("a", "b"))._wrapper._stack.start(observation).tolist() == [[2, 1, 0, 1]]
    with pytest.raises(nec.UserError, match=r"it had observation\[0\]\['b'\]"):
        nec.load(folder, nested("a", "c"))


@pytest.mark.parametrize(
    "space, observation",
    [
        (spaces.Discrete(3, start=1), 0),
        (spaces.Discrete(3), 1.5),
        (spaces.MultiDiscrete([2, 3]), [2, 0]),
        (spaces.MultiBinary(2), [0, 2]),
        (spaces.Dict(a=spaces.Discrete(2), b=spaces.Discrete(2)), {"a": 0, "b": -1}),
    ],
)
def test_a_discrete_value_outside_its_space_is_an_error(space, observation):
    with pytest.raises(ValueError, match="outside its space"):
        FrameStack(space, 1, 84).start(observation)


def test_a_member_keeps_its_fractions_and_discrete_ones_their_places():
    space = spaces.Tuple([spaces.Box(0, 9, (1,), np.uint8), spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(2)])
    assert FrameStack(space, 1, 84).start(([2.5], [1, 2], [1, 0])).tolist() == [[2.5, 0, 1, 0, 0, 1, 1, 0]]


@pytest.mark.parametrize(
    "space, seen, values, expected",
    [
        (spaces.Box(0, 65535, (8, 8, 1), np.uint16), [0, 100], [0, 50, 100, 65535], [0, 112, 223, 255]),
        (spaces.Box(-1e30, 1e30, (8, 8, 1)), [-1, 1], [-1e30, -1, 1, 5e29], [0, 32, 223, 239]),
        (spaces.Box(0, 1, (8, 8, 1)), [0, 255], [0, 100, 255, 300], [0, 100, 255, 255]),
        (spaces.Box(0, 1, (8, 8, 1)), [0, 0.5], [0, 0.4, 1, 1.1], [0, 102, 255, 255]),
    ],
)
def test_an_images_bytes_go_to_the_values_that_it_really_has(space, seen, values, expected):
    stack = FrameStack(space, 1, 8, {"levels": image_levels(space, [np.array(seen)])})
    assert [stack.start(np.full(space.shape, value)).item(0) for value in values] == expected


def test_pixels_far_outside_their_bounds_are_an_error():
    with pytest.raises(ValueError, match="far outside its bounds"):
        FrameStack(spaces.Box(0, 1, (8, 8, 1)), 1, 8).start(np.full((8, 8, 1), 200.0))


def test_a_feature_keeps_the_precision_that_it_has_and_a_table_its_axes():
    class Fine(Wage):
        def show(self):
            return np.array([1e6 + 1e-3 * self.np_random.random()])

    assert [nec.load(nec.train(env, **QUICK), env).agent.spec.dtype for env in (Fine, Wage)] == ["float64", "float32"]

    def table(*shape):
        env = Wage()
        env.observation_space, env.show = spaces.Box(0, 1, shape), lambda: np.zeros(shape)
        return env

    folder = nec.train(table(2, 3), **QUICK)
    nec.load(folder, table(6))
    with pytest.raises(nec.UserError, match=r"of \[2, 3\], and this one has observation of \[3, 2\]"):
        nec.load(folder, table(3, 2))


class Dim(Wage):
    observation_space = spaces.Box(0, 255, (16, 16), np.uint8)

    def show(self):
        return self.prize * np.eye(16, dtype=np.uint8)


def test_a_loaded_agent_keeps_the_scale_that_it_was_trained_on():
    folder = nec.train(Dim(2), IMAGE_SIZE=16, CONVS=[], **QUICK)
    assert nec.load(folder, Dim(200))._wrapper._stack.start(Dim(1).show()).max() == 112


@pytest.mark.parametrize("shape", [(84, 84, 12), (8, 64, 64), (2, 16, 16, 3)])
def test_a_stack_of_images_is_refused(shape):
    env = Wage()
    env.observation_space, env.show = spaces.Box(0, 255, shape, np.uint8), lambda: np.zeros(shape, np.uint8)
    with pytest.raises(nec.UserError, match="STATE_WINDOW"):
        nec.train(env)


@pytest.mark.parametrize("space", [spaces.Box(-1e12, 1, (2,)), spaces.Box(0, 65504, (1,), np.float16)])
def test_bounds_that_stand_for_none_are_refused(space):
    env = Wage()
    env.action_space = space
    with pytest.raises(nec.UserError, match="stand for none"):
        nec.train(env, agent="ppo")


def test_a_vector_of_environments_is_refused():
    with pytest.raises(nec.UserError, match="--envs"):
        nec.train(lambda: gym.vector.SyncVectorEnv([Wage] * 2))


def test_the_old_api_is_named_also_behind_an_id():
    class NoInfo(Wage):
        def reset(self, **options):
            return self.show()

    gym.register("NoInfo-v0", NoInfo, max_episode_steps=5)
    foreign = Wage()
    foreign.action_space = range(2)
    for env, message in [("NoInfo-v0", r"old Gym API: its reset\(\) gives no info"), (foreign, "action_space is a")]:
        with pytest.raises(nec.UserError, match=message):
            nec.train(env)


def test_an_id_of_the_users_own_wins_over_the_atari_game(monkeypatch):
    spec = gym.envs.registration.EnvSpec("Boxing-v4", entry_point=Wage)
    monkeypatch.setitem(gym.envs.registry, "Boxing-v4", spec)
    assert type(make_env("Boxing-v4").unwrapped) is Wage
    assert make_env("Pong-v4").game == "Pong"
    before_ale = """
from nec.env.make import gym, make_env
gym.register("Pong-v0", "tests.toy_envs:Counter")
print(make_env("Qbert").game, type(make_env("Pong-v0").unwrapped).__name__)
"""
    assert run_python(before_ale).stdout == "Qbert Counter\n"


def test_keywords_go_with_a_loaded_run_to_any_function_that_takes_them():
    folder = nec.train(Wage, ENV_KWARGS={"prize": 4.0}, **QUICK)
    loaded = [nec.load(folder, env).env.prize for env in (lambda **options: Wage(**options), lambda: Wage(2), Wage(3))]
    assert loaded == [4, 2, 3]


@pytest.mark.parametrize("picture", [np.full((9, 9), 0.8), np.full((9, 9, 4), 204.0), np.full((9, 9, 1), 204)])
def test_what_is_rendered_keeps_its_brightness_in_videos_and_as_pixels(picture):
    env = Wage()
    env.render_mode, env.render = "rgb_array", lambda: picture
    folder = nec.train(env, record=True, PIXELS=True, **QUICK)
    assert cv2.VideoCapture(str(folder / "12_0.mp4")).read()[1].mean() == pytest.approx(204, abs=4)
    assert nec.load(folder, env).env.reset()[0].min() == 204
