"""Replay of consecutive steps of one game, with every frame stored once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from nec.core.experience import Spec, Transition
from nec.core.state import Blocks, State

NONE = -1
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


class SequenceReplay:
    """A ring of rows from any number of environments, each linked to its neighbours in its own game."""

    def __init__(self, capacity: int, spec: Spec) -> None:
        self._spec, self.capacity, self.count = spec, capacity, 0
        self._frames = np.zeros((capacity, *spec.frame_shape), spec.dtype)
        self._actions = np.zeros((capacity, spec.actions), np.float32 if spec.continuous else bool)
        self._rewards = np.zeros(capacity, np.float32)
        self._terminals = np.zeros(capacity, bool)
        self._previous = np.zeros(capacity, np.int64)  # itself at a game's start
        self._following = np.zeros(capacity, np.int64)
        self._latest: dict[int, int] = {}  # by environment

    def __len__(self) -> int:
        return min(self.count, self.capacity)

    @property
    def _oldest(self) -> int:
        return self.count - len(self)

    def add(self, transition: Transition) -> None:
        actions = self._spec.as_vectors(transition.action)
        for row, env in enumerate(transition.env_numbers):
            previous = self._latest.get(env, NONE)
            if transition.first[row] or previous <= self.count - self.capacity or previous == NONE:
                previous = self._append(transition.observation[row, -1], 0, 0, False, NONE)
            frame, reward = transition.next_observation[row, -1], transition.reward[row]
            self._latest[env] = self._append(frame, actions[row], reward, transition.terminal[row], previous)

    def _append(self, frame: np.ndarray, action: np.ndarray | int, reward: float, terminal: bool, previous: int) -> int:
        row_id, slot = self.count, self.count % self.capacity
        self.count += 1
        self._frames[slot], self._actions[slot] = frame, action
        self._rewards[slot], self._terminals[slot] = reward, terminal
        self._previous[slot], self._following[slot] = row_id if previous == NONE else previous, NONE
        if previous != NONE:
            self._following[previous % self.capacity] = row_id
        return row_id

    def _stacks(self, ids: np.ndarray) -> np.ndarray:
        stacks = [ids]
        for _ in range(self._spec.window - 1):
            stacks.insert(0, self._previous[stacks[0] % self.capacity])
        return np.stack(stacks, -1)

    def _is_whole(self, ids: np.ndarray) -> np.ndarray:
        return self._stacks(ids).min(axis=-1) >= self._oldest

    def _starts(self, size: int, rng: np.random.Generator) -> np.ndarray | None:
        """Uniform among the rows that a step follows."""
        starts = np.zeros(0, np.int64)
        for attempt in range(1, SAMPLING_ROUNDS + 1):
            ids = rng.integers(self._oldest, self.count, size * 2**attempt)
            starts = np.append(starts, ids[(self._following[ids % self.capacity] != NONE) & self._is_whole(ids)])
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
                starts = np.where((moved < missing) & self._is_whole(earlier), earlier, starts)
            ids, is_real = self._walk(starts, length)
        slots = ids % self.capacity
        return Sequences(
            self._frames[self._stacks(ids) % self.capacity],
            self._actions[slots].astype(np.float32),
            self._rewards[slots],
            self._terminals[slots],
            is_real,
        )

    def _walk(self, starts: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
        ids = np.empty((len(starts), length), np.int64)
        ids[:, 0] = starts
        for time in range(1, length):
            ids[:, time] = np.maximum(self._following[ids[:, time - 1] % self.capacity], ids[:, time - 1])
        is_real = np.ones(ids.shape, bool)
        is_real[:, 1:] = ids[:, 1:] != ids[:, :-1]
        return ids, is_real

    def _columns(self) -> dict[str, np.ndarray]:
        names = ("frames", "actions", "rewards", "terminals", "previous", "following")
        return {name: getattr(self, f"_{name}") for name in names}

    def get_state(self) -> State:
        columns = {name: Blocks.of(column[: len(self)]) for name, column in self._columns().items()}
        return {**columns, "count": self.count, "latest": sorted(self._latest.items())}

    def set_state(self, state: State) -> None:
        self.count, self._latest = state["count"], dict(state["latest"])
        for name, column in self._columns().items():
            state[name].copy_into(column)

    def inherit(self, state: State) -> None:
        """Take the newest rows of a replay of any capacity."""
        count, held = state["count"], len(state["frames"])
        oldest = count - min(held, self.capacity)
        self.count, self._latest = count - oldest, {}
        for name, column in self._columns().items():
            for start, block in state[name]:
                ids = count - 1 - (count - 1 - np.arange(start, start + len(block))) % held
                column[ids[ids >= oldest] - oldest] = block[ids >= oldest]
        self._previous[: self.count] -= oldest
        self._following[: self.count] = np.maximum(self._following[: self.count] - oldest, NONE)
