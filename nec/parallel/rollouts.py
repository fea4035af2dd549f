"""Collectors that each act with their own copy of the agent's weights."""

from __future__ import annotations

import collections
import math
import time
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from nec.config import Constants
from nec.core.agent import Agent
from nec.core.averages import Averages
from nec.core.experience import LEGAL, Arrays, Transition
from nec.core.seeds import Stream, derive_seed
from nec.core.state import State
from nec.env.wrapper import EnvWrapper, Game
from nec.parallel.envs import HostedEnvs, shares_of
from nec.parallel.worker import Call, Worker, gpu_for, next_to_answer
from nec.registry import make_agent
from nec.trainer.collector import Collector, Source

PIECES = 16  # of a rollout that may be cut off
STALEST_ROUNDS = 2  # of ROLLOUT_STEPS that others may deliver before an asynchronous collector is waited for
LONGEST_PIECE = 128  # steps of each environment, so that WORKER_TIMEOUT need not grow with ROLLOUT_STEPS


class Collected(NamedTuple):
    transition: Transition
    games: list[Game]


class Piece(NamedTuple):
    """Some steps of one worker, as few large arrays: many small ones are slow to send."""

    columns: Arrays  # [steps, environments, ...], by the fields of Transition, and what is legal next
    extras: Arrays
    games: list[list[Any]]

    @classmethod
    def of(cls, steps: Sequence[Collected]) -> Piece:
        transitions = [step.transition for step in steps]
        fields = [name for name, value in transitions[0]._asdict().items() if isinstance(value, np.ndarray)]
        columns = {name: np.stack([getattr(each, name) for each in transitions]) for name in fields}
        for name in transitions[0].next_aside.keys() & {LEGAL}:
            columns[name] = np.stack([each.next_aside[name] for each in transitions])
        return cls(
            columns,
            {name: np.stack([each.extras[name] for each in transitions]) for name in transitions[0].extras},
            [[list(game) for game in step.games] for step in steps],
        )


class RolloutHost:
    def __init__(self, make_env: Callable[[], EnvWrapper], constants: Constants, numbers: list[int], seed: int) -> None:
        envs = HostedEnvs(make_env, len(numbers))
        self._agent = make_agent(
            envs.members[0].spec, constants, seed, gpu_for(constants.COL_WORKER_RESOURCES), learns=False
        )
        self._collector = Collector(envs, self._agent, derive_seed(seed, Stream.WORKER, numbers[0]))
        self.set_state, self.set_weights = self._collector.set_state, self._agent.set_weights

    def start_games(self) -> State:
        self._collector.start_games()
        return self._collector.get_state()

    def collect(self, steps: range, weights: State | None) -> tuple[Piece, State]:
        if weights:
            self.set_weights(weights)
        seconds: dict[str, float] = collections.defaultdict(float)
        piece = Piece.of([Collected(*self._collector.collect(step, seconds)) for step in steps])
        return piece, self._collector.get_state()


class _Remote:
    """What is known here of one collector."""

    def __init__(self, worker: Worker, numbers: list[int]) -> None:
        self.worker, self.numbers = worker, numbers
        self.state: State = {}  # as of its latest answer
        self.weights: State = {}
        self.version = self.begun = 0  # of those weights, and the step at which it got them
        self.steps = range(0)  # those of its rollout that it has not been asked for yet
        self.pieces: list[Piece] = []
        worker.recovery = self._recovery

    def _recovery(self) -> list[Call]:
        return [
            (method, (value,)) for method, value in (("set_state", self.state), ("set_weights", self.weights)) if value
        ]

    def ask_for_piece(self, length: int) -> None:
        is_first = not (self.pieces or self.worker.is_busy)
        self.worker.ask("collect", self.steps[:length], self.weights if is_first else None)
        self.steps = self.steps[length:]

    def take_piece(self) -> None:
        piece, self.state = self.worker.answer()
        self.pieces.append(piece)

    @property
    def collected(self) -> int:
        return sum(len(piece.games) for piece in self.pieces)

    def take_rollout(self) -> State:
        pieces, self.pieces = self.pieces, []
        columns, extras, games = zip(*pieces)
        return {
            "columns": _joined(columns),
            "extras": _joined(extras),
            "games": [step for piece in games for step in piece],
            "envs": self.numbers,
            "version": self.version,
        }


def _joined(parts: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class Rollouts(Source):
    """Hands out the workers' steps one time step after another, and asks for more only when all are used."""

    def __init__(self, workers: Sequence[Worker], agent: Agent, constants: Constants, envs: int) -> None:
        self._agent, self._constants, self.env_count = agent, constants, envs
        self._remotes = {
            worker: _Remote(worker, numbers) for worker, numbers in zip(workers, shares_of(envs, len(workers)))
        }
        self._length = -(-constants.ROLLOUT_STEPS // envs)
        self._rollouts: list[State] = []
        self._time = 0  # within them
        self._averages = Averages()

    def start_games(self) -> None:
        for worker, remote in self._remotes.items():
            worker.ask("start_games")
            remote.state = worker.answer()

    def collect(self, step: int, seconds: dict[str, float]) -> tuple[Transition, list[Game]]:
        began = time.perf_counter()
        if not self._rollouts:
            is_synchronous = self._constants.COL_COMMUNICATION == "synchronous"
            self._rollouts, self._time = (self._gather_all if is_synchronous else self._gather_next)(step), 0
            for rollout in self._rollouts:
                self._averages.add("policy_lag", self._agent.version - rollout["version"])
                self._averages.add("rollout_share", len(rollout["games"]) / self._length)
        collected = self._next_step()
        seconds["environment"] += time.perf_counter() - began
        return collected

    def _begin(self, remote: _Remote, step: int, weights: State) -> None:
        remote.weights, remote.version, remote.begun = weights, self._agent.version, step
        remote.steps = range(step, step + self._length * self.env_count, self.env_count)

    def _gather_all(self, step: int) -> list[State]:
        constants, remotes, weights = self._constants, self._remotes.values(), self._agent.get_weights()
        enough_workers = max(math.ceil(constants.FRACTION_WORKERS * len(remotes) - 1e-9), 1)
        piece = min(self._length if enough_workers == len(remotes) else -(-self._length // PIECES), LONGEST_PIECE)
        for remote in remotes:
            self._begin(remote, step, weights)
            remote.ask_for_piece(piece)
        while any(worker.is_busy for worker in self._remotes):
            remote = self._remotes[next_to_answer(list(self._remotes))]
            remote.take_piece()
            is_late = sum(each.collected == self._length for each in remotes) >= enough_workers
            if remote.steps and not (is_late and remote.collected >= constants.FRACTION_SAMPLES * self._length):
                remote.ask_for_piece(piece)
        return [remote.take_rollout() for remote in remotes]

    def _gather_next(self, step: int) -> list[State]:
        """The first rollout to be finished, unless the oldest under way is getting stale."""
        self._keep_busy(step)
        by_age = sorted(self._remotes, key=lambda worker: self._remotes[worker].begun)
        if step - self._remotes[by_age[0]].begun >= STALEST_ROUNDS * self._length * self.env_count:
            by_age = by_age[:1]
        while True:
            remote = self._remotes[next_to_answer(by_age)]
            remote.take_piece()
            if not remote.worker.is_busy:
                rollout = remote.take_rollout()
                self._keep_busy(step)
                return [rollout]

    def _keep_busy(self, step: int) -> None:
        weights = self._agent.get_weights()
        for remote in self._remotes.values():
            if not remote.worker.is_busy:
                self._begin(remote, step, weights)
                while remote.steps:
                    remote.ask_for_piece(LONGEST_PIECE)

    def _next_step(self) -> Collected:
        now, self._time = self._time, self._time + 1
        going = [rollout for rollout in self._rollouts if now < len(rollout["games"])]
        is_over = all(len(rollout["games"]) == self._time for rollout in going)
        columns, extras = (
            _joined([{name: column[now] for name, column in rollout[part].items()} for rollout in going])
            for part in ("columns", "extras")
        )
        envs = [number for rollout in going for number in rollout["envs"]]
        cut_off = is_over and len(going) < len(self._rollouts)
        if is_over:
            self._rollouts = []
        ahead = {name: columns.pop(name) for name in columns.keys() & {LEGAL}}
        fields: dict[str, Any] = {**columns, "next_aside": ahead, "extras": extras, "envs": envs, "cut_off": cut_off}
        return Collected(Transition(**fields), [Game(*game) for rollout in going for game in rollout["games"][now]])

    def take_metrics(self) -> dict[str, float]:
        return self._averages.take()

    def get_state(self) -> State:
        return {
            "workers": [remote.state for remote in self._remotes.values()],
            "rollouts": self._rollouts,
            "time": self._time,
            "averages": self._averages.get_state(),
        }

    def set_state(self, state: State) -> None:
        self._rollouts, self._time = state["rollouts"], state["time"]
        self._averages.set_state(state["averages"])
        for (worker, remote), saved in zip(self._remotes.items(), state["workers"]):
            worker.ask("set_state", saved)
            worker.answer()
            remote.state = saved
