"""Keeps stored keys and values current, from the steps in the replay.

A state with real-valued coordinates never recurs. Left alone, its entry would keep the key of an older encoder,
and the return of the poor policy that wrote it.
"""

from __future__ import annotations

import numpy as np

from nec.config import Constants
from nec.core.experience import Transition, fingerprint
from nec.core.preprocessing import Preprocessor
from nec.core.state import State
from nec.episodic.additions.values import renew_values
from nec.episodic.network import Network
from nec.episodic.replay import NECReplayBuffer

LEAST_CHUNK = 2048  # a smaller replay is refreshed no more often than one of this size
BATCH_BYTES = 1 << 20  # of observations and neighbours, per call into the graph
ENOUGH_SIGNALS = 5  # one lucky reward is too little to find it again
LEAST_BONUS = 1e-3  # the unit of novelty where every reward so far is 0


class Refresh:
    """Takes up to REFRESH_CHUNK stored steps at a time, newest first, at REFRESH_RATE per agent step on average."""

    def __init__(
        self, network: Network, replay: NECReplayBuffer, preprocess: Preprocessor, constants: Constants
    ) -> None:
        self._network, self._replay, self._preprocess, self._constants = network, replay, preprocess, constants
        self._memories = network.memories
        neighbour_bytes = 4 * len(self._memories) * constants.DND_P * constants.DND_KEY_SIZE
        self._batch = max(32, BATCH_BYTES // (replay.observation_bytes + neighbour_bytes))
        self._credit = 0.0
        self._cursor = 0
        self._first_reward: float | None = None
        self._signals = 0 if constants.SEEK_NOVELTY else ENOUGH_SIGNALS

    def observe(self, transition: Transition) -> None:
        self._credit += self._constants.REFRESH_RATE * len(transition.reward)
        if self._signals < ENOUGH_SIGNALS:
            if self._first_reward is None:
                self._first_reward = float(transition.reward[0])
            # To end is to get 0 for ever after. Until a reward differs from the rest, all policies look alike.
            ends_rewards = transition.terminal & (self._first_reward != 0)
            self._signals += int((ends_rewards | (transition.reward != self._first_reward)).sum())

    def run_if_due(self) -> None:
        replay = self._replay
        size = min(max(len(replay), LEAST_CHUNK), self._constants.REFRESH_CHUNK)
        while self._credit >= size:
            self._credit -= size
            if self._cursor <= replay.oldest or len(replay) <= size:
                self._cursor = replay.count
            # The oldest chunk overlaps the one after it, so that it is not a sliver.
            start = max(self._cursor - size, replay.oldest)
            ids, self._cursor = np.arange(start, min(start + size, replay.count)), start
            self.refresh(ids[replay.holds(ids)])

    def refresh(self, ids: np.ndarray) -> None:
        """`ids` are steps in the replay, in order."""
        if not (len(ids) and any(self._memories)):
            return
        constants = self._constants
        keys, own_rows = self._renew_keys(ids)
        if constants.REFRESH_LAMBDA is None:
            return
        batches = [
            self._network.neighbours(keys[start : start + self._batch]) for start in range(0, len(ids), self._batch)
        ]
        rows, weights, distances = (np.concatenate(arrays) for arrays in zip(*batches))
        visits = self._visits(own_rows)
        traces = np.full(len(ids), constants.REFRESH_LAMBDA, np.float32)
        if constants.DND_OWN_VALUE:
            is_known = own_rows >= 0
            weights[is_known] = 0
            rows[is_known, 0], weights[is_known, 0] = own_rows[is_known], 1
            traces[visits > 1] = 0  # its own values say more than one trajectory, with that one's random actions
        bonuses = self._novelty(distances, visits)
        renew_values(self._memories, self._replay, ids, own_rows, (rows, weights), bonuses, constants.GAMMA, traces)

    def _renew_keys(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each step's key, and its state's row in each memory, or -1."""
        key_batches, states = [], []
        for start in range(0, len(ids), self._batch):
            observations = self._replay.observations(ids[start : start + self._batch])
            key_batches.append(self._network.encode(self._preprocess(observations)))
            states.append(np.fromiter(map(fingerprint, observations), np.int64))
        keys = np.concatenate(key_batches)
        own_rows = np.column_stack([memory.ledger.find(np.concatenate(states)) for memory in self._memories])
        for memory, rows in zip(self._memories, own_rows.T):
            distinct, first = np.unique(rows, return_index=True)
            memory.rekey(distinct[distinct >= 0], keys[first[distinct >= 0]])
        return keys, own_rows

    def _visits(self, own_rows: np.ndarray) -> np.ndarray:
        """How often each step's state has been stored, over all actions."""
        counts = [(rows >= 0) * memory.ledger.visits[rows] for memory, rows in zip(self._memories, own_rows.T)]
        return np.sum(counts, axis=0)

    @property
    def seeks_novelty(self) -> bool:
        return self._signals < ENOUGH_SIGNALS

    def _novelty(self, square_distances: np.ndarray, visits: np.ndarray) -> np.ndarray:
        """A bonus of mean 0 for rare steps. Later refreshes wash it out of the values again.

        A state that recurs adds no entry, so its neighbours never come nearer, and its visits have to count instead.
        """
        distances = np.sqrt(square_distances).mean(axis=1) / np.sqrt(np.maximum(visits, 1), dtype=np.float32)
        if not (self.seeks_novelty and distances.any()):
            return np.zeros_like(distances)
        return (abs(self._first_reward or 0) or LEAST_BONUS) * (distances / distances.mean() - 1)

    def get_state(self) -> State:
        return {
            "credit": self._credit,
            "cursor": self._cursor,
            "first_reward": self._first_reward,
            "signals": self._signals,
        }

    def set_state(self, state: State) -> None:
        self._credit, self._cursor = state["credit"], state["cursor"]
        self._first_reward, self._signals = state["first_reward"], state["signals"]
