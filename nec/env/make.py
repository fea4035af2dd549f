"""Makes the environment that an id, an object or a function stands for."""

from __future__ import annotations

import copy
import importlib
import os
import sys
import warnings
from typing import Any, Mapping

from nec.core.errors import RunError, UserError, unknown
from nec.env.atari import AtariEnv, parse_atari_id
from nec.env.libraries import atari_games, gym
from nec.env.suites import prepare


class CannotRender(UserError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} cannot be shown or recorded. Make it support render_mode='rgb_array'.")


def name_of(source: Any) -> str:
    return source if isinstance(source, str) else getattr(source, "__name__", type(source).__name__)


def renders_images(env: Any) -> bool:
    modes = getattr(env, "metadata", {}).get("render_modes") or ["rgb_array"]
    return "rgb_array" in modes and getattr(env, "render_mode", None) == "rgb_array"


def make_env(
    source: Any,
    sticky_actions: float | None = None,
    render: bool = False,
    keywords: Mapping[str, Any] | None = None,
    render_size: int | None = None,
) -> Any:
    """A new environment. `source` is an id, an environment to copy, or a function that returns one."""
    keywords = copy.deepcopy(dict(keywords or {}))
    atari = parse_atari_id(source) if isinstance(source, str) else None
    if keywords and (atari or not (isinstance(source, str) or callable(source))):
        kind = "an Atari game has one protocol" if atari else "this environment is already made"
        raise UserError(f"ENV_KWARGS cannot be passed on, since {kind}. Leave it out.")
    if atari:
        return AtariEnv(atari.game, atari.sticky_actions if sticky_actions is None else sticky_actions)
    if not isinstance(source, str):
        return source(**keywords) if callable(source) else copy.deepcopy(source)
    module, _, env_id = source.rpartition(":")
    if module:
        _import_users_module(module)
    options = {**({"render_mode": "rgb_array"} if render else {}), **prepare(env_id, render, render_size), **keywords}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Gym's advice to try another version
            return gym.make(env_id, **{"disable_env_checker": True, **options})
    except (gym.error.DependencyNotInstalled, ImportError) as error:
        raise UserError(f"{source} needs a package that is not installed: {error}") from error
    except Exception as error:
        if isinstance(error, gym.error.Error) and env_id not in gym.envs.registry:
            hint = "For your own environment, use --env module:ID."
            raise unknown("environment", env_id, [*gym.envs.registry, *atari_games()], hint) from error
        refused = [name for name in keywords if f"argument '{name}'" in str(error)]
        if refused:
            raise UserError(f"ENV_KWARGS has {refused[0]!r}, which {source} does not take. Leave it out.") from error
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
