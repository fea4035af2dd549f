"""Replays steps, and computes updates from them beside acting, at a fixed lag."""

from __future__ import annotations

import math
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from nec.core.averages import Averages
from nec.core.errors import RunError
from nec.core.options import Options
from nec.core.state import State
from nec.episodic.hooks import Addition, hooks
from nec.episodic.network import Batch, Network, Update
from nec.episodic.replay import NECReplayBuffer

AT_ONCE = 2  # updates computed side by side from the same weights, so that they and acting keep two cores evenly busy


class Pace(NamedTuple):
    batch_size: int
    start: int  # the step of the first update
    interval: int  # steps per update


class Learner:
    """Between `start_round` and `finish` no update is applied, so the result never depends on timing."""

    def __init__(
        self,
        options: Options,
        network: Network,
        replay: NECReplayBuffer,
        pace: Pace,
        rng: np.random.Generator,
        averages: Averages,
        in_background: bool,
    ) -> None:
        self._network, self._replay, self._pace, self._rng, self._averages = network, replay, pace, rng, averages
        self._options = options
        self._pool = ThreadPoolExecutor(AT_ONCE, "learner") if in_background else None
        self._running: list[tuple[Batch, Future[Update]]] = []
        self._amend_batch: list[Callable[..., None]] = []
        self._amend_stored: list[Callable[..., np.ndarray]] = []
        self.step = 0

    def amend_with(self, additions: Sequence[Addition]) -> None:
        self._amend_batch, self._amend_stored = hooks(additions, "amend_batch"), hooks(additions, "amend_stored")

    def rounds_until(self, step: int) -> range:
        """The steps at which rounds have fallen due since the last call."""
        before, self.step, period = self.step, step, AT_ONCE * self._pace.interval
        return range((before // period + 1) * period, step + 1, period)

    def start_round(self, due: int) -> None:
        steps = [due - number * self._pace.interval for number in range(AT_ONCE)] if self._network.learns else []
        batches = [self._sample() for step in steps if step >= self._pace.start]
        self._start([batch for batch in batches if batch is not None])

    def _sample(self) -> Batch | None:
        replay = self._replay
        ids = replay.sample(self._pace.batch_size, self._rng)
        if ids is None:
            return None
        taken = self._options.taken(replay.actions[replay.slots(ids)])
        actions = taken[np.arange(len(ids)), np.arange(len(ids)) % taken.shape[1]]  # of an action's factors, one each
        order = np.argsort(actions, kind="stable")
        ids, actions = ids[order], actions[order]
        slots, observations = replay.slots(ids), replay.observations(ids)
        inputs = self._network.encoder.prepare(observations, replay.aside(ids))
        batch = {
            "inputs": inputs if len(inputs) > 1 else inputs[0],
            "counts": np.bincount(actions, minlength=len(self._network.memories)),
            "returns": replay.returns[slots],
            "ids": ids,
        }
        for amend_stored in self._amend_stored:
            batch["returns"] = amend_stored(ids, batch["returns"])
        for amend in self._amend_batch:
            amend(batch, observations, actions)
        return batch

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        if self._pool:
            return self._pool.submit(function, *arguments)
        done: Future = Future()
        done.set_result(function(*arguments))
        return done

    def _start(self, batches: list[Batch]) -> None:
        self._running = [(batch, self._submit(self._network.compute_update, batch)) for batch in batches]

    def finish(self) -> None:
        running, self._running = self._running, []
        following = None
        for update in [future.result() for _, future in running]:
            if not math.isfinite(update.loss + update.gradient_norm):
                raise RunError(f"the loss or its gradient is not finite (loss {update.loss}). Lower LR and DND_LR")
            moved_keys = self._network.apply_update(update)  # while the indexes follow the update before it
            if following:
                following.result()
            following = self._submit(self._network.follow_update, update, moved_keys)
            self._averages.add("loss", update.loss)
            self._averages.add("gradient_norm", update.gradient_norm)
        if following:
            following.result()

    def wait(self) -> None:
        """Until the running updates no longer read the network."""
        for _, future in self._running:
            future.exception()

    def drop(self) -> None:
        self.wait()
        self._running = []

    def get_state(self) -> State:
        """A gradient in flight is saved as its batch."""
        running = {"running": [batch for batch, _ in self._running]}
        return {"rng": self._rng.bit_generator.state, "updated_step": self.step, "learner": running}

    def set_state(self, state: State) -> None:
        self._rng.bit_generator.state, self.step = state["rng"], state["updated_step"]
        self._start(state["learner"]["running"])

    def close(self) -> None:
        self.drop()
        if self._pool:
            self._pool.shutdown()
