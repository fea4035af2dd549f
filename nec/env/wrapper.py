"""The one view of an environment that the loop and the agents have."""

from __future__ import annotations

import contextlib
import copy
import functools
import json
from typing import Any, Callable, Mapping, NamedTuple, Sequence

import numpy as np

from nec.config import Constants
from nec.core.errors import RunError
from nec.core.experience import LEGAL, Arrays, Spec, fingerprint
from nec.core.quiet import silenced
from nec.core.state import State
from nec.env.actions import MOST_ENUMERATED, actions_of
from nec.env.frames import FrameStack
from nec.env.layers import attribute, declared_limit, time_limit_of, with_time_limit
from nec.env.make import make_env
from nec.env.masks import MASK, legal_actions
from nec.env.names import action_names, feature_names
from nec.env.pictures import as_rgb
from nec.env.protocol import COMPONENTS, RunsTimeLimit, make_task
from nec.env.seeding import Seeder

MAX_REWARD = 1e15  # squared errors must fit in float32
DEFAULT_FPS = 30


class Outcome(NamedTuple):
    observation: np.ndarray
    reward: float
    terminal: bool
    last: bool
    life_lost: bool
    aside: Arrays


class View(NamedTuple):
    observation: np.ndarray
    aside: Arrays


class Game(NamedTuple):
    reward: float
    length: int
    info: Mapping[str, Any]  # the chosen fields of its last step


class GameRecord:
    """All that is needed to play a game again up to its present step."""

    def __init__(self, seed: int, observation: np.ndarray) -> None:
        self.seed, self.observation, self.score = seed, observation, 0.0
        self.actions: list[Any] = []

    def add(self, action: Any, outcome: Outcome) -> None:
        self.actions.append(action)
        self.observation = outcome.observation
        self.score += outcome.reward

    def get_state(self) -> State:
        actions = np.array(self.actions)
        return {
            "seed": self.seed,
            "actions": actions if actions.ndim > 1 else actions.astype(np.int32),
            "score": self.score,
            "fingerprint": fingerprint(self.observation),
        }


class EnvWrapper:
    """Gives stacked frames, keeps the game's raw score, and can replay a game.

    `env` is a Gym environment or an id. `life_ends_return` makes a lost Atari life `terminal`. Discrete actions
    count from 0, and continuous ones lie from -1 to 1, or have `action_levels` each.
    """

    def __init__(
        self,
        env: Any,
        window: int = 1,
        image_size: int = 84,
        life_ends_return: bool = False,
        info_keywords: Sequence[str] = (),
        reading: State | None = None,
        action_levels: int | None = None,
        most_combinations: int = MOST_ENUMERATED,
        screens: bool = True,
    ) -> None:
        self.env = make_env(env) if isinstance(env, str) else with_time_limit(env)
        self._seeder = Seeder(self.env)
        self._life_ends_return, self._info_keywords = life_ends_return, info_keywords
        self.to_own = actions = actions_of(self.env.action_space, action_levels, most_combinations)
        self._stack = stack = FrameStack(self.env.observation_space, window, image_size, reading, screens)
        frames, beside = stack.to_frame, stack.to_vector if stack.to_vector is not stack.to_frame else None
        self.spec = Spec(
            frames.shape,
            frames.dtype,
            window,
            actions.size,
            (beside or frames).one_hot,
            actions.continuous,
            components=attribute(self.env, "component_names") or (),
            factors=actions.factors,
            masked=bool((reading or {}).get("masks")),
            is_grid=frames.is_grid,
            vector=beside.shape[0] if beside else 0,
        )
        self.aside: Arrays = {}
        self._game = GameRecord(0, np.zeros(0))
        self._info: Mapping[str, Any] = {}
        self._has_rendered = False

    @classmethod
    def for_run(
        cls,
        source: Any,
        constants: Constants,
        render: bool = False,
        reading: State | None = None,
        screens: bool = False,
    ) -> EnvWrapper:
        env = make_task(source, constants, render, bool((reading or {}).get("masks")))
        frames = constants.STATE_WINDOW, constants.IMAGE_SIZE
        actions = constants.get("ACTION_LEVELS"), constants.get("ACTION_COMBINATIONS", MOST_ENUMERATED)
        return cls(env, *frames, constants.LIFE_ENDS_RETURN, constants.INFO_KEYWORDS, reading, *actions, screens)

    def read(self, observation: Any, is_first: bool) -> View:
        """For a game that is played elsewhere."""
        return _read(self._stack, observation, is_first)

    def reader(self) -> Callable[[Any, bool], View]:
        """The same, with frames of its own."""
        return functools.partial(_read, copy.copy(self._stack))

    @property
    def view(self) -> View:
        return View(self.observation, self.aside)

    @property
    def observation(self) -> np.ndarray:
        return self._game.observation

    @property
    def score(self) -> float:
        return self._game.score

    @property
    def steps(self) -> int:
        """The length of the current game so far."""
        return len(self._game.actions)

    @property
    def components(self) -> np.ndarray | None:
        """Those of the latest reward."""
        return self._info[COMPONENTS] if self.spec.components else None

    @property
    def time_limit(self) -> int | None:
        """The one that the environment declares."""
        return declared_limit(self.env) or time_limit_of(self.env, but=RunsTimeLimit)

    @property
    def action_names(self) -> list[str]:
        return action_names(self.env, self.to_own.names)

    @property
    def feature_names(self) -> list[str]:
        return feature_names(self.env, self._stack.to_vector.names) if self._stack.to_vector else []

    @property
    def fps(self) -> float:
        return getattr(self.env, "metadata", {}).get("render_fps") or DEFAULT_FPS

    def reset(self, seed: int) -> np.ndarray:
        try:
            observation, info = self._seeder.reset(seed)
            self._game = GameRecord(seed, self._stack.start(observation))
            self._look_aside(info, 0, False)
        except Exception as error:
            raise RunError(f"the environment's reset() failed: {error!r}") from error
        return self.observation

    def step(self, action: Any) -> Outcome:
        try:
            observation, reward, terminated, truncated, info = self.env.step(self.to_own(action))
            observation = self._stack.push(observation)
            self._look_aside(info, self.steps + 1, terminated or truncated)
            reward = float(np.asarray(reward).item())
            if not abs(reward) <= MAX_REWARD:
                raise ValueError(f"the reward is {reward}; it must be finite and at most {MAX_REWARD:g} in size")
        except Exception as error:
            raise RunError(f"the environment's step() failed: {error!r}") from error
        self._info = info if isinstance(info, dict) else {}
        life_lost = bool(self._info.get("life_lost"))
        terminal = bool(terminated) or (self._life_ends_return and life_lost)
        outcome = Outcome(observation, reward, terminal, bool(terminated or truncated), life_lost, self.aside)
        self._game.add(np.array(action).tolist(), outcome)
        return outcome

    def _look_aside(self, info: Any, step: int, is_over: bool) -> None:
        self.aside = self._stack.aside
        if self.spec.masked:
            try:
                self.aside = {**self.aside, LEGAL: legal_actions(self.to_own, info[MASK], is_over)}
            except ValueError as error:
                raise ValueError(f"at step {step} of the game, {error}") from None

    def game(self) -> Game:
        """The current game so far. A chosen field that its latest `info` lacks is None."""
        fields = {name: self._info.get(name) for name in self._info_keywords}
        text = json.dumps(fields, skipkeys=True, default=lambda value: getattr(value, "tolist", value.__str__)())
        return Game(self.score, self.steps, json.loads(text, parse_constant=lambda _: None))

    def render(self) -> np.ndarray:
        """The current scene as an RGB image."""
        try:
            with contextlib.nullcontext() if self._has_rendered else silenced():  # SDL reports what it probes
                image = self.env.render()
            self._has_rendered = True
            return as_rgb(image)
        except Exception as error:
            raise RunError(f"the environment's render() failed: {error!r}") from error

    def get_state(self) -> State:
        return self._game.get_state()

    def set_state(self, state: State) -> bool:
        """Replay the saved game. False if it went another way: the caller must then start a new one."""
        self.reset(state["seed"])
        if any(self.step(action).last for action in state["actions"].tolist()):
            return False
        return (fingerprint(self.observation), self.score) == (state["fingerprint"], state["score"])

    def close(self) -> None:
        self.env.close()


def _read(stack: FrameStack, observation: Any, is_first: bool) -> View:
    return View(stack.start(observation) if is_first else stack.push(observation), stack.aside)
