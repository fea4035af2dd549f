"""Makes the environment that an id, an object or a function stands for."""

from __future__ import annotations

import copy
import inspect
import warnings
from typing import Any, Mapping, Sequence

from nec.core.errors import RunError, UserError, unknown
from nec.core.imports import import_module, imported
from nec.core.seeds import globals_preserved, seed_globals
from nec.env.atari import AtariEnv, parse_atari_id
from nec.env.layers import with_time_limit
from nec.env.libraries import atari_games, gym
from nec.env.original import Original
from nec.env.suites import adapted, extra_of, prepare

CONSTRUCTION_SEED = 0


class CannotRender(UserError):
    def __init__(self, source: Any) -> None:
        name = source if isinstance(source, str) else "this environment"
        super().__init__(f"{name} cannot be shown or recorded. Make it support render_mode='rgb_array'.")


def as_source(env: Any) -> Any:
    """An id or a function stays as it is, and an environment becomes a function that copies it."""
    return env if isinstance(env, str) or (callable(env) and not isinstance(env, gym.Env)) else Original(env)


def is_known(source: Any) -> bool:
    """Whether it is the id of an Atari game, or of a task from one of the extras."""
    return isinstance(source, str) and bool(parse_atari_id(source) or extra_of(source))


def renders_images(env: Any) -> bool:
    modes = getattr(env, "metadata", {}).get("render_modes") or ["rgb_array"]
    return "rgb_array" in modes and getattr(env, "render_mode", None) == "rgb_array"


def make_env(
    source: Any,
    sticky_actions: float | None = None,
    render: bool = False,
    keywords: Mapping[str, Any] | None = None,
    render_size: int | None = None,
    wrappers: Sequence[str] = (),
) -> Any:
    """A new environment. `source` is an id, an environment to copy, or a function that returns one."""
    with globals_preserved():
        seed_globals(CONSTRUCTION_SEED)  # so that a task which its constructor draws is the same in every copy
        keywords = copy.deepcopy(dict(keywords or {}))
        env = _made(as_source(source), sticky_actions, render, keywords, render_size)
        for name in wrappers:
            env = _wrapped(env, name)
    if isinstance(env, gym.vector.VectorEnv):
        raise UserError("this is a vector of environments. Give a single one, and their number as --envs.")
    return with_time_limit(env)


def _wrapped(env: Any, name: str) -> Any:
    wrapper = imported(name)
    try:
        wrapped = wrapper(env)
    except Exception as error:
        raise UserError(
            f"WRAPPERS has {name}, which could not wrap this environment: {error!r}. It gets the environment alone, "
            "so for more arguments name a function of your own."
        ) from error
    if not isinstance(wrapped, gym.Env):
        raise UserError(f"WRAPPERS has {name}, which gives a {type(wrapped).__name__}. It must give an environment.")
    return wrapped


def _made(source: Any, sticky_actions: float | None, render: bool, keywords: dict[str, Any], size: int | None) -> Any:
    atari = parse_atari_id(source) if isinstance(source, str) else None
    if keywords and (atari or isinstance(source, Original)):
        kind = "an Atari game has one protocol" if atari else "this environment is already made"
        raise UserError(f"ENV_KWARGS cannot be passed on, since {kind}. Leave it out.")
    if atari:
        return AtariEnv(atari.game, atari.sticky_actions if sticky_actions is None else sticky_actions)
    if not isinstance(source, str):
        for name in keywords.keys() - keywords_taken(source, keywords):
            raise UserError(f"ENV_KWARGS has {name!r}, which this function does not take. Leave it out.")
        return source(**keywords)
    module, _, env_id = source.rpartition(":")
    if module:
        import_module(module)
    options = {**({"render_mode": "rgb_array"} if render else {}), **prepare(env_id, render, size), **keywords}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Gym's advice to try another version
            return adapted(env_id, gym.make(env_id, **{"disable_env_checker": True, **options}))
    except (gym.error.DependencyNotInstalled, ImportError) as error:
        raise UserError(f"{source} needs a package that is not installed: {error}") from error
    except Exception as error:
        if isinstance(error, gym.error.Error) and env_id not in gym.envs.registry:
            hint = "For your own environment, use --env module:ID."
            raise unknown("environment", env_id, [*gym.envs.registry, *atari_games()], hint) from error
        refused = [name for name in keywords if f"argument '{name}'" in str(error)]
        if refused:
            raise UserError(f"ENV_KWARGS has {refused[0]!r}, which {source} does not take. Leave it out.") from error
        # On Python 3.7, a class with no constructor does not name the argument that it refuses.
        if render and ("render_mode" in str(error) or "takes exactly one argument" in str(error)):
            raise CannotRender(source) from error
        raise RunError(f"the environment {source} could not be made: {error!r}") from error


def keywords_taken(function: Any, keywords: Mapping[str, Any]) -> set[str]:
    parameters = inspect.signature(function).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return {name for name in keywords if takes_any or name in parameters}
