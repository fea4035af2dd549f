"""Overlapping pieces of games, each with the recurrent state from before its first observation."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from nec.core.experience import Arrays, Spec, Transition
from nec.core.state import Blocks, State
from nec.replay.sum_tree import SumTree

EXPONENT_DIGITS = 2  # each change of the exponent weighs all segments anew


def segment_columns(spec: Spec, length: int, state_size: int) -> dict[str, tuple[tuple[int, ...], str]]:
    """The shape and type of each part of one segment."""
    return {
        "observation": ((length + 1, *spec.observation_shape), spec.dtype),
        "action": ((length, spec.actions), "float32"),
        "reward": ((length, len(spec.components) or 1), "float32"),
        "terminal": ((length,), "bool"),
        "length": ((), "int32"),  # the rest is padding
        "first": ((), "bool"),  # it starts a game
        "state": ((state_size,), "float32"),
    }


class SegmentCutter:
    """Every step lies past the burn-in of some segment, or else in one that starts its game and needs none."""

    def __init__(self, spec: Spec, length: int, burn_in: int = 0) -> None:
        self._spec, self._length = spec, length
        self._stride = min(length // 2, length - burn_in)
        self._pending: dict[int, list[Arrays]] = {}  # by environment

    def add(self, transition: Transition, states: np.ndarray) -> Iterator[Arrays]:
        """The segments that this step completes."""
        actions = self._spec.as_vectors(transition.action)
        rewards = transition.reward[:, None] if transition.components is None else transition.components
        for row, env in enumerate(transition.env_numbers):
            steps = [] if transition.first[row] else self._pending.get(env, [])
            steps.append(
                {
                    "observation": transition.observation[row],
                    "action": actions[row],
                    "reward": rewards[row],
                    "terminal": transition.terminal[row],
                    "first": transition.first[row],
                    "state": states[row],
                }
            )
            is_complete = len(steps) == self._length or transition.last[row]
            self._pending[env] = [] if transition.last[row] else steps[self._stride :] if is_complete else steps
            if is_complete:
                yield self._segment(steps, transition.next_observation[row])

    def _segment(self, steps: list[Arrays], final: np.ndarray) -> Arrays:
        columns = segment_columns(self._spec, self._length, len(steps[0]["state"]))
        segment = {name: np.zeros(*layout) for name, layout in columns.items()}
        for name in ("observation", "action", "reward", "terminal"):
            segment[name][: len(steps)] = [step[name] for step in steps]
        segment["observation"][len(steps) :] = final
        return {**segment, "length": np.array(len(steps)), "first": steps[0]["first"], "state": steps[0]["state"]}

    def get_state(self) -> list:
        return [[env, list(steps)] for env, steps in sorted(self._pending.items())]

    def set_state(self, state: list) -> None:
        self._pending = {env: list(steps) for env, steps in state}


class SegmentReplay:
    """A ring. P(i) is proportional to p_i^a, so a segment is not drawn until it has a priority."""

    def __init__(self, capacity: int, spec: Spec, length: int, state_size: int) -> None:
        self.capacity, self.count = capacity, 0
        layouts = segment_columns(spec, length, state_size)
        self._columns = {name: np.zeros((capacity, *shape), dtype) for name, (shape, dtype) in layouts.items()}
        self.priorities = np.zeros(capacity, np.float32)
        self._tree, self._exponent = SumTree(capacity), 1.0

    def __len__(self) -> int:
        return min(self.count, self.capacity)

    def add(self, segment: Arrays) -> None:
        for name, column in self._columns.items():
            column[self.count % self.capacity] = segment[name]
        self.count += 1

    def get(self, ids: np.ndarray) -> Arrays:
        """A segment's id counts up for ever."""
        slots = ids % self.capacity
        return {"id": ids, **{name: column.take(slots, axis=0) for name, column in self._columns.items()}}

    def set_priorities(self, ids: np.ndarray, priorities: np.ndarray) -> None:
        """Segments that the ring has dropped are passed over."""
        kept = ids >= self.count - self.capacity
        self.priorities[ids[kept] % self.capacity] = priorities[kept]
        self._weigh(ids[kept] % self.capacity)

    def _weigh(self, slots: np.ndarray) -> None:
        priorities = self.priorities[slots].astype(float)
        self._tree.set(slots, (priorities > 0) * priorities**self._exponent)

    def sample(self, size: int, rng: np.random.Generator, exponent: float, importance_exponent: float) -> Arrays:
        """With "importance", which is (N P(i))^-beta as a share of the batch's largest."""
        if round(exponent, EXPONENT_DIGITS) != self._exponent:
            self._exponent = round(exponent, EXPONENT_DIGITS)
            self._weigh(np.arange(len(self)))
        slots = self._tree.draw(size, rng)
        weights = self._tree.weights[slots]
        ids = self.count - 1 - (self.count - 1 - slots) % self.capacity
        return {**self.get(ids), "importance": (weights / weights.min()) ** -importance_exponent}

    def _arrays(self) -> Arrays:
        return {**self._columns, "priority": self.priorities}

    def get_state(self) -> State:
        return {"count": self.count, **{name: Blocks.of(each[: len(self)]) for name, each in self._arrays().items()}}

    def set_state(self, state: State) -> None:
        self.count, self._tree = state["count"], SumTree(self.capacity)
        for name, column in self._arrays().items():
            state[name].copy_into(column)
        self._weigh(np.arange(len(self)))

    def inherit(self, state: State) -> None:
        """Take the newest segments of a replay of any capacity, without their priorities."""
        held = len(state["length"])
        self.count = min(held, self.capacity)
        for name, column in self._columns.items():
            for start, block in state[name]:
                ages = (state["count"] - 1 - np.arange(start, start + len(block))) % held
                column[self.count - 1 - ages[ages < self.count]] = block[ages < self.count]
