"""An environment as its layers: the wrappers from the outside in, and the task at their core."""

from __future__ import annotations

from typing import Any

from nec.env.libraries import gym

LIBRARIES = ("gym", "gymnasium", "nec", "builtins", "abc", "typing", "types")


def layers_of(env: Any) -> list[Any]:
    return [env, *layers_of(env.env)] if isinstance(env, gym.Wrapper) else [env]


def attribute(env: Any, name: str) -> Any:
    """Of an environment or of any that it wraps. None if there is none."""
    return next((getattr(layer, name) for layer in layers_of(env) if name in dir(layer)), None)


def is_from_library(kind: Any) -> bool:
    return str(getattr(kind, "__module__", "builtins")).partition(".")[0] in LIBRARIES  # Box2D has types with none


def time_limit_of(env: Any, but: type | tuple = ()) -> int | None:
    """The tightest that its wrappers keep to."""
    limiters = [layer for layer in layers_of(env) if isinstance(layer, gym.wrappers.TimeLimit)]
    return min((layer._max_episode_steps for layer in limiters if not isinstance(layer, but)), default=None)


def declared_limit(env: Any) -> int | None:
    return getattr(getattr(env, "spec", None), "max_episode_steps", None)


def with_time_limit(env: Any) -> Any:
    """A limit that an environment only declares, in its spec, is kept to as well."""
    declared = declared_limit(env)
    return gym.wrappers.TimeLimit(env, declared) if declared and time_limit_of(env) is None else env
