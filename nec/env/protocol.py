"""What the constants change about an environment: reward components, held actions, a time limit and pixels."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from nec.config import Constants
from nec.core.errors import UserError
from nec.core.options import options_of
from nec.core.quiet import silenced
from nec.env.actions import actions_of
from nec.env.libraries import gym
from nec.env.make import CannotRender, make_env, renders_images
from nec.env.masks import MASK, Masks
from nec.env.pictures import as_rgb

COMPONENTS = "reward_components"


class RewardComponents(gym.Wrapper):
    """Puts the components that `info[field]` holds into `info[COMPONENTS]`, as a vector."""

    def __init__(self, env: Any, field: str, weights: Mapping[str, float] | list[float] | None) -> None:
        super().__init__(env)
        self._field = field
        env.reset(seed=0)
        env.action_space.seed(0)
        info = env.step(env.action_space.sample())[-1]
        try:
            self.component_names = _chosen(tuple(self._by_name(info)), weights, f"info[{field!r}]")
            self._vector(info)
        except (TypeError, ValueError) as error:
            raise UserError(f"REWARD_FIELD does not fit this environment: {error}. Change it or Q_WEIGHTS.") from error

    def _by_name(self, info: Mapping[str, Any]) -> dict[str, Any]:
        if self._field not in info:
            raise ValueError(f"info has no field {self._field!r}, but has {sorted(map(str, info))}")
        parts = info[self._field]
        pairs = parts.items() if isinstance(parts, Mapping) else enumerate(np.ravel(parts))
        return {str(name): value for name, value in pairs}

    def _vector(self, info: Mapping[str, Any]) -> np.ndarray:
        parts = self._by_name(info)
        values = [np.asarray(parts.get(name, np.nan), float) for name in self.component_names]
        for name, value in zip(self.component_names, values):
            if value.size != 1 or not np.isfinite(value):
                raise ValueError(f"the component {name!r} of info[{self._field!r}] is not one finite number")
        return np.array([value.item() for value in values])

    def step(self, action: Any) -> tuple:
        *outcome, info = self.env.step(action)
        return (*outcome, {**info, COMPONENTS: self._vector(info)})


def _chosen(
    offered: tuple[str, ...], weights: Mapping[str, float] | list[float] | None, source: str
) -> tuple[str, ...]:
    """In the environment's order, so that the order in which weights are named does not matter."""
    if isinstance(weights, Mapping):
        for name in weights.keys() - set(offered):
            raise ValueError(f"Q_WEIGHTS names {name!r}, but the components of {source} are {', '.join(offered)}")
        return tuple(name for name in offered if name in weights)
    if weights is not None and len(weights) != len(offered):
        raise ValueError(f"Q_WEIGHTS has {len(weights)} weights, but {source} has {len(offered)} components")
    if not offered:
        raise ValueError(f"{source} is empty")
    return offered


class ActionRepeat(gym.Wrapper):
    """If `masked`, an action is let go as soon as it is no longer legal."""

    def __init__(self, env: Any, times: int, masked: bool = False) -> None:
        super().__init__(env)
        self._times, self._actions = times, actions_of(env.action_space) if masked else None

    def _is_legal(self, action: Any, info: Mapping[str, Any]) -> bool:
        if self._actions is None or info[MASK] is None:
            return True
        options, numbered = options_of(self._actions.size, self._actions.factors), self._actions.numbered(action)
        return bool(options.allows(np.array([numbered]), self._actions.legal(info[MASK])[None])[0])

    def step(self, action: Any) -> tuple:
        rewards, infos = [], []
        for _ in range(self._times):
            observation, reward, terminated, truncated, info = self.env.step(action)
            rewards.append(reward)
            infos.append(dict(info))
            if terminated or truncated or not self._is_legal(action, info):
                break
        totals = {name: sum(each[name] for each in infos) for name in (COMPONENTS,) if name in info}
        lives = {"life_lost": True} if any(each.get("life_lost") for each in infos) else {}
        return observation, sum(rewards), terminated, truncated, {**info, **totals, **lives}


class RunsTimeLimit(gym.wrappers.TimeLimit):
    """TIME_LIMIT, as opposed to the environment's own."""


class Pixels(gym.ObservationWrapper):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        env.reset(seed=0)
        with silenced():  # SDL reports what it probes
            self.observation_space = gym.spaces.Box(0, 255, self.observation(None).shape, np.uint8)

    def observation(self, _observation: Any) -> np.ndarray:
        return as_rgb(self.env.render())


def make_task(source: Any, constants: Constants, render: bool = False, masked: bool = False) -> Any:
    """A new environment under a run's protocol."""
    renders = render or constants.PIXELS
    size = constants.IMAGE_SIZE if constants.PIXELS else None
    env = make_env(source, constants.STICKY_ACTIONS, renders, constants.ENV_KWARGS, size, constants.WRAPPERS)
    if renders and not renders_images(env):
        env.close()
        raise CannotRender(source)
    if masked:
        env = Masks(env)
    if constants.get("REWARD_FIELD"):
        env = RewardComponents(env, constants.REWARD_FIELD, constants.Q_WEIGHTS)
    if constants.ACTION_REPEAT > 1:
        env = ActionRepeat(env, constants.ACTION_REPEAT, masked)
    if constants.TIME_LIMIT:
        env = RunsTimeLimit(env, constants.TIME_LIMIT)
    return Pixels(env) if constants.PIXELS else env
