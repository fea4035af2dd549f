"""A ring of rows from any number of environments, with every frame stored once."""

from __future__ import annotations

import numpy as np

from nec.core.experience import Arrays, Spec
from nec.core.state import Blocks, State

NONE = -1


class FrameRing:
    """A row's id counts up for ever; `slots` gives its place in the columns.

    Rows are linked to the ones before and after them in their own game, so that nothing crosses a reset.
    """

    def __init__(self, capacity: int, spec: Spec) -> None:
        self.capacity, self.count, self._window = capacity, 0, spec.window
        self._frames = np.zeros((capacity, *spec.frame_shape), spec.dtype)
        self._previous = np.zeros(capacity, np.int64)  # itself at a game's start
        self.following = np.zeros(capacity, np.int64)  # NONE while there is none
        self._aside: Arrays = {}  # kept beside the frames
        self._games = -1, np.zeros(0)  # as of some count

    def __len__(self) -> int:
        return min(self.count, self.capacity)

    @property
    def oldest(self) -> int:
        return self.count - len(self)

    def slots(self, ids: np.ndarray) -> np.ndarray:
        return ids % self.capacity

    def _append(self, frame: np.ndarray, previous: int) -> tuple[int, int]:
        """The new row's id and slot."""
        row_id, slot = self.count, self.count % self.capacity
        self.count += 1
        self._frames[slot] = frame
        self._previous[slot], self.following[slot] = row_id if previous == NONE else previous, NONE
        if previous >= self.oldest:
            self.following[previous % self.capacity] = row_id
        return row_id, slot

    def _stacks(self, ids: np.ndarray) -> np.ndarray:
        stacks = np.empty((*ids.shape, self._window), np.int64)
        stacks[..., -1] = ids
        for position in range(self._window - 1, 0, -1):
            stacks[..., position - 1] = self._previous[self.slots(stacks[..., position])]
        return stacks

    def holds(self, ids: np.ndarray) -> np.ndarray:
        """Whether every frame of each row's observation is still here."""
        return (self._stacks(ids).min(axis=-1) >= self.oldest) & (ids < self.count)

    def observations(self, ids: np.ndarray) -> np.ndarray:
        return self._frames[self.slots(self._stacks(ids))]

    def games(self) -> np.ndarray:
        """By slot: the number of each row's game, from 1 for the oldest that is still here."""
        if self._games[0] != self.count:
            self._games = self.count, self._numbered_games()
        return self._games[1]

    def _numbered_games(self) -> np.ndarray:
        ids = np.arange(self.oldest, self.count)
        previous = self._previous[self.slots(ids)]
        roots = np.where(previous < self.oldest, ids, previous) - self.oldest
        while (roots != roots[roots]).any():
            roots = roots[roots]
        games = np.zeros(self.capacity, np.int64)
        games[self.slots(ids)] = np.cumsum(roots == ids - self.oldest)[roots]
        return games

    def aside(self, ids: np.ndarray) -> Arrays:
        return {name: column[self.slots(ids)] for name, column in self._aside.items()}

    def _columns(self) -> Arrays:
        return {"frames": self._frames, "previous": self._previous, "following": self.following, **self._aside}

    def get_state(self) -> State:
        return {
            **{name: Blocks.of(column[: len(self)]) for name, column in self._columns().items()},
            "count": self.count,
        }

    def set_state(self, state: State) -> None:
        self.count = state["count"]
        for name, column in self._saved_columns(state).items():
            state[name].copy_into(column)

    def _saved_columns(self, state: State) -> Arrays:
        """A run may have been saved without masks, or before a column existed."""
        return {name: column for name, column in self._columns().items() if name in state}

    def inherit(self, state: State) -> int:
        """Take the newest rows of a ring of any capacity, counted from 0. Returns the id that the first one had."""
        count, held = state["count"], len(state["frames"])
        oldest = count - min(held, self.capacity)
        self.count = count - oldest
        for name, column in self._saved_columns(state).items():
            for start, block in state[name]:
                ids = count - 1 - (count - 1 - np.arange(start, start + len(block))) % held
                column[ids[ids >= oldest] - oldest] = block[ids >= oldest]
        self._previous[: self.count] -= oldest
        self.following[: self.count] = np.maximum(self.following[: self.count] - oldest, NONE)
        return oldest
