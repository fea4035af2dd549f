"""Keeps stored keys and values current, from the steps in the replay.

A state with real-valued coordinates never recurs. Left alone, its entry would keep the key of an older encoder,
and the return of the poor policy that wrote it.
"""

from __future__ import annotations

from typing import Sequence

import numpy as np

from nec.core.experience import Transition
from nec.core.options import Options
from nec.core.state import State
from nec.episodic.additions.renewal import Renewal, renew_values
from nec.episodic.hooks import Addition, hooks
from nec.episodic.network import Network
from nec.episodic.replay import NECReplayBuffer

LEAST_CHUNK = 2048  # a smaller replay is refreshed no more often than one of this size
RECURRING_COST = 0.25  # of a step whose state has been looked up already, in lookups
BATCH_BYTES = 1 << 20  # of observations and neighbours, per call into the graph


class Refresh(Addition):
    """Takes up to `chunk` stored steps at a time, newest first, at `rate` lookups per agent step on average.

    With `trace` None it renews keys only. Any of `others` may have `amend_renewal`, to change how values are renewed.
    """

    key = "refresh"

    def __init__(
        self,
        options: Options,
        network: Network,
        replay: NECReplayBuffer,
        rate: float,
        chunk: int,
        gamma: float,
        trace: float | None,
        others: Sequence[Addition],
    ) -> None:
        self._network, self._memories, self._replay = network, network.memories, replay
        self._options = options
        self._rate, self._chunk, self._gamma, self._trace = rate, chunk, gamma, trace
        self._amend_renewal, settings = hooks(others, "amend_renewal"), self._memories.settings
        neighbour_bytes = 4 * len(self._memories) * settings.neighbours * settings.key_size
        self._batch = max(32, BATCH_BYTES // (replay.observation_bytes + neighbour_bytes))
        self._credit = 0.0
        self._cursor = self._version = 0

    def amend_transition(self, transition: Transition) -> Transition:
        self._credit += self._rate * len(transition.reward)
        return transition

    def run_if_due(self) -> None:
        replay = self._replay
        if self._version != self._network.encoder.version and len(replay):
            self._version, ids = self._network.encoder.version, np.arange(replay.oldest, replay.count)
            if replay.holds(ids).any():
                self._renew_keys(ids[replay.holds(ids)])
        size = min(max(len(replay), LEAST_CHUNK), self._chunk)
        while self._credit >= size:
            self._credit -= size
            if self._cursor <= replay.oldest or len(replay) <= size:
                self._cursor = replay.count
            # The oldest chunk overlaps the one after it, so that it is not a sliver.
            start = max(self._cursor - size, replay.oldest)
            ids, self._cursor = np.arange(start, min(start + size, replay.count)), start
            self._credit += self.refresh(ids[replay.holds(ids)])

    def after_demonstrations(self, returns: np.ndarray) -> None:
        self._credit = 0.0

    def refresh(self, ids: np.ndarray) -> float:
        """`ids` are steps in the replay, in order. Returns the lookups that recurring states have saved."""
        if not len(ids) or all(self._memories.are_empty()):
            return 0
        keys, own_rows, state_of = self._renew_keys(ids)
        if self._trace is None:
            return 0
        traces, bonuses = np.full(len(ids), self._trace, np.float32), np.zeros(len(ids), np.float32)
        known = own_rows[state_of], self._visits(own_rows)[state_of]
        renewal = Renewal(ids, *known, *self._neighbours(keys, state_of), traces, bonuses)
        for amend in self._amend_renewal:
            amend(renewal)
        renew_values(self._options, self._memories, self._replay, renewal, self._gamma)
        return (1 - RECURRING_COST) * (len(ids) - len(keys))

    def _renew_keys(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each distinct state's key and its row in each memory, or -1. Then which of them each step has."""
        replay = self._replay
        states = replay.states[replay.slots(ids)]
        _, first, inverse = np.unique(states, return_index=True, return_inverse=True)
        distinct, state_of = np.unique(first[inverse], return_inverse=True)  # in the order of time
        batches = np.array_split(ids[distinct], -(-len(distinct) // self._batch))
        keys = np.concatenate([self._network.encode_stored(replay, batch) for batch in batches])
        own_rows = np.column_stack([memory.ledger.find(states[distinct]) for memory in self._memories])
        for memory, rows in zip(self._memories, own_rows.T):
            held = np.argsort(rows)[np.count_nonzero(rows < 0) :]
            memory.rekey(rows[held], keys[held])
        return keys, own_rows, state_of

    def _neighbours(self, keys: np.ndarray, state_of: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """With many actions these are a run's largest arrays, so they are stored by action, as the sums need them."""
        shape = (len(self._memories), len(keys), self._memories.settings.neighbours)
        rows, weights = (np.empty(shape, dtype).swapaxes(0, 1) for dtype in (np.int32, np.float32))
        distances = np.empty(rows.shape[:2], np.float32)
        for start in range(0, len(keys), self._batch):
            span = slice(start, start + self._batch)
            rows[span], weights[span], distances[span] = self._network.neighbours(keys[span])
        if len(state_of) > len(keys):
            rows, weights = (each.swapaxes(0, 1).take(state_of, 1).swapaxes(0, 1) for each in (rows, weights))
        return rows, weights, distances[state_of]

    def _visits(self, own_rows: np.ndarray) -> np.ndarray:
        counts = [(rows >= 0) * memory.ledger.visits[rows] for memory, rows in zip(self._memories, own_rows.T)]
        return np.sum(counts, axis=0)

    def get_state(self) -> State:
        return {"credit": self._credit, "cursor": self._cursor, "version": self._version}

    def set_state(self, state: State) -> None:
        self._credit, self._cursor, self._version = state["credit"], state["cursor"], state.get("version", 0)
