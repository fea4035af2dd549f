"""Steps the training environments together."""

from __future__ import annotations

import abc
import sys
import time
from typing import Any, Iterable, Sequence

import numpy as np

from nec.core.agent import Agent
from nec.core.experience import Transition, stacked
from nec.core.seeds import Stream, derive_seed, generator
from nec.core.state import State
from nec.env.group import Envs
from nec.env.wrapper import Game


class Source(abc.ABC):
    """Where a Trainer's experience comes from."""

    env_count: int

    @abc.abstractmethod
    def start_games(self) -> None: ...

    @abc.abstractmethod
    def collect(self, step: int, seconds: dict[str, float]) -> tuple[Transition, list[Game]]:
        """The next transition, and the games that it ended. Adds to the "act" and "environment" of `seconds`."""

    def take_metrics(self) -> dict[str, float]:
        return {}

    @abc.abstractmethod
    def get_state(self) -> State: ...

    @abc.abstractmethod
    def set_state(self, state: State) -> None: ...


class Collector(Source):
    """A finished game is restarted within the same step, so every step counts once per environment."""

    def __init__(self, envs: Envs, agent: Agent, seed: int) -> None:
        self._envs, self._agent, self._seed = envs, agent, seed
        self.env_count = len(envs)
        self._rng = generator(seed, Stream.ACTING)
        self._carry = agent.initial_carry(len(envs))
        self._games_started = 0
        self._views: list[Any] = [None] * len(envs)
        self._first = [True] * len(envs)

    def start_games(self) -> None:
        self._start_games(range(self.env_count))

    def _start_games(self, numbers: Iterable[int]) -> None:
        seeds = {
            number: derive_seed(self._seed, Stream.TRAINING_GAME, game)
            for game, number in enumerate(numbers, self._games_started)
        }
        self._games_started += len(seeds)
        for number, view in self._envs.reset(seeds).items():
            self._views[number], self._first[number] = view, True

    def collect(self, step: int, seconds: dict[str, float]) -> tuple[Transition, list[Game]]:
        began = time.perf_counter()
        observations, asides = zip(*self._views)
        observation, aside, first = np.array(observations), stacked(asides), np.array(self._first)
        actions, carry, extras = self._agent.act(observation, first, {**self._carry, **aside}, step, self._rng, True)
        self._carry = {name: array for name, array in carry.items() if name not in aside}
        decided = time.perf_counter()
        outcomes, components, games = zip(*self._envs.step(actions))
        *columns, asides = zip(*outcomes)
        self._views, self._first = list(zip(columns[0], asides)), [False] * self.env_count
        if any(games):
            self._start_games(number for number, game in enumerate(games) if game)
        following, reward, terminal, last, life_lost = map(np.array, columns)
        parts = None if components[0] is None else np.array(components)
        fields = observation, first, actions, reward, following, terminal, last, life_lost, extras, parts
        transition = Transition(*fields, aside=aside, next_aside=stacked(asides))
        seconds["act"] += decided - began
        seconds["environment"] += time.perf_counter() - decided
        return transition, [game for game in games if game]

    def get_state(self) -> State:
        return {
            "envs": self._envs.get_state(),
            "rng": self._rng.bit_generator.state,
            "carry": dict(self._carry),
            "games_started": self._games_started,
        }

    def set_state(self, state: State) -> None:
        self._rng.bit_generator.state = state["rng"]
        self._carry, self._games_started = dict(state["carry"]), state["games_started"]
        self._views = self._envs.set_state(state["envs"])
        self._first = [not len(saved["actions"]) for saved in state["envs"]]
        astray = [number for number, view in enumerate(self._views) if view is None]
        _warn_of(astray)
        self._start_games(astray)


def _warn_of(astray: Sequence[int]) -> None:
    for number in astray:
        print(
            f"Warning: environment {number} did not repeat its game from the same seed and actions, so it "
            "starts a new episode, and the run will differ from one that was never stopped.",
            file=sys.stderr,
        )
