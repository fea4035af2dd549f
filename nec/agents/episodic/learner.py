"""Computes updates beside acting, at a fixed lag."""

from __future__ import annotations

import math
from concurrent.futures import Future, ThreadPoolExecutor

from nec.agents.episodic.network import Batch, Network, Update
from nec.averages import Averages
from nec.errors import RunError
from nec.state import State

AT_ONCE = 2  # updates computed side by side from the same weights, so that they and acting keep two cores evenly busy


class Learner:
    """Between `start` and `finish` nothing may change the network, so the result never depends on timing."""

    def __init__(self, network: Network, averages: Averages, in_background: bool) -> None:
        self._network, self._averages = network, averages
        self._pool = ThreadPoolExecutor(AT_ONCE, "learner") if in_background else None
        self._running: list[tuple[Batch, Future[Update] | None]] = []

    def start(self, batches: list[Batch]) -> None:
        self._running = [
            (batch, self._pool.submit(self._network.compute_update, batch) if self._pool else None) for batch in batches
        ]

    def finish(self) -> None:
        running, self._running = self._running, []
        for update in [future.result() if future else self._network.compute_update(batch) for batch, future in running]:
            if not math.isfinite(update.loss + update.gradient_norm):
                raise RunError(f"the loss or its gradient is not finite (loss {update.loss}). Lower LR and DND_LR")
            self._network.apply_update(update)
            self._averages.add("loss", update.loss)
            self._averages.add("gradient_norm", update.gradient_norm)

    def drop(self) -> None:
        """Forget the running updates, once they no longer read the network."""
        for _, future in self._running:
            if future:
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
