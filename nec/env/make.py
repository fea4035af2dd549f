"""Makes the environment that an id, an object or a function stands for."""

from __future__ import annotations

import copy
import importlib
import os
import sys
import warnings
from typing import Any

from nec.env.atari import AtariEnv, parse_atari_id
from nec.env.libraries import atari_games, gym
from nec.errors import RunError, UserError, unknown


class CannotRender(UserError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} cannot be shown or recorded. Make it support render_mode='rgb_array'.")


def make_env(source: Any, sticky_actions: float | None = None, render: bool = False) -> Any:
    """A new environment. `source` is an id, an environment to copy, or a function that returns one."""
    if not isinstance(source, str):
        return source() if callable(source) else copy.deepcopy(source)
    atari = parse_atari_id(source)
    if atari:
        return AtariEnv(atari.game, atari.sticky_actions if sticky_actions is None else sticky_actions)
    module, _, env_id = source.rpartition(":")
    if module:
        _import_users_module(module)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Gym's advice to try another version
            return gym.make(env_id, disable_env_checker=True, **({"render_mode": "rgb_array"} if render else {}))
    except (gym.error.DependencyNotInstalled, ImportError) as error:
        raise UserError(f"{source} needs a package that is not installed: {error}") from error
    except Exception as error:
        if isinstance(error, gym.error.Error) and env_id not in gym.envs.registry:
            hint = "For your own environment, use --env module:ID."
            raise unknown("environment", env_id, [*gym.envs.registry, *atari_games()], hint) from error
        if render and "render_mode" in str(error):
            raise CannotRender(source) from error
        raise RunError(f"the environment {source} could not be made: {error!r}") from error


def _import_users_module(module: str) -> None:
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # an installed `nec` does not look here by itself
    try:
        importlib.import_module(module)
    except ImportError as error:
        raise UserError(
            f"cannot import {module!r}: {error}. Install what is missing, or run from the module's folder."
        ) from error
    except Exception as error:
        raise RunError(f"importing {module!r} raised {error!r}") from error
