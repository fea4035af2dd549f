"""Environments that are stepped together."""

from __future__ import annotations

import abc
from typing import Mapping, NamedTuple, Sequence

import numpy as np

from nec.core.state import State
from nec.env.wrapper import EnvWrapper, Game, Outcome, View


class Step(NamedTuple):
    outcome: Outcome
    components: np.ndarray | None  # of the reward
    game: Game | None  # if this step ended one


class Envs(abc.ABC):
    """In this process or spread over others, with the same results."""

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def reset(self, seeds: Mapping[int, int]) -> dict[int, View]:
        """Start a game in some environments, by their number, and return what they show."""

    @abc.abstractmethod
    def step(self, actions: np.ndarray) -> list[Step]: ...

    @abc.abstractmethod
    def get_state(self) -> list[State]: ...

    @abc.abstractmethod
    def set_state(self, states: Sequence[State]) -> list[View | None]:
        """What each environment shows, or None where it did not repeat its game."""


class LocalEnvs(Envs):
    def __init__(self, envs: Sequence[EnvWrapper]) -> None:
        self.members = list(envs)

    def __len__(self) -> int:
        return len(self.members)

    def reset(self, seeds: Mapping[int, int]) -> dict[int, View]:
        return {
            number: View(self.members[number].reset(seed), self.members[number].aside) for number, seed in seeds.items()
        }

    def step(self, actions: np.ndarray) -> list[Step]:
        steps = []
        for env, action in zip(self.members, actions.tolist()):
            outcome = env.step(action)
            steps.append(Step(outcome, env.components, env.game() if outcome.last else None))
        return steps

    def get_state(self) -> list[State]:
        return [env.get_state() for env in self.members]

    def set_state(self, states: Sequence[State]) -> list[View | None]:
        return [env.view if env.set_state(state) else None for env, state in zip(self.members, states)]

    def close(self) -> None:
        for env in self.members:
            env.close()
