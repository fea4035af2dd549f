"""Lambda-returns that bootstrap from the head, kept for every stored step and renewed in turn (Daley and Amato 2019).

They need no lookup, so they can also keep the memories' values current where `refresh.py` would cost too much.
"""

from __future__ import annotations

import numpy as np

from nec.core.options import Options
from nec.core.state import Blocks, State
from nec.episodic.additions.baseline import Baseline
from nec.episodic.memory.memories import Memories
from nec.episodic.replay import NECReplayBuffer
from nec.replay.ring import NONE


class HeadReturns:
    """With a `memory_trace`, the memories get such returns too, with that lambda, and less any baseline."""

    def __init__(
        self,
        options: Options,
        memories: Memories,
        replay: NECReplayBuffer,
        gamma: float,
        memory_trace: float | None,
        baseline: Baseline | None = None,
    ) -> None:
        self._options, self._memories, self._replay = options, memories, replay
        self._gamma, self._memory_trace, self._baseline = gamma, memory_trace, baseline
        self._targets, self._is_renewed = np.zeros(replay.capacity, np.float32), np.zeros(replay.capacity, bool)
        self._cursor = self._count = 0

    def targets(self, ids: np.ndarray) -> np.ndarray:
        """A step has the memories' return until its first renewal."""
        replay = self._replay
        self._is_renewed[replay.slots(np.arange(max(self._count, replay.oldest), replay.count))] = False
        self._count, slots = replay.count, replay.slots(ids)
        return np.where(self._is_renewed[slots], self._targets[slots], replay.returns[slots])

    def next_due(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The ids of up to `size` steps, from the newest to the oldest in turn, and of those that have to be valued.

        These begin with the step that follows each.
        """
        replay = self._replay
        stop = replay.count if self._cursor <= replay.oldest else self._cursor
        self._cursor = max(stop - size, replay.oldest)
        ids = np.arange(self._cursor, stop)
        ids = ids[replay.holds(ids) & ~np.isnan(replay.returns[replay.slots(ids)])]
        following = replay.following[replay.slots(ids)]
        valued = np.where(following == NONE, ids, following)
        if self._baseline:  # nearly all are valued anyway, as the next step of another
            valued = np.append(valued, np.setdiff1d(ids, valued))
        return ids, valued

    def renew(self, ids: np.ndarray, valued: np.ndarray, values: np.ndarray, trace: float) -> None:
        """`values` are max Q of the `valued` steps, and `trace` is lambda."""
        replay = self._replay
        is_kept = ids >= replay.oldest
        ids, following, next_values = (each[: len(is_kept)][is_kept] for each in (ids, valued, values))
        if self._baseline:
            is_due = np.isin(valued, ids)
            self._baseline.values[replay.slots(valued[is_due])] = values[is_due]
        if not len(ids):
            return
        slots = replay.slots(ids)
        steps = ids, following, replay.rewards[slots], self._gamma * ~replay.terminals[slots], next_values
        self._targets[slots] = lambda_returns(*steps, self.targets(following), trace)
        self._is_renewed[slots] = True
        if self._memory_trace is not None:
            returns = lambda_returns(*steps, replay.returns[replay.slots(following)], self._memory_trace)
            replay.returns[slots] = returns
            stored = self._baseline.amend_stored(ids, returns) if self._baseline else returns
            self._memories.renew(self._options.taken(replay.actions[slots]), replay.states[slots], stored)

    def get_state(self) -> State:
        size = len(self._replay)
        columns = {"targets": Blocks.of(self._targets[:size]), "is_renewed": Blocks.of(self._is_renewed[:size])}
        return {**columns, "cursor": self._cursor, "count": self._count}

    def set_state(self, state: State) -> None:
        self._cursor, self._count = state["cursor"], state["count"]
        state["targets"].copy_into(self._targets)
        state["is_renewed"].copy_into(self._is_renewed)


def lambda_returns(
    ids: np.ndarray,
    following: np.ndarray,
    rewards: np.ndarray,
    discounts: np.ndarray,
    next_values: np.ndarray,
    next_returns: np.ndarray,
    trace: float,
) -> np.ndarray:
    """R_t = r_t + gamma ((1 - lambda) V_{t+1} + lambda R_{t+1}), for sorted `ids`.

    `next_returns` stand in where the `following` step is not among them, and the value where that is NaN.
    """
    later = np.searchsorted(ids, following).clip(max=len(ids) - 1)
    is_here = ids[later] == following
    outside = np.where(is_here, 0, np.where(np.isnan(next_returns), next_values, next_returns))
    returns, weights = rewards + discounts * ((1 - trace) * next_values + trace * outside), discounts * trace * is_here
    for _ in range(len(ids).bit_length()):  # each pass doubles the steps that are summed
        returns, weights, later = returns + weights * returns[later], weights * weights[later], later[later]
    return returns
