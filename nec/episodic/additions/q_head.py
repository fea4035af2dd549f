"""A small network whose values are blended with the memory's: it averages over noise where neighbours are too few."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Callable, NamedTuple

import numpy as np

from nec.core.averages import Averages
from nec.core.experience import LEGAL, Arrays, Spec, Transition
from nec.core.schedule import value_at
from nec.core.state import State
from nec.episodic.additions.head_network import BATCH, HeadNetwork, blend_of
from nec.episodic.additions.head_returns import HeadReturns
from nec.episodic.hooks import Addition
from nec.episodic.network import Values
from nec.episodic.replay import NECReplayBuffer
from nec.graph.session import Session

LATEST_START = 2000  # stored steps
ROUND = 8  # updates. Each round renews as many targets as it learns from, and moves the slow copy once.
VALUED_TOGETHER = 256


class HeadSettings(NamedTuple):
    share: float
    rate: float | str
    n_step: float | str  # the mean number of rewards in a target
    interval: int  # steps per update
    start: int
    in_background: bool
    has_raw_rewards: bool  # which may be of any size, and hold rare, large ones
    waits: Callable[[], bool]  # whether it has to rest for now
    likeness: Callable[[], np.ndarray]  # of each pair of actions


class Round(NamedTuple):
    """Copies of all that it reads, so that the replay may change meanwhile."""

    batches: list[dict[str, Any]]
    rate: float
    renewed: np.ndarray
    valued: np.ndarray
    valued_inputs: list[list[np.ndarray]]
    legal: np.ndarray | None


class QHead(Addition):
    """A dueling network learns returns that bootstrap from its slow copy. It has a share only while it learns.

    In the background, rounds run beside acting and count when the next are due, so nothing depends on timing.
    """

    key = "head"

    def __init__(
        self,
        spec: Spec,
        network: HeadNetwork,
        replay: NECReplayBuffer,
        returns: HeadReturns,
        settings: HeadSettings,
        rng: np.random.Generator,
        averages: Averages,
    ) -> None:
        self._spec, self.network, self._replay, self._settings = spec, network, replay, settings
        self._returns, self._rng, self._averages = returns, rng, averages
        self._steps = self._updates = 0
        self._squares = [0.0, 0]  # the sum of the rounds' mean square targets, and their number
        self._pool = ThreadPoolExecutor(1, "head") if settings.in_background else None
        self._running: Future[list[Arrays]] | None = None
        self._finished: list[Arrays] = []
        self.is_resting = True

    def bind(self, session: Session) -> None:
        self.network.bind(session)

    def amend_values(self, values: Values) -> Values:
        return self.network.blended(values)

    def observe(self, transition: Transition, ids: list[int]) -> None:
        self._steps += len(ids)

    def run_if_due(self) -> None:
        settings, replay = self._settings, self._replay
        due = (self._steps // settings.interval - self._updates) // ROUND
        if not due:
            return
        self._updates += due * ROUND
        self._wait()
        while self._finished:
            self.network.move_slow_copy()
            self._take(self._finished.pop(0))
        if len(replay) < min(settings.start, LATEST_START, replay.capacity):
            return
        if settings.waits():
            self._set_blend({**self.network.blend.get(), "head/share": 0.0})
            return
        rounds = filter(None, (self._next_round() for _ in range(due)))
        if self._pool:
            self._running = self._pool.submit(list, map(self._learn, list(rounds)))
        else:
            for each in rounds:
                self._take(self._learn(each))

    def _next_round(self) -> Round | None:
        replay = self._replay
        ids = replay.sample(ROUND * BATCH, self._rng)
        if ids is None:
            return None
        targets = self._returns.targets(ids)
        self._set_blend(self._active_blend(self._unit_with(targets)))
        batches, (renewed, valued) = self.network.batches(replay, ids, targets), self._returns.next_due(len(ids))
        parts = np.array_split(valued, -(-len(valued) // VALUED_TOGETHER)) if len(valued) else []
        inputs = [self.network.inputs(replay, part) for part in parts]
        legal = replay.aside(valued)[LEGAL] if self._spec.masked else None
        return Round(batches, value_at(self._settings.rate, self._steps), renewed, valued, inputs, legal)

    def _learn(self, work: Round) -> Arrays:
        losses = [self.network.learn(batch, work.rate) for batch in work.batches]
        if not self._pool:  # in the background this has to wait, since acting reads the slow copy
            self.network.move_slow_copy()
        q = list(map(self.network.slow_values, work.valued_inputs))
        values = self._spec.options.best_values(np.concatenate(q), work.legal) if q else np.zeros(0)
        return {"losses": np.array(losses), "ids": work.renewed, "following": work.valued, "values": values}

    def _take(self, result: Arrays) -> None:
        for loss in result["losses"].tolist():
            self._averages.add("head_loss", loss)
        trace = 1 - 1 / value_at(self._settings.n_step, self._steps)
        self._returns.renew(result["ids"], result["following"], result["values"], trace)

    def _wait(self) -> None:
        running, self._running = self._running, None
        if running:
            self._finished = running.result()

    def _unit_with(self, targets: np.ndarray) -> float:
        """With raw rewards, that is the root mean square of all targets so far, which changes ever more slowly."""
        if self._settings.has_raw_rewards and targets.any():
            self._squares = [self._squares[0] + float(np.square(targets, dtype=float).mean()), self._squares[1] + 1]
        total, count = self._squares
        return np.sqrt(total / count) if self._settings.has_raw_rewards and count else 1.0

    def _active_blend(self, unit: float) -> State:
        return blend_of(self._settings.share, unit, self._settings.likeness())

    def _set_blend(self, values: State) -> None:
        self.network.blend.set(values)
        self.is_resting = not values["head/share"]

    def get_weights(self) -> State:
        self._wait()
        return {**self.network.weights.get(), **self.network.blend.get(), "squares": list(self._squares)}

    def set_weights(self, weights: State) -> None:
        self._wait()
        self._finished = []
        self.network.weights.set(weights)
        self._set_blend({**self._active_blend(1.0), **weights})
        self._squares = list(weights.get("squares", self._squares))

    def inherit(self, state: State) -> None:
        if self.key in state:
            self._steps, _ = state[self.key]["counts"][:2]  # so that its rate does not start high again
            self._updates = self._steps // self._settings.interval

    def get_state(self) -> State:
        self._wait()
        own = {"counts": [self._steps, self._updates], "returns": self._returns.get_state()}
        own["finished"] = list(self._finished)
        return {"optimizer": self.network.optimizer.get(), "rng": self._rng.bit_generator.state, **own}

    def set_state(self, state: State) -> None:
        self.network.optimizer.set(state["optimizer"])
        self._rng.bit_generator.state = state["rng"]
        self._steps, self._updates = state["counts"][:2]
        if "returns" in state:  # since 0.5.0
            self._returns.set_state(state["returns"])
        self._finished = list(state.get("finished", []))

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
