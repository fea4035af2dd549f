"""Computes updates beside acting, at a fixed lag."""

from __future__ import annotations

import math
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Callable

from nec.core.averages import Averages
from nec.core.errors import RunError
from nec.core.state import State
from nec.episodic.network import Batch, Network, Update

AT_ONCE = 2  # updates computed side by side from the same weights, so that they and acting keep two cores evenly busy


class Learner:
    """Between `start` and `finish` nothing may change the network, so the result never depends on timing."""

    def __init__(self, network: Network, averages: Averages, in_background: bool) -> None:
        self._network, self._averages = network, averages
        self._pool = ThreadPoolExecutor(AT_ONCE, "learner") if in_background else None
        self._running: list[tuple[Batch, Future[Update]]] = []

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        if self._pool:
            return self._pool.submit(function, *arguments)
        done: Future = Future()
        done.set_result(function(*arguments))
        return done

    def start(self, batches: list[Batch]) -> None:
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

    def drop(self) -> None:
        """Forget the running updates, once they no longer read the network."""
        for _, future in self._running:
            future.exception()
        self._running = []

    def get_state(self) -> State:
        return {"running": [batch._asdict() for batch, _ in self._running]}

    def set_state(self, state: State) -> None:
        self.start([Batch(**batch) for batch in state["running"]])

    def close(self) -> None:
        self.drop()
        if self._pool:
            self._pool.shutdown()
