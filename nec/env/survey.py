"""Plays a few steps of two copies of a task before a run starts, to learn what it is and to refuse what is unsound."""

from __future__ import annotations

import contextlib
import functools
import inspect
import random
from dataclasses import dataclass
from typing import Any, Callable, Iterator, NamedTuple

import numpy as np

from nec.core.errors import RunError, UserError
from nec.core.options import Options
from nec.core.seeds import globals_preserved
from nec.core.state import State
from nec.env.actions import Actions, actions_of
from nec.env.atari import AtariEnv
from nec.env.description import NUMBERS, attributes_of, code_of, wrappers_of
from nec.env.layers import layers_of, time_limit_of
from nec.env.libraries import API, gym
from nec.env.masks import legal_actions, offered_mask
from nec.env.reading import Wishes, players_of, reading_of
from nec.env.seeding import Seeder

GAMES, MANY_GAMES, STEPS, MORE_STEPS = 3, 100, 4, 50
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


@dataclass
class Survey:
    """`identity` tells tasks apart, and `reading` says how observations become frames. A run stores both."""

    env: Any  # closed, and good only for its attributes
    identity: State
    reading: State


class Moment(NamedTuple):
    observation: Any
    mask: Any
    action: Any = None  # the one that led to it. None, like the reward, where a game begins.
    reward: Any = None


def survey(make: Callable[[], Any], is_known: bool, wishes: Wishes) -> Survey:
    """The id of a known task says all there is to say, and such a task may be slow to start."""
    with globals_preserved(), contextlib.ExitStack() as cleanup:
        env = cleanup.enter_context(contextlib.closing(make()))
        _check_spaces(env)
        reading = reading_of(env.observation_space, wishes, False, lambda _: iter(()))
        if is_known or isinstance(env, AtariEnv):
            _add_players(reading, env, wishes)
            return Survey(env, {"name": getattr(env, "game", _name_of(env)), "settings": {}, "code": ""}, reading)
        kinds = [type(layer) for layer in layers_of(env)]
        at_first, code = attributes_of(env), code_of(kinds, with_globals=True)
        twin = make()
        if layers_of(twin)[-1] is layers_of(env)[-1]:
            raise UserError(
                "this function returns the same environment every time, so evaluation would play in the middle of "
                "training's game. Let it make a new one, or pass the environment itself, which is then copied."
            )
        cleanup.callback(twin.close)
        _check_running_statistics(env)
        of_twin = attributes_of(twin)
        with contextlib.suppress(RunError, ValueError, LookupError, TypeError):
            reading["masks"] = wishes.masks and any(moment.mask is not None for moment in _play(twin, STEPS))
            reading = reading_of(env.observation_space, wishes, reading["masks"], functools.partial(_seen, env))
        _add_players(reading, env, wishes)
        settings = dict(at_first)
        try:
            settings = _settings(env, twin, at_first, of_twin)
            _check_wrappers_forget(env)
        except (RunError, ValueError, LookupError, TypeError):
            _check_api(layers_of(twin)[-1])  # any other fault is training's to report, with its step
        wrappers = " ".join(type(each).__name__ for each in wrappers_of(env))
        settings.update({"class": type(layers_of(env)[-1]).__qualname__, "wrappers": wrappers or "none"})
        settings["time limit"] = str(time_limit_of(env))
        if code != code_of(kinds, with_globals=True):  # it keeps its state in its module
            code = code_of(kinds)
        return Survey(env, {"name": _name_of(env), "settings": settings, "code": code}, reading)


def _name_of(env: Any) -> str:
    core = layers_of(env)[-1]
    return getattr(getattr(core, "spec", None), "id", None) or type(core).__name__


def _play(env: Any, steps: int, games: int = GAMES) -> Iterator[Moment]:
    """Always from the same seeds and actions."""
    seeder, to_own, rng = Seeder(env), actions_of(env.action_space), np.random.default_rng(0)
    try:
        for seed in range(games):
            observation, info = seeder.reset(seed)
            if not isinstance(info, (dict, type(None))):
                raise TypeError("reset() gave no info")
            mask = None if to_own.continuous else offered_mask(env, observation, info)
            yield Moment(observation, mask)
            for drawn in to_own.draw(steps, rng):
                action = _allowed(drawn, mask, to_own)
                observation, reward, terminated, truncated, info = env.step(to_own(action))
                mask = None if to_own.continuous else offered_mask(env, observation, info)
                yield Moment(observation, mask, action, reward)
                if terminated or truncated:
                    break
    except Exception as error:
        raise RunError from error


def _seen(env: Any, steps: int) -> Iterator[Any]:
    return (observation for observation, *_ in _play(env, steps))


def _add_players(reading: State, env: Any, wishes: Wishes) -> None:
    if wishes.players:
        with contextlib.suppress(RunError, ValueError, LookupError, TypeError):  # training's to report, with its step
            reading["players"] = players_of(env.observation_space, reading["grids"], lambda: _watched(env))


def _watched(env: Any) -> Iterator[tuple[Any, Any]]:
    to_own = actions_of(env.action_space)
    as_vector = np.array if to_own.continuous else Options(to_own.size, to_own.factors).one_hot
    for observation, _, action, _ in _play(env, MORE_STEPS, MANY_GAMES):
        yield observation, None if action is None else as_vector(np.array(action))


def _allowed(action: Any, mask: Any, to_own: Actions) -> Any:
    """Or a legal action in its place."""
    if mask is None:
        return action
    options = Options(to_own.size, to_own.factors)
    return options.best_of(options.one_hot(np.array([action])), legal_actions(to_own, mask)[None])[0]


def _record(env: Any, steps: int, with_rewards: bool = True) -> list[bytes]:
    def as_bytes(value: Any) -> bytes:
        if isinstance(value, (dict, tuple)):
            return b"".join(map(as_bytes, value.values() if isinstance(value, dict) else value))
        return b"" if value is None else np.asarray(value).tobytes()

    return [as_bytes((each.observation, each.reward if with_rewards else None)) for each in _play(env, steps)]


def _settings(env: Any, twin: Any, at_first: dict[str, str], of_twin: dict[str, str]) -> dict[str, str]:
    """The attributes that playing leaves alone. Those in which the copies differ must not be part of the task."""
    steady = dict(at_first)
    for played, before in ((env, at_first), (twin, of_twin)):
        for number, moment in enumerate(_play(played, STEPS)):
            if moment.reward is None or number % 2:
                now = attributes_of(played)
                steady = {name: text for name, text in steady.items() if now.get(name) == before.get(name)}
    drawn = [name for name, text in steady.items() if of_twin.get(name, text) != text]
    tables = [name for name in drawn if steady[name].startswith(NUMBERS)]
    if tables or (drawn and _play_apart(env, twin)):
        raise UserError(
            f"two copies of this environment differ in {', '.join(tables or drawn)}, which its constructor draws from "
            "a random source of its own, so training and evaluation would meet different tasks. Give that source a "
            "fixed seed, draw in reset(), or pass one environment, which is then copied."
        )
    return {name: text.replace(NUMBERS, "", 1) for name, text in steady.items() if name not in drawn}


def _play_apart(env: Any, twin: Any) -> bool:
    """Whether each copy repeats itself, but not the other."""
    records = [_record(each, MORE_STEPS) for each in (env, env, twin, twin)]
    return records[0] == records[1] != records[2] == records[3]


def _check_spaces(env: Any) -> None:
    for name in ("observation_space", "action_space"):
        space = getattr(env, name, None)
        if not isinstance(space, gym.Space):
            found = f"{type(space).__module__}.{type(space).__name__}"
            raise UserError(f"this environment's {name} is a {found}. Write it for the API of {API}, with its spaces.")
    actions_of(env.action_space)


def _check_api(core: Any) -> None:
    problem = ""
    with contextlib.suppress(Exception):
        parameters = inspect.signature(core.reset).parameters
        if "seed" not in parameters and not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            problem = "its reset() takes no seed"
        else:
            start = core.reset(seed=0)
            if not (isinstance(start, (tuple, list)) and len(start) == 2 and isinstance(start[1], dict)):
                problem = "its reset() gives no info"
            elif len(core.step(core.action_space.sample())) == 4:
                problem = "its step() gives four values"
    if problem:
        raise UserError(
            f"this environment has the old Gym API: {problem}. In that of {API}, reset(seed=None, options=None) gives "
            "(observation, info), and step() gives (observation, reward, terminated, truncated, info). Change it so."
        )


def _check_running_statistics(env: Any) -> None:
    for wrapper in wrappers_of(env):
        names = {kind.__name__ for kind in type(wrapper).__mro__}
        if names & {"NormalizeObservation", "NormalizeReward"} and getattr(wrapper, "update_running_mean", True):
            raise _remembering(wrapper)


def _check_wrappers_forget(env: Any) -> None:
    """A wrapper that shows one game differently the second time, with no noise of its own, keeps statistics."""
    for wrapper in wrappers_of(env):
        if not any(isinstance(value, _GENERATORS) for value in vars(wrapper).values()):
            before = attributes_of(wrapper), attributes_of(wrapper.env)
            outer, inner = (
                [_record(each, STEPS, with_rewards=False) for _ in range(2)] for each in (wrapper, wrapper.env)
            )
            own = {name: text for name, text in attributes_of(wrapper).items() if name not in before[1]}
            has_moved = any(before[0].get(name) != text for name, text in own.items() if "." in name)
            if has_moved and outer[0] != outer[1] and inner[0] == inner[1]:
                raise _remembering(wrapper)


def _remembering(wrapper: Any) -> UserError:
    return UserError(
        f"the wrapper {type(wrapper).__name__} changes with what it has seen, so evaluation and a loaded agent would "
        "get other numbers than training did. Remove it, or freeze it: the agents take out the units of observations "
        "and rewards themselves, and save their statistics."
    )
