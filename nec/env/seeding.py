"""Seeds every source of chance that an environment is likely to draw from."""

from __future__ import annotations

import copy
from typing import Any

from nec.core.seeds import seed_globals
from nec.env.layers import is_from_library, layers_of
from nec.env.libraries import gym

_SPACE_SEEDS = 2**31  # above every game's own, so that no two generators give the same numbers


class Seeder:
    def __init__(self, env: Any) -> None:
        self._env = env
        # Gym's own tasks seed their generator and never sample a space, and seeding one takes as long as a step.
        layers = layers_of(env)
        is_plain = all(is_from_library(type(layer)) and not _has_functions(layer) for layer in layers)
        self._spaces = (
            [] if is_plain else list({id(each): each for layer in layers for each in _spaces_of(layer)}.values())
        )
        self._core = None if is_plain or not isinstance(layers[-1], gym.Env) else layers[-1]

    def reset(self, seed: int) -> Any:
        seed_globals(seed)
        for number, space in enumerate(self._spaces, 1):
            space.seed(seed + number * _SPACE_SEEDS)
        if self._core is not None:
            gym.Env.reset(self._core, seed=seed)  # many forget to
        return self._env.reset(seed=seed)


def _has_functions(layer: Any) -> bool:
    return any(callable(value) for value in vars(layer).values())


def _spaces_of(layer: Any) -> list[Any]:
    """Those of its class become its own first, or evaluation would draw from training's."""
    for kind in type(layer).__mro__:
        for name, value in vars(kind).items():
            if isinstance(value, gym.Space) and name not in vars(layer):
                setattr(layer, name, copy.deepcopy(getattr(layer, name)))
    return [value for value in vars(layer).values() if isinstance(value, gym.Space)]
