"""Measures how much of the returns' variance the memories cannot explain, to tell when they need the head."""

from __future__ import annotations

import numpy as np

from nec.core.averages import Averages
from nec.core.experience import Transition
from nec.core.options import Options
from nec.core.state import State
from nec.episodic.hooks import Addition
from nec.episodic.network import Network
from nec.episodic.replay import NECReplayBuffer

INTERVAL, SAMPLE = 512, 256
KEPT = 0.75  # of the sums at each measurement, so that a rare outcome counts for a while


class Doubt(Addition):
    """A stored return is compared with what its neighbours say without it. Where luck decides, they know nothing."""

    key = "doubt"

    def __init__(
        self,
        options: Options,
        network: Network,
        replay: NECReplayBuffer,
        limit: float,
        rng: np.random.Generator,
        averages: Averages,
    ) -> None:
        self._options, self._network, self._replay = options, network, replay
        self._limit, self._rng, self._averages = limit, rng, averages
        self._steps, self._error, self._variance = 0, 0.0, 0.0

    @property
    def is_low(self) -> bool:
        return self._error <= self._limit * self._variance

    def observe(self, transition: Transition, ids: list[int]) -> None:
        self._steps += len(ids)

    def run_if_due(self) -> None:
        ids = self._replay.sample(SAMPLE, self._rng) if self._steps >= INTERVAL else None
        if ids is None:
            return
        replay, memories, slots = self._replay, self._network.memories, self._replay.slots(ids)
        rows, weights, _ = self._network.neighbours(self._network.encode_stored(replay, ids))
        taken, returns = self._options.taken(replay.actions[slots])[:, 0], replay.returns[slots].astype(float)
        said = np.zeros(SAMPLE)
        for action in np.unique(taken).tolist():
            own, memory = taken == action, memories[action]
            others = weights[own, action] * (
                rows[own, action] != memory.ledger.find(replay.states[slots[own]])[:, None]
            )
            values = memory.values.read(rows[own, action].ravel()).reshape(others.shape)
            said[own] = (others * values).sum(axis=1) / np.maximum(others.sum(axis=1), 1e-30)
        self._steps, self._error = 0, KEPT * self._error + float(np.square(said - returns).mean())
        self._variance = KEPT * self._variance + float(returns.var())
        if self._variance:
            self._averages.add("unexplained", self._error / self._variance)

    def inherit(self, state: State) -> None:
        if self.key in state:
            _, self._error, self._variance = state[self.key]["sums"]

    def get_state(self) -> State:
        return {"sums": [self._steps, self._error, self._variance], "rng": self._rng.bit_generator.state}

    def set_state(self, state: State) -> None:
        (self._steps, self._error, self._variance), self._rng.bit_generator.state = state["sums"], state["rng"]
