"""Replay of (observation, action, return), with every frame stored once."""

from __future__ import annotations

import numpy as np

from nec.core.experience import Arrays, Spec, Transition
from nec.core.state import State
from nec.replay.ring import NONE, FrameRing

NO_ACTION = -1  # marks the final observation of a game that a time limit ended
SAMPLING_ROUNDS = 4


class NECReplayBuffer(FrameRing):
    """A row is a step: an observation with the action that was taken there."""

    def __init__(self, capacity: int, spec: Spec) -> None:
        super().__init__(capacity, spec)
        self.observation_bytes = spec.window * spec.frame_bytes
        self.actions = np.zeros(capacity, np.int32)
        self.rewards = np.zeros(capacity, np.float32)
        self.terminals = np.zeros(capacity, bool)
        self.returns = np.zeros(capacity, np.float32)  # NaN until known
        self.values = np.zeros(capacity, np.float32)  # the latest estimate of max Q here
        self._latest: list[int] = []  # per environment

    def add(self, transition: Transition) -> list[int]:
        """Store one step of every environment, and return the steps' ids."""
        ids = []
        for env, first in enumerate(transition.first):
            previous = NONE if first or env >= len(self._latest) else self._latest[env]
            step_id, slot = self._append(transition.observation[env, -1], previous)
            self.actions[slot], self.returns[slot] = transition.action[env], np.nan
            self.rewards[slot], self.terminals[slot] = transition.reward[env], transition.terminal[env]
            if transition.last[env] and not transition.terminal[env]:
                _, slot = self._append(transition.next_observation[env, -1], step_id)
                self.actions[slot], self.returns[slot] = NO_ACTION, np.nan
            ids.append(step_id)
        self._latest = ids
        return ids

    def set_returns(self, ids: np.ndarray, returns: np.ndarray) -> None:
        """Make steps available for sampling. Those that the ring has dropped are passed over."""
        kept = ids >= self.oldest
        self.returns[self.slots(ids[kept])] = returns[kept]

    def frame(self, step_id: int) -> np.ndarray | None:
        """The newest frame of a step's observation, if it is still here."""
        return self._frames[step_id % self.capacity].copy() if self.oldest <= step_id < self.count else None

    def _ready(self, ids: np.ndarray) -> np.ndarray:
        return ids[self.holds(ids) & ~np.isnan(self.returns[self.slots(ids)])]

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray | None:
        """The ids of `size` steps, uniform among those with a return. None if there is no such step."""
        if not self.count:
            return None
        for attempt in range(1, SAMPLING_ROUNDS + 1):
            ids = self._ready(rng.integers(self.oldest, self.count, size * 2**attempt))
            if len(ids) >= size:
                return ids[:size]
        ids = self._ready(np.arange(self.oldest, self.count))
        return rng.choice(ids, size) if len(ids) else None

    def _columns(self) -> Arrays:
        names = ("actions", "rewards", "terminals", "returns", "values")
        return {**super()._columns(), **{name: getattr(self, name) for name in names}}

    def get_state(self) -> State:
        return {**super().get_state(), "latest": list(self._latest)}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._latest = list(state["latest"])
