"""Replay of (observation, action, return), with every frame stored once."""

from __future__ import annotations

from typing import Mapping, Sequence

import numpy as np

from nec.core.experience import LEGAL, Arrays, Spec, Transition, fingerprints
from nec.core.state import State
from nec.replay.ring import NONE, FrameRing

NO_ACTION = -1  # marks the final observation of a game that a time limit ended
SAMPLING_ROUNDS = 4


class NECReplayBuffer(FrameRing):
    """A row is a step: an observation with the action that was taken there.

    `aside` has the width and type of whatever else of a transition's `aside` is to be kept.
    """

    def __init__(self, capacity: int, spec: Spec, aside: Mapping[str, tuple[int, str]] | None = None) -> None:
        super().__init__(capacity, spec)
        self.observation_bytes = spec.window * spec.frame_bytes
        self.actions = np.zeros((capacity, *spec.options.action_shape), np.int32)
        self.rewards = np.zeros(capacity, np.float32)
        self.terminals = np.zeros(capacity, bool)
        self.returns = np.zeros(capacity, np.float32)  # NaN until known
        self.values = np.zeros(capacity, np.float32)  # the latest estimate of max Q here
        self.states = np.zeros(capacity, np.int64)  # the observations' fingerprints
        self._aside = {
            name: (np.ones if name == LEGAL else np.zeros)((capacity, width), dtype)
            for name, (width, dtype) in (aside or {}).items()
        }
        self._added: Arrays = {}
        self._latest: list[int] = []  # per environment

    @property
    def env_count(self) -> int:
        return max(len(self._latest), 1)

    def add(self, transition: Transition, states: Sequence[int] | None = None) -> list[int]:
        """Store one step of every environment, and return the steps' ids."""
        ids, states = [], states or fingerprints(transition.observation, transition.aside)
        for env, first in enumerate(transition.first):
            previous = NONE if first or env >= len(self._latest) else self._latest[env]
            step_id, slot = self._add_row(transition.observation, transition.aside, env, previous)
            self.actions[slot], self.states[slot] = transition.action[env], states[env]
            self.rewards[slot], self.terminals[slot] = transition.reward[env], transition.terminal[env]
            if transition.last[env] and not transition.terminal[env]:
                _, slot = self._add_row(transition.next_observation, transition.next_aside, env, step_id)
                self.actions[slot], self.terminals[slot] = NO_ACTION, False
                self.states[slot] = fingerprints(transition.next_observation, transition.next_aside)[env]
            ids.append(step_id)
        self._latest = ids
        return ids

    def _add_row(self, observations: np.ndarray, aside: Arrays, env: int, previous: int) -> tuple[int, int]:
        row_id, slot = self._append(observations[env, -1], previous)
        self.returns[slot] = np.nan
        for column in self._added.values():
            column[slot] = 0
        for name, column in self._aside.items():
            column[slot] = aside[name][env] if name in aside else name == LEGAL
        return row_id, slot

    def end_games(self) -> None:
        self._latest = []

    def set_returns(self, ids: np.ndarray, returns: np.ndarray) -> None:
        """Make steps available for sampling. Those that the ring has dropped are passed over."""
        kept = ids >= self.oldest
        self.returns[self.slots(ids[kept])] = returns[kept]

    def add_column(self, name: str) -> np.ndarray:
        """A number for each slot, which starts at 0 for a new step and is saved with the rest."""
        self._added[name] = np.zeros(self.capacity, np.float32)
        return self._added[name]

    def set_aside(self, ids: np.ndarray, name: str, rows: np.ndarray) -> None:
        kept = ids >= self.oldest
        self._aside[name][self.slots(ids[kept])] = rows[kept]

    def frame(self, step_id: int) -> np.ndarray | None:
        """The newest frame of a step's observation, if it is still here."""
        return self._frames[step_id % self.capacity].copy() if self.oldest <= step_id < self.count else None

    def frames(self, ids: np.ndarray) -> np.ndarray:
        """The same for many steps, with zeros for those that are gone."""
        frames = self._frames[self.slots(ids)]
        frames[ids < self.oldest] = 0
        return frames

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
        names = ("actions", "rewards", "terminals", "returns", "values", "states")
        return {**super()._columns(), **{name: getattr(self, name) for name in names}, **self._added}

    def _complete(self, state: State) -> None:
        if "states" not in state:  # as in 0.3.0 and before
            for start in range(self.oldest, self.count, 256):
                ids = np.arange(start, min(start + 256, self.count))
                self.states[self.slots(ids)] = fingerprints(self.observations(ids), {})

    def get_state(self) -> State:
        return {**super().get_state(), "latest": list(self._latest)}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._latest = list(state["latest"])
        self._complete(state)

    def inherit(self, state: State) -> int:
        first = super().inherit(state)
        self._complete(state)
        return first
