"""The one view of an environment that the loop and the agents have."""

from __future__ import annotations

import contextlib
from typing import Any, NamedTuple

import numpy as np

from nec.env.frames import FrameStack
from nec.env.libraries import gym
from nec.env.make import make_env
from nec.errors import RunError, UserError
from nec.experience import Spec, fingerprint
from nec.quiet import silenced
from nec.seeds import seed_globals
from nec.state import State

MAX_REWARD = 1e15  # squared errors must fit in float32
DEFAULT_FPS = 30


class Outcome(NamedTuple):
    observation: np.ndarray
    reward: float
    terminal: bool
    last: bool
    life_lost: bool


def action_numbers(space: Any) -> range:
    """The environment's own number for each of the agent's actions."""
    if isinstance(space, gym.spaces.Discrete):
        return range(int(space.start), int(space.start + space.n))
    if isinstance(space, gym.spaces.Box):
        raise UserError(
            "this environment's actions are continuous, and episodic control keeps one memory per discrete "
            "action. Such tasks are for --agent sac, which this version does not have yet; "
            "until then, wrap the environment to offer a Discrete set of actions."
        )
    raise UserError(f"the action space {space} is not supported. Wrap the environment to make it Discrete.")


class EnvWrapper:
    """Gives stacked frames, counts actions from 0, keeps the game's raw score, and can replay a game.

    `env` is a Gym environment or an id. `life_ends_return` makes a lost Atari life `terminal`.
    """

    def __init__(self, env: Any, window: int = 1, image_size: int = 84, life_ends_return: bool = False) -> None:
        self.env = make_env(env) if isinstance(env, str) else env
        self._life_ends_return = life_ends_return
        self._action_numbers = action_numbers(self.env.action_space)
        self._stack = FrameStack(self.env.observation_space, window, image_size)
        frames = self._stack.to_frame
        self.spec = Spec(frames.shape, frames.dtype, window, len(self._action_numbers), frames.one_hot)
        self.score = 0.0
        self._seed = 0
        self._has_rendered = False
        self._actions: list[int] = []

    @property
    def steps(self) -> int:
        """The length of the current game so far."""
        return len(self._actions)

    @property
    def time_limit(self) -> int | None:
        return getattr(getattr(self.env, "spec", None), "max_episode_steps", None)

    @property
    def action_names(self) -> list[str]:
        return getattr(self.env, "action_names", None) or [f"action {number}" for number in self._action_numbers]

    @property
    def fps(self) -> float:
        return getattr(self.env, "metadata", {}).get("render_fps") or DEFAULT_FPS

    def reset(self, seed: int) -> np.ndarray:
        self._seed, self._actions, self.score = seed, [], 0.0
        seed_globals(seed)
        try:
            observation, _ = self.env.reset(seed=seed)
            self.observation = self._stack.start(observation)
        except Exception as error:
            raise RunError(f"the environment's reset() failed: {error!r}") from error
        return self.observation

    def step(self, action: int) -> Outcome:
        try:
            observation, reward, terminated, truncated, info = self.env.step(self._action_numbers[action])
            self.observation = self._stack.push(observation)
            reward = float(np.asarray(reward).item())
            if not abs(reward) <= MAX_REWARD:
                raise ValueError(f"the reward is {reward}; it must be finite and at most {MAX_REWARD:g} in size")
        except Exception as error:
            raise RunError(f"the environment's step() failed: {error!r}") from error
        self._actions.append(int(action))
        self.score += reward
        life_lost = isinstance(info, dict) and bool(info.get("life_lost"))
        terminal = bool(terminated) or (self._life_ends_return and life_lost)
        return Outcome(self.observation, reward, terminal, bool(terminated or truncated), life_lost)

    def render(self) -> np.ndarray:
        """The current scene as an RGB image."""
        try:
            with contextlib.nullcontext() if self._has_rendered else silenced():  # SDL reports what it probes
                image = self.env.render()
            self._has_rendered = True
        except Exception as error:
            raise RunError(f"the environment's render() failed: {error!r}") from error
        if not (isinstance(image, np.ndarray) and image.ndim == 3 and image.shape[2] in (3, 4)):
            raise RunError("the environment's render() gave no RGB image")
        return np.ascontiguousarray(image[..., :3], np.uint8)

    def get_state(self) -> State:
        return {
            "seed": self._seed,
            "actions": np.array(self._actions, np.int32),
            "score": self.score,
            "fingerprint": fingerprint(self.observation),
        }

    def set_state(self, state: State) -> bool:
        """Replay the saved game. False if it went another way: the caller must then start a new one."""
        self.reset(state["seed"])
        if any(self.step(action).last for action in state["actions"]):
            return False
        return (fingerprint(self.observation), self.score) == (state["fingerprint"], state["score"])

    def close(self) -> None:
        self.env.close()
