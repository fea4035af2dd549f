"""Environments in other processes, stepped in lockstep with the agent in this one."""

from __future__ import annotations

import functools
from typing import Callable, Mapping, Sequence

import numpy as np

from nec.core.errors import RunError
from nec.core.state import State
from nec.env.group import Envs, LocalEnvs, Step
from nec.env.wrapper import EnvWrapper, GameRecord, View
from nec.parallel.worker import Call, Worker


def shares_of(envs: int, workers: int) -> list[list[int]]:
    """The numbers of each worker's environments."""
    return [share.tolist() for share in np.array_split(np.arange(envs), workers)]


class HostedEnvs(LocalEnvs):
    def __init__(self, make_env: Callable[[], EnvWrapper], count: int) -> None:
        super().__init__([make_env() for _ in range(count)])

    def recover(self, states: Mapping[int, State]) -> None:
        if not all(self.members[number].set_state(state) for number, state in states.items()):
            raise RunError(
                "a worker died, and its environment does not repeat a game from the same seed and actions. "
                "--resume goes on from the last checkpoint"
            )


class SpreadEnvs(Envs):
    """Keeps its own record of every game, from which a dead worker's replacement plays it again."""

    def __init__(self, workers: Sequence[Worker], count: int) -> None:
        self._shares = list(zip(workers, shares_of(count, len(workers))))
        self._count = count
        self._games: dict[int, GameRecord] = {}
        for worker, numbers in self._shares:
            worker.recovery = functools.partial(self._recovery, numbers)

    def _recovery(self, numbers: list[int]) -> list[Call]:
        states = {number - numbers[0]: self._games[number].get_state() for number in numbers if number in self._games}
        return [("recover", (states,))]

    def __len__(self) -> int:
        return self._count

    def reset(self, seeds: Mapping[int, int]) -> dict[int, View]:
        asked = [(worker, numbers) for worker, numbers in self._shares if seeds.keys() & numbers]
        for worker, numbers in asked:
            worker.ask("reset", {number - numbers[0]: seeds[number] for number in numbers if number in seeds})
        views = {numbers[own]: seen for worker, numbers in asked for own, seen in worker.answer().items()}
        self._games.update({number: GameRecord(seeds[number], seen.observation) for number, seen in views.items()})
        return views

    def step(self, actions: np.ndarray) -> list[Step]:
        for worker, numbers in self._shares:
            worker.ask("step", actions[numbers])
        steps = [step for worker, _ in self._shares for step in worker.answer()]
        for number, (action, step) in enumerate(zip(actions.tolist(), steps)):
            self._games[number].add(action, step.outcome)
            if step.game:
                del self._games[number]
        return steps

    def get_state(self) -> list[State]:
        return [self._games[number].get_state() for number in range(self._count)]

    def set_state(self, states: Sequence[State]) -> list[View | None]:
        for worker, numbers in self._shares:
            worker.ask("set_state", [states[number] for number in numbers])
        views = [seen for worker, _ in self._shares for seen in worker.answer()]
        for number, (state, seen) in enumerate(zip(states, views)):
            if seen is not None:
                game = self._games[number] = GameRecord(state["seed"], seen.observation)
                game.actions, game.score = state["actions"].tolist(), state["score"]
        return views
