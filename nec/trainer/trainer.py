"""The training loop."""

from __future__ import annotations

import contextlib
import statistics
import time
from dataclasses import asdict, dataclass, field
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from nec.core.agent import Agent
from nec.core.errors import RunError
from nec.core.seeds import globals_preserved
from nec.core.state import State
from nec.env.group import LocalEnvs
from nec.env.wrapper import EnvWrapper
from nec.log import RunLogs
from nec.storage.checkpoints import Checkpoints
from nec.trainer.collector import Collector, Source
from nec.trainer.evaluator import Evaluator
from nec.trainer.pictures import show_picture
from nec.trainer.progress import Progress
from nec.trainer.projector import show_keys

METRICS_INTERVAL = 1000
RECENT_GAMES = 10
STAGES = ("act", "environment", "observe", "update")


@dataclass
class Counters:
    step: int = 0
    episode: int = 0
    evaluated_step: int = 0
    reported_step: int = 0
    reported_seconds: float = 0.0
    seconds: dict[str, float] = field(default_factory=lambda: dict.fromkeys(STAGES, 0.0))
    recent_rewards: list[float] = field(default_factory=list)


class Event(NamedTuple):
    kind: str  # "evaluation" or "game"
    step: int
    reward: float  # an evaluation's mean, or a training game's score


Callback = Callable[[Event], Any]  # returns True to save and stop


class Trainer:
    """Collects, lets the agent observe and update, then reports, evaluates and saves when those are due."""

    def __init__(
        self,
        envs: EnvWrapper | Sequence[EnvWrapper] | Source,
        agent: Agent,
        final_step: int,
        seed: int = 0,
        *,
        evaluator: Evaluator | None = None,
        eval_interval: int | None = None,
        logs: RunLogs | None = None,
        checkpoints: Checkpoints | None = None,
        checkpoint_interval: int | None = None,
        after_step: Sequence[Callable[[Trainer], None]] = (),
        callbacks: Sequence[Callback] = (),
    ) -> None:
        self.agent, self.final_step = agent, final_step
        self.counters = Counters()
        if not isinstance(envs, Source):
            envs = Collector(LocalEnvs([envs] if isinstance(envs, EnvWrapper) else envs), agent, seed)
        self._collector, self.env_count = envs, envs.env_count
        self._evaluator, self._eval_interval = evaluator, eval_interval
        self._checkpoints, self._checkpoint_interval = checkpoints, checkpoint_interval
        self._logs, self._after_step = logs, after_step
        self._callbacks, self._is_told_to_stop = callbacks, False
        self._has_games = False

    def start(self, should_stop: Callable[[], bool] = lambda: False) -> bool:
        """Train until `final_step`, or until `should_stop()` or a callback says so. Returns whether it finished."""
        with contextlib.closing(Progress(self.counters.step, self.final_step)) as self._progress:
            try:
                is_finished = self._run(should_stop)
            except RunError as error:
                raise RunError(f"at step {self.counters.step}, {error}") from error
        if self._logs:
            show_keys(self._logs.board.folder, self.agent.sample_keys())
        return is_finished

    def _tell(self, kind: str, reward: float) -> None:
        for callback in self._callbacks:
            with globals_preserved():  # the games in progress may draw from those
                answer = callback(Event(kind, self.counters.step, float(reward)))
            self._is_told_to_stop |= answer is True or answer is np.True_

    def _run(self, should_stop: Callable[[], bool]) -> bool:
        counters, self._is_told_to_stop = self.counters, False
        if not self._has_games:
            self._start_games()
            self._save()
        if not self._prepare(should_stop):
            return False
        saved = (counters.step, counters.evaluated_step)
        while True:
            is_complete = self._evaluate_if_due(should_stop)
            is_final = counters.step >= self.final_step
            ends = is_final or self._is_told_to_stop or should_stop()
            is_due = ends or _crossed(saved[0], counters.step, self._checkpoint_interval)
            if is_due and (saved != (counters.step, counters.evaluated_step) or not self.final_step):
                self._save()
                saved = (counters.step, counters.evaluated_step)
            if ends:
                return is_final and is_complete
            self.step()
            self._report()

    def _prepare(self, should_stop: Callable[[], bool]) -> bool:
        """Let the agent learn offline, and save what it has learned. False if a stop broke that off."""
        began, pieces = time.perf_counter(), 0
        while not (pieces and should_stop()) and self.agent.prepare():
            pieces += 1
        if pieces:
            self.counters.seconds["update"] += time.perf_counter() - began
            self._save()
        return not (pieces and should_stop())

    def _start_games(self) -> None:
        self._collector.start_games()
        self._has_games = True

    def step(self) -> None:
        """One step of every environment, with the learning that it makes due."""
        if not self._has_games:
            self._start_games()
        counters, before = self.counters, self.counters.step
        counters.step += self.env_count  # so that an error names the step that failed
        transition, games = self._collector.collect(before, counters.seconds)
        counters.step = before + len(transition.reward)
        collected = time.perf_counter()
        self.agent.observe(transition, before)
        observed = time.perf_counter()
        self.agent.update(counters.step)
        counters.seconds["observe"] += observed - collected
        counters.seconds["update"] += time.perf_counter() - observed
        for game in games:
            counters.episode += 1
            counters.recent_rewards = [*counters.recent_rewards, game.reward][-RECENT_GAMES:]
            if self._logs:
                self._logs.game(counters.step, counters.episode, game.reward, {"length": game.length, **game.info})
            self._tell("game", game.reward)
        for callback in self._after_step:
            callback(self)

    def _report(self) -> None:
        counters, recent = self.counters, self.counters.recent_rewards
        self._progress.update(counters.step, f"return {sum(recent) / len(recent):.1f}" if recent else "first game")
        steps = counters.step - counters.reported_step
        if steps + self.env_count > METRICS_INTERVAL or counters.step >= self.final_step:
            seconds = sum(counters.seconds.values())
            speed = steps / (seconds - counters.reported_seconds)
            metrics = {"time": seconds, "steps_per_second": speed, **self.agent.take_metrics()}
            metrics.update(self._collector.take_metrics())
            if self._logs:
                self._logs.metrics(counters.step, metrics)
            counters.reported_step, counters.reported_seconds = counters.step, seconds

    def _evaluate_if_due(self, should_stop: Callable[[], bool]) -> bool:
        """False if a stop broke the evaluation off. It is then still due when the run is resumed."""
        counters = self.counters
        is_final = counters.evaluated_step < counters.step >= self.final_step or not self.final_step
        if self._evaluator and (is_final or _crossed(counters.evaluated_step, counters.step, self._eval_interval)):
            try:
                games = list(self._evaluator.games(self.agent, counters.step, should_stop))
            except RunError as error:
                raise RunError(f"in evaluation, {error}") from error
            if len(games) < self._evaluator.episodes:
                return False
            rewards, lengths, _ = zip(*games)
            mean = statistics.mean(rewards)
            self._progress.say(f"evaluation at step {counters.step}: {mean:g} (mean of {len(games)} games)")
            if self._logs:
                self._logs.evaluation(counters.step, counters.episode, mean, {"rewards": rewards, "lengths": lengths})
                for name, picture in self.agent.pictures(counters.step).items():
                    show_picture(self._logs, name, counters.step, picture)
            if self._checkpoints:
                self._checkpoints.save_if_best(counters.step, mean, self.agent.get_weights())
            counters.evaluated_step = counters.step
            self._tell("evaluation", mean)
        return True

    def _save(self) -> None:
        if self._checkpoints:
            self._checkpoints.save(self.counters.step, self.get_state())

    def get_state(self) -> State:
        return {
            "agent": self.agent.get_state(),
            "collector": self._collector.get_state(),
            "counters": asdict(self.counters),
            "logs": self._logs.get_state() if self._logs else None,
        }

    def set_state(self, state: State) -> None:
        self.agent.set_state(state["agent"])
        self._collector.set_state(state["collector"])
        self.counters, self._has_games = Counters(**state["counters"]), True
        if self._logs:
            self._logs.set_state(state["logs"], state["counters"])


def _crossed(before: int, after: int, interval: int | None) -> bool:
    return interval is not None and before // interval < after // interval
