import numpy as np
import pytest

from nec import EnvWrapper, UserError
from nec.env.frames import FrameStack
from nec.env.images import is_image
from nec.env.libraries import gym
from tests.toy_envs import Counter

Box = gym.spaces.Box


def test_vectors_keep_their_precision_and_do_not_share_the_environments_array():
    env = EnvWrapper(Counter())
    first = env.reset(2**30 + 1)
    second = env.step(0).observation
    env.step(0)
    assert (first.tolist(), second.tolist()) == ([[2**30 + 1, 0]], [[2**30 + 1, 1]])


@pytest.mark.parametrize(
    "space, expected",
    [
        (Box(0, 255, (210, 160, 3), np.uint8), True),
        (Box(0, 1, (3, 64, 64)), True),
        (Box(0, 255, (10, 10), np.uint8), True),
        (gym.spaces.Dict(pixels=Box(0, 255, (64, 64, 3), np.uint8)), True),
        (Box(0, 255, (128,), np.uint8), False),
        (Box(-1, 1, (10, 10)), False),
        (Box(-np.inf, np.inf, (64, 64, 1)), False),
        (Box(0, 1, (16, 16, 16)), False),
    ],
)
def test_what_counts_as_an_image(space, expected):
    assert is_image(space) == expected


def test_float_planes_become_bytes_with_channels_last():
    planes = np.ones((3, 16, 16), np.float32) * np.array([-1, 0, 1], np.float32)[:, None, None]
    stacked = FrameStack(Box(-1, 1, planes.shape), 2, 8).start(planes)
    assert (stacked.shape, stacked[1, 4, 4].tolist()) == ((2, 8, 8, 3), [0, 128, 255])


def test_discrete_parts_become_one_hot():
    space = gym.spaces.Tuple([Box(0, 9, (1,)), gym.spaces.Discrete(3, start=1)])
    stack = FrameStack(space, 1, 84)
    assert stack.start((np.array([2.5]), 3)).tolist() == [[2.5, 0, 0, 1]]
    assert stack.to_frame.one_hot == ((1, 4),)


def test_observations_of_no_fixed_size_are_refused():
    with pytest.raises(UserError, match="Text"):
        FrameStack(gym.spaces.Dict(a=Box(0, 1, (1,)), b=gym.spaces.Text(5)), 1, 84)
