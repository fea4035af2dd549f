"""Describes an environment's settings and code as short texts, which are the same in every process."""

from __future__ import annotations

import enum
import functools
import numbers
import os
import re
import types
from pathlib import Path
from typing import Any, Iterator, Sequence

import numpy as np
import xxhash

from nec.env.layers import is_from_library, layers_of
from nec.env.libraries import gym

LONGEST_TEXT = 40
DEEPEST_OBJECT, DEEPEST_ITEM = 2, 6
ARGUMENT = "argument "  # starts the name of one of the constructor's
NUMBERS = "numbers "  # starts the text of a collection of them
_CLOCK = (1.5e9, 5e9)  # a float in this range is a time of day
# They say how one copy is seeded, shown or logged, and not what the task is.
_NO_SETTING = re.compile(
    r"__.*|_*(env|spec|cached_spec|saved_kwargs|ezpickle_.*|abc_impl|metadata|(np_)?random(_state|_seed)?|rng|seed"
    r"|max_episode_steps|render.*|verbose|uu?id|pid|port|log(ger)?|(log|tmp|temp|out|output|video)_?(dir|file|folder|path))"
)
_PLAIN_WRAPPERS = ("OrderEnforcing", "PassiveEnvChecker", "TimeLimit")


def _digest(text: str | bytes) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode(errors="replace") if isinstance(text, str) else text)[:12]


def _text(value: Any, depth: int = 0) -> str | None:
    """None for what is not plain data, such as a window or a simulator's handle."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, (str, os.PathLike)) and os.path.isabs(value):
        value = "/".join(Path(value).parts[-2:])  # the rest says only where it is installed
    if value is None or isinstance(value, (numbers.Number, str, bytes, range, enum.Enum, os.PathLike, gym.Space)):
        return repr(int(value) if isinstance(value, float) and value.is_integer() else value)
    if depth > DEEPEST_ITEM:
        return None
    if isinstance(value, (list, tuple, set, frozenset, dict)):
        items = [str(_text(item, depth + 1)) for item in (value.items() if isinstance(value, dict) else value)]
        return f"[{', '.join(items if isinstance(value, (list, tuple)) else sorted(items))}]"
    if isinstance(value, type):
        return value.__qualname__
    if isinstance(value, functools.partial):
        return _text([value.func, value.args, value.keywords], depth + 1)
    if isinstance(value, types.FunctionType):
        return f"{value.__name__} {_digest(str(_text(_function_parts(value, with_globals=True), depth + 1)))}"
    if isinstance(value, types.CodeType):
        return _text([value.co_code, value.co_consts, value.co_names], depth + 1)
    if hasattr(type(value), "__array__"):
        return _array_text(value, depth)
    return None


def _array_text(value: Any, depth: int) -> str | None:
    try:
        array = np.asarray(value)
    except Exception:  # such as a tensor on another device
        return None
    if array.dtype.hasobject or array.size <= LONGEST_TEXT:
        return _text(array.tolist(), depth + 1)
    return f"[{array.shape} {_digest(array.tobytes())}]"


def _function_parts(function: types.FunctionType, with_globals: bool) -> list[Any]:
    code = function.__code__
    closed = dict(zip(code.co_freevars, map(_content, function.__closure__ or ())))
    named = {name: function.__globals__.get(name) for name in code.co_names if with_globals}
    scalars = {name: value for name, value in named.items() if isinstance(value, (numbers.Number, str))}
    used = {name: value for name, value in {**closed, **scalars}.items() if not _NO_SETTING.fullmatch(name)}
    return [code, function.__defaults__, used]


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return None


def _holds_only_numbers(value: Any) -> bool:
    if isinstance(value, (list, tuple, set, dict)):
        items = value.values() if isinstance(value, dict) else value
        return bool(value) and all(isinstance(item, numbers.Number) or _holds_only_numbers(item) for item in items)
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf"


def _fields(holder: Any, prefix: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    classes = [kind for kind in reversed(type(holder).__mro__) if not is_from_library(kind)]
    shared = {name: value for kind in classes for name, value in vars(kind).items() if not hasattr(value, "__get__")}
    for name, value in {**shared, **getattr(holder, "__dict__", {})}.items():
        if _NO_SETTING.fullmatch(name) or (isinstance(value, float) and _CLOCK[0] < value < _CLOCK[1]):
            continue
        text = _text(value)
        if text is not None:
            short = text if len(text) <= LONGEST_TEXT else f"{text[:12]}..{_digest(text)}"
            yield prefix + name, NUMBERS * _holds_only_numbers(value) + short
        elif depth < DEEPEST_OBJECT and not isinstance(value, (gym.Env, types.ModuleType)):
            yield from _fields(value, f"{prefix}{name}.", depth + 1)


def wrappers_of(env: Any) -> list[Any]:
    return [layer for layer in layers_of(env)[:-1] if type(layer).__name__ not in _PLAIN_WRAPPERS]


def attributes_of(env: Any) -> dict[str, str]:
    """Settings and state alike: only playing tells them apart."""
    core = layers_of(env)[-1]
    # A simulator keeps its settings out of sight, but those that it was made with are on record.
    keywords = {**getattr(getattr(core, "spec", None), "kwargs", {}), **getattr(core, "_ezpickle_kwargs", {})}
    found = {**dict(_fields(core, "")), **dict(_fields(types.SimpleNamespace(**keywords), ARGUMENT))}
    for number, wrapper in enumerate(reversed(wrappers_of(env)), 1):
        found.update(_fields(wrapper, f"{type(wrapper).__name__}{number if number > 1 else ''}."))
    return found


def code_of(kinds: Sequence[type], with_globals: bool = False) -> str:
    """A digest of the methods of the user's own classes, perhaps with the numbers that they read from their module."""
    classes = [base for kind in kinds for base in kind.__mro__ if not is_from_library(base)]
    members = [
        getattr(each, "fget", getattr(each, "__func__", each)) for kind in classes for each in vars(kind).values()
    ]
    functions = [each for each in members if isinstance(each, types.FunctionType)]
    helpers = [each.__globals__.get(name) for each in functions for name in each.__code__.co_names]
    functions += [each for each in helpers if isinstance(each, types.FunctionType) and not is_from_library(each)]
    parts = [_function_parts(each, with_globals)[: 3 if with_globals else 1] for each in functions]
    return _digest("".join(str(_text(each)) for each in parts)) if parts else ""


def refers_to_itself(env: Any) -> bool:
    """Whether one of its functions reaches a layer by a variable, which a deep copy would leave pointing there."""
    layers = layers_of(env)
    functions = [each for layer in layers for each in vars(layer).values() if isinstance(each, types.FunctionType)]
    reached = [_content(cell) for each in functions for cell in each.__closure__ or ()]
    reached += [each.__globals__.get(name) for each in functions for name in each.__code__.co_names]
    return any(each is layer for each in reached for layer in layers)
