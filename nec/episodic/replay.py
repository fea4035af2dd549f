"""Replay of (observation, action, return), with every frame stored once."""

from __future__ import annotations

import numpy as np

from nec.core.experience import Spec, Transition
from nec.core.state import Blocks, State

NO_ACTION = -1  # marks the final observation of a game that a time limit ended
SAMPLING_ROUNDS = 4


class NECReplayBuffer:
    """A ring of steps from any number of environments.

    A step's id counts up for ever; `slots` gives its place in the columns. Steps are linked to the ones
    before and after them in their own game, so that neither a frame stack nor a return crosses a reset.
    """

    def __init__(self, capacity: int, spec: Spec) -> None:
        self.capacity = capacity
        self.count = 0
        self._window = spec.window
        self.observation_bytes = spec.window * spec.frame_bytes
        self._frames = np.zeros((capacity, *spec.frame_shape), spec.dtype)
        self._previous = np.zeros(capacity, np.int64)  # itself at a game's start
        self.following = np.zeros(capacity, np.int64)  # -1 while there is none
        self.actions = np.zeros(capacity, np.int32)
        self.rewards = np.zeros(capacity, np.float32)
        self.terminals = np.zeros(capacity, bool)
        self.returns = np.zeros(capacity, np.float32)  # NaN until known
        self.values = np.zeros(capacity, np.float32)  # the latest estimate of max Q here
        self._latest: list[int] = []  # per environment

    def __len__(self) -> int:
        return min(self.count, self.capacity)

    @property
    def oldest(self) -> int:
        return self.count - len(self)

    def slots(self, ids: np.ndarray) -> np.ndarray:
        return ids % self.capacity

    def add(self, transition: Transition) -> list[int]:
        """Store one step of every environment, and return the steps' ids."""
        ids = []
        for env, first in enumerate(transition.first):
            previous = None if first or env >= len(self._latest) else self._latest[env]
            ids.append(self._append(transition.observation[env, -1], transition.action[env], previous))
            self.rewards[ids[-1] % self.capacity] = transition.reward[env]
            self.terminals[ids[-1] % self.capacity] = transition.terminal[env]
            if transition.last[env] and not transition.terminal[env]:
                self._append(transition.next_observation[env, -1], NO_ACTION, ids[-1])
        self._latest = ids
        return ids

    def _append(self, frame: np.ndarray, action: int, previous: int | None) -> int:
        step_id, slot = self.count, self.count % self.capacity
        self.count += 1
        self._frames[slot], self.actions[slot], self.returns[slot] = frame, action, np.nan
        self._previous[slot], self.following[slot] = step_id if previous is None else previous, -1
        if previous is not None and previous >= self.oldest:
            self.following[previous % self.capacity] = step_id
        return step_id

    def set_returns(self, ids: np.ndarray, returns: np.ndarray) -> None:
        """Make steps available for sampling. Those that the ring has dropped are passed over."""
        kept = ids >= self.oldest
        self.returns[self.slots(ids[kept])] = returns[kept]

    def _stacks(self, ids: np.ndarray) -> np.ndarray:
        stacks = np.empty((len(ids), self._window), np.int64)
        stacks[:, -1] = ids
        for position in range(self._window - 1, 0, -1):
            stacks[:, position - 1] = self._previous[self.slots(stacks[:, position])]
        return stacks

    def holds(self, ids: np.ndarray) -> np.ndarray:
        """Whether every frame of each step's observation is still here."""
        return (self._stacks(ids).min(axis=1) >= self.oldest) & (ids < self.count)

    def observations(self, ids: np.ndarray) -> np.ndarray:
        return self._frames[self.slots(self._stacks(ids))]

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

    def _columns(self) -> dict[str, np.ndarray]:
        return {
            "frames": self._frames,
            "previous": self._previous,
            "following": self.following,
            "actions": self.actions,
            "rewards": self.rewards,
            "terminals": self.terminals,
            "returns": self.returns,
            "values": self.values,
        }

    def get_state(self) -> State:
        columns = {name: Blocks.of(column[: len(self)]) for name, column in self._columns().items()}
        return {**columns, "count": self.count, "latest": list(self._latest)}

    def can_hold(self, state: State) -> bool:
        """Whether a buffer of perhaps another capacity put its steps in the same slots as this one would."""
        return len(state["frames"]) == min(state["count"], self.capacity)

    def set_state(self, state: State) -> None:
        self.count, self._latest = state["count"], list(state["latest"])
        for name, column in self._columns().items():
            state[name].copy_into(column)
