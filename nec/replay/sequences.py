"""Replay of consecutive steps of one game, with every frame stored once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from nec.core.experience import LEGAL, Arrays, Spec, Transition
from nec.core.state import State
from nec.replay.ring import NONE, FrameRing

SAMPLING_ROUNDS = 8


class Sequences(NamedTuple):
    """[batch, time, ...]. A row is an observation with the action, reward and ending that led to it.

    A game's first row has zeros for those. Past its last row, that row is repeated, and `is_real` is False.
    """

    observation: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    terminal: np.ndarray
    is_real: np.ndarray


class SequenceReplay(FrameRing):
    def __init__(self, capacity: int, spec: Spec) -> None:
        super().__init__(capacity, spec)
        self._spec = spec
        self._actions = np.zeros((capacity, spec.actions), np.float32 if spec.continuous else bool)
        self._rewards = np.zeros(capacity, np.float32)
        self._terminals = np.zeros(capacity, bool)
        self._aside = {LEGAL: np.ones((capacity, spec.actions), bool)} if spec.masked else {}
        self._latest: dict[int, int] = {}  # by environment

    def add(self, transition: Transition) -> None:
        actions = self._spec.as_vectors(transition.action)
        for row, env in enumerate(transition.env_numbers):
            previous = self._latest.get(env, NONE)
            if transition.first[row] or previous <= self.count - self.capacity or previous == NONE:
                previous = self._add_row(transition.observation[row, -1], 0, 0, False, NONE)
            frame, reward = transition.next_observation[row, -1], transition.reward[row]
            self._latest[env] = self._add_row(frame, actions[row], reward, transition.terminal[row], previous)
            for name, column in self._aside.items():
                column[self._latest[env] % self.capacity] = transition.next_aside[name][row]

    def _add_row(
        self, frame: np.ndarray, action: np.ndarray | int, reward: float, terminal: bool, previous: int
    ) -> int:
        row_id, slot = self._append(frame, previous)
        self._actions[slot], self._rewards[slot], self._terminals[slot] = action, reward, terminal
        return row_id

    def _starts(self, size: int, rng: np.random.Generator) -> np.ndarray | None:
        """Uniform among the rows that a step follows."""
        starts = np.zeros(0, np.int64)
        for attempt in range(1, SAMPLING_ROUNDS + 1):
            ids = rng.integers(self.oldest, self.count, size * 2**attempt)
            starts = np.append(starts, ids[(self.following[ids % self.capacity] != NONE) & self.holds(ids)])
            if len(starts) >= size:
                break
        return np.resize(starts, size) if len(starts) else None

    def sample(self, size: int, length: int, rng: np.random.Generator, fill: bool = False) -> Sequences | None:
        """None if no step is stored. With `fill`, one that its game cuts short starts earlier, as far as it can."""
        starts = self._starts(size, rng) if self.count else None
        if starts is None:
            return None
        ids, is_real = self._walk(starts, length)
        if fill:
            missing = length - is_real.sum(axis=1)
            for moved in range(missing.max()):
                earlier = self._previous[starts % self.capacity]
                starts = np.where((moved < missing) & self.holds(earlier), earlier, starts)
            ids, is_real = self._walk(starts, length)
        slots = ids % self.capacity
        return Sequences(
            self.observations(ids),
            self._actions[slots].astype(np.float32),
            self._rewards[slots],
            self._terminals[slots],
            is_real,
        )

    def sample_jumps(self, size: int, length: int, gamma: float, rng: np.random.Generator) -> Arrays:
        """Up to `length` steps as one, with their discounted reward. Empty if no step is stored."""
        starts = self._starts(size, rng) if self.count else None
        if starts is None:
            return {}
        ids, is_real = self._walk(starts, length + 1)
        slots, is_real = self.slots(ids[:, 1:]), is_real[:, 1:]
        factors = np.where(is_real, gamma * ~self._terminals[slots], 1)
        discounts = np.cumprod(np.column_stack([np.ones(size), factors]), axis=1)
        return {
            "observation": self.observations(starts),
            "action": self._actions[slots[:, 0]].astype(np.float32),
            "reward": (discounts[:, :-1] * is_real * self._rewards[slots]).sum(axis=1),
            "discount": discounts[:, -1],
            "later_observation": self.observations(ids[:, -1]),
            **self.aside(ids[:, -1]),
        }

    def _walk(self, starts: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
        ids = np.empty((len(starts), length), np.int64)
        ids[:, 0] = starts
        for time in range(1, length):
            ids[:, time] = np.maximum(self.following[ids[:, time - 1] % self.capacity], ids[:, time - 1])
        is_real = np.ones(ids.shape, bool)
        is_real[:, 1:] = ids[:, 1:] != ids[:, :-1]
        return ids, is_real

    def _columns(self) -> Arrays:
        return {**super()._columns(), "actions": self._actions, "rewards": self._rewards, "terminals": self._terminals}

    def get_state(self) -> State:
        return {**super().get_state(), "latest": sorted(self._latest.items())}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._latest = dict(state["latest"])
