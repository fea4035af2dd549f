"""Keeps stored keys and values current by sweeping backwards through the replay.

A state with real-valued coordinates never recurs. Left alone, its entry would keep the return of the poor
policy that wrote it, and the key of an older encoder.
"""

from __future__ import annotations

from typing import Callable, Sequence

import numpy as np

from nec.agents.episodic.network import Estimate
from nec.experience import fingerprint
from nec.memory.dnd import DND
from nec.replay.buffer import NECReplayBuffer
from nec.state import State

CHUNK = 256  # replayed steps per call into the graph


class Refresh:
    """Visits `rate` stored steps per agent step, newest first, and starts again at the end."""

    def __init__(
        self,
        memories: Sequence[DND],
        replay: NECReplayBuffer,
        estimate: Callable[[np.ndarray], Estimate],
        rate: float,
        gamma: float,
        trace_decay: float,
    ) -> None:
        self._memories, self._replay, self._estimate = memories, replay, estimate
        self._rate, self._gamma, self._lambda = rate, gamma, trace_decay
        self._credit = 0.0
        self._cursor = 0

    def observe(self, steps: int) -> None:
        self._credit += self._rate * steps

    def run_if_due(self) -> None:
        while self._credit >= CHUNK:
            self._credit -= CHUNK
            if self._cursor <= self._replay.oldest:
                self._cursor = self._replay.count
            ids = np.arange(max(self._cursor - CHUNK, self._replay.oldest), self._cursor)
            self._cursor -= len(ids)
            self.refresh(ids[self._replay.holds(ids)])

    def refresh(self, ids: np.ndarray) -> None:
        replay, slots = self._replay, self._replay.slots(ids)
        if not len(ids):
            return
        observations = replay.observations(ids)
        estimate = self._estimate(observations)
        replay.values[slots] = estimate.q.max(axis=1)
        is_written = ~np.isnan(replay.returns[slots])
        self._renew_returns(slots[is_written])
        for action, memory in enumerate(self._memories):
            chosen = np.flatnonzero(is_written & (replay.actions[slots] == action))
            if len(chosen):
                fingerprints = np.array([fingerprint(observations[number]) for number in chosen])
                memory.refresh(fingerprints, estimate.keys[chosen], replay.returns[slots[chosen]])

    def _renew_returns(self, slots: np.ndarray) -> None:
        """R_t = r_t + gamma ((1 - lambda) max_a Q(s_{t+1}, a) + lambda R_{t+1}), from the last step back."""
        replay = self._replay
        following = replay.slots(replay.following[slots])
        discounts = self._gamma * ~replay.terminals[slots]
        next_values = replay.values[following].astype(float)
        next_returns = np.where(np.isnan(replay.returns[following]), next_values, replay.returns[following])
        partial = replay.rewards[slots] + discounts * (1 - self._lambda) * next_values
        renewed: dict[int, float] = {}
        columns = (slots, following, partial, discounts * self._lambda, next_returns)
        for slot, next_slot, start, trace, next_return in zip(*(column[::-1].tolist() for column in columns)):
            renewed[slot] = start + trace * renewed.get(next_slot, next_return)
        replay.returns[list(renewed)] = list(renewed.values())

    def get_state(self) -> State:
        return {"credit": self._credit, "cursor": self._cursor}

    def set_state(self, state: State) -> None:
        self._credit, self._cursor = state["credit"], state["cursor"]
