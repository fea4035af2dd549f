"""Small tasks that each ask one thing of an agent. Their ids start with `nec/`."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from nec.env.libraries import gym

spaces = gym.spaces
_RENDERS = {"render_modes": ["rgb_array"], "render_fps": 15}


class Hidden(gym.ObservationWrapper):
    """Some features read 0, so they have to be worked out from the past."""

    def __init__(self, env: Any, features: list[int]) -> None:
        super().__init__(env)
        self._is_hidden = np.isin(np.arange(env.observation_space.shape[0]), features)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        return np.where(self._is_hidden, np.float32(0), observation)


class PendulumParts(gym.Wrapper):
    """`info["parts"]` has the three terms whose sum is Pendulum's reward."""

    def step(self, action: np.ndarray) -> tuple:
        angle, speed = self.unwrapped.state
        torque = np.clip(action, self.action_space.low, self.action_space.high)[0]
        from_upright = (angle + np.pi) % (2 * np.pi) - np.pi
        parts = {"angle": -(from_upright**2), "speed": -0.1 * speed**2, "torque": -0.001 * torque**2}
        *outcome, info = self.env.step(action)
        return (*outcome, {**info, "parts": parts})


class Recall(gym.Env):
    """Shows -1 or 1 once, and `delay` steps later pays the action times that cue. Without memory the mean is 0."""

    def __init__(self, delay: int = 5) -> None:
        self.observation_space, self.action_space = spaces.Box(-1, 1, (2,)), spaces.Box(-1, 1, (1,))
        self._delay = delay

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self._cue, self._time = self.np_random.choice([-1, 1]), 0
        return np.array([self._cue, 0], np.float32), {}

    def step(self, action: np.ndarray) -> tuple:
        is_answer = self._time == self._delay
        self._time += 1
        observation = np.array([0, self._time == self._delay], np.float32)
        return observation, float(is_answer * self._cue * action[0]), is_answer, False, {}


class Maze(gym.Env):
    """Rooms joined by doors. With `goal`, the far corner pays 1 and ends the game; otherwise nothing pays.

    `info["visited"]` counts the cells that this environment has been in, over all its games.
    """

    metadata = _RENDERS
    MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))

    def __init__(self, rooms: int = 4, side: int = 5, goal: bool = False, render_mode: str | None = None) -> None:
        self.render_mode, self._goal = render_mode, goal
        rows, columns = np.indices((rooms * (side + 1) + 1,) * 2)
        across, down = columns % (side + 1), rows % (side + 1)
        self._walls = ((down == 0) & (across != (side + 1) // 2)) | ((across == 0) & (down != (side + 1) // 2))
        self._walls[[0, -1]] = self._walls[:, [0, -1]] = True
        self._visited = np.zeros_like(self._walls)
        self.observation_space, self.action_space = spaces.Box(0, len(rows) - 1, (2,)), spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        self._place = (1, 1)
        self._visited[self._place] = True
        return np.array(self._place, np.float32), {}

    def step(self, action: int) -> tuple:
        down, across = self.MOVES[action]
        ahead = (self._place[0] + down, self._place[1] + across)
        self._place = self._place if self._walls[ahead] else ahead
        self._visited[self._place] = True
        arrived = self._goal and min(self._place) == len(self._walls) - 2
        return np.array(self._place, np.float32), float(arrived), arrived, False, {"visited": int(self._visited.sum())}

    def render(self) -> np.ndarray:
        image = np.where(self._walls[..., None], (70, 70, 70), (240, 240, 240)).astype(np.uint8)
        image[self._place] = (200, 30, 30)
        return image.repeat(8, 0).repeat(8, 1)


class Dot(gym.Env):
    """An image of a soft dot, which the action moves. The nearer it is to the middle, the more it pays."""

    metadata = _RENDERS

    def __init__(self, side: int = 32, render_mode: str | None = None) -> None:
        self.render_mode, self._grid = render_mode, np.linspace(-1.25, 1.25, side)
        self.observation_space = spaces.Box(0, 255, (side, side, 1), np.uint8)
        self.action_space = spaces.Box(-1, 1, (2,))

    def _image(self) -> np.ndarray:
        down, across = np.exp(-(((self._grid - self._place[:, None]) / 0.3) ** 2))
        return (255 * np.outer(down, across)).astype(np.uint8)[..., None]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self._place = self.np_random.uniform(-1, 1, 2)
        return self._image(), {}

    def step(self, action: np.ndarray) -> tuple:
        self._place = np.clip(self._place + 0.25 * action, -1, 1)
        return self._image(), float(1 - np.linalg.norm(self._place) / np.sqrt(2)), False, False, {}

    def render(self) -> np.ndarray:
        return self._image().repeat(3, 2).repeat(4, 0).repeat(4, 1)


class Errand(gym.Env):
    """The image shows where a square is, and the vector where it has to go. Arriving pays 1 and ends the game."""

    metadata, action_names, feature_names = _RENDERS, ("up", "right", "down", "left"), ("goal row", "goal column")
    CELLS, PIXELS = 5, 8

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode, side = render_mode, self.CELLS * self.PIXELS
        image, goal = spaces.Box(0, 255, (side, side, 3), np.uint8), spaces.Box(0, self.CELLS - 1, (2,))
        self.observation_space, self.action_space = spaces.Dict(camera=image, goal=goal), spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        cells = self.np_random.choice(self.CELLS**2, 2, replace=False)
        self._place, self._goal = np.column_stack(np.divmod(cells, self.CELLS))
        return self._seen(), {}

    def step(self, action: int) -> tuple:
        self._place = np.clip(self._place + Maze.MOVES[action], 0, self.CELLS - 1)
        arrived = bool((self._place == self._goal).all())
        return self._seen(), float(arrived), arrived, False, {}

    def _seen(self) -> dict[str, np.ndarray]:
        return {"camera": self.render(), "goal": self._goal.astype(np.float32)}

    def render(self) -> np.ndarray:
        image, (top, left) = (
            np.full(self.observation_space["camera"].shape, 30, np.uint8),
            self.PIXELS * self._place + 2,
        )
        image[top : top + 4, left : left + 4] = (230, 80, 40)
        return image


class Dials(gym.Env):
    """Each feature says where one dial belongs. A game is one step, and pays the share of dials that are right."""

    def __init__(self, sizes: Sequence[int] = (3, 4, 5)) -> None:
        self.observation_space, self.action_space = spaces.Box(0, 1, (len(sizes),)), spaces.MultiDiscrete(sizes)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self._wanted = self.np_random.integers(self.action_space.nvec)
        places = self._wanted + self.np_random.uniform(0.2, 0.8, len(self._wanted))
        return (places / self.action_space.nvec).astype(np.float32), {}

    def step(self, action: np.ndarray) -> tuple:
        return np.zeros(len(action), np.float32), float(np.mean(action == self._wanted)), True, False, {}


class Lottery(gym.Env):
    """A sure 0.5, or a ticket that pays 1 but costs 100 three times in a hundred. No observation comes twice."""

    action_names = ("sure", "gamble")

    def __init__(self) -> None:
        self.observation_space, self.action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        return self.np_random.uniform(-1, 1, 2).astype(np.float32), {}

    def step(self, action: int) -> tuple:
        reward = (-100.0 if self.np_random.random() < 0.03 else 1.0) if action else 0.5
        return np.zeros(2, np.float32), reward, True, False, {}


def _register_variant(name: str, original: str, wrapper: Any, *arguments: Any) -> None:
    def make(**options: Any) -> Any:
        return wrapper(gym.make(original, disable_env_checker=True, **options).unwrapped, *arguments)

    spec = gym.spec(original)
    gym.register(name, make, max_episode_steps=spec.max_episode_steps, reward_threshold=spec.reward_threshold)


_register_variant("nec/CartPoleNoVel-v1", "CartPole-v1", Hidden, [1, 3])
_register_variant("nec/PendulumNoVel-v1", "Pendulum-v1", Hidden, [2])
_register_variant("nec/PendulumParts-v1", "Pendulum-v1", PendulumParts)
gym.register("nec/Recall-v0", Recall)
gym.register("nec/Maze-v0", Maze, max_episode_steps=100)
gym.register("nec/MazeGoal-v0", Maze, max_episode_steps=200, kwargs={"rooms": 3, "goal": True})
gym.register("nec/Dot-v0", Dot, max_episode_steps=50)
gym.register("nec/Errand-v0", Errand, max_episode_steps=12)
gym.register("nec/Dials-v0", Dials)
gym.register("nec/Lottery-v0", Lottery)
