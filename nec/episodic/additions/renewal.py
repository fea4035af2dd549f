"""Value iteration over stored steps, with the memories as the model of what other actions would have brought."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

import numpy as np
from scipy import sparse

from nec.core.experience import LEGAL
from nec.core.options import Options
from nec.episodic.memory.dnd import DND
from nec.episodic.replay import NECReplayBuffer

ITERATIONS = 60


@dataclass
class Renewal:
    """Some of the replay's steps, in order, with what the memories know of them."""

    ids: np.ndarray
    own_rows: np.ndarray  # [N, actions]: the row that holds the step's state, or -1
    visits: np.ndarray  # how often that state has been stored, over all actions
    rows: np.ndarray  # [N, actions, p]: its neighbours
    weights: np.ndarray
    square_distances: np.ndarray  # [N, actions]: their mean
    traces: np.ndarray  # the lambda with which a return goes on from the step
    bonuses: np.ndarray  # paid for reaching it


def renew_values(
    options: Options, memories: Sequence[DND], replay: NECReplayBuffer, renewal: Renewal, gamma: float
) -> None:
    """Iterate R_t = r_t + gamma ((1 - lambda) max_a Q(s_{t+1}, a) + lambda R_{t+1}). It uses up `renewal`.

    An entry's value is the mean R of its visits.
    """
    ids, own_rows, traces, bonuses = renewal.ids, renewal.own_rows, renewal.traces, renewal.bonuses
    slots, offsets = replay.slots(ids), np.cumsum([0, *map(len, memories)])
    values = np.concatenate([memory.values.read(np.arange(len(memory))) for memory in memories])
    q_matrix = _q_matrix(renewal.rows, renewal.weights, offsets)

    steps = np.flatnonzero(~np.isnan(replay.returns[slots]))  # the others still wait for their first return
    taken, following = options.taken(replay.actions[slots[steps]]), replay.following[slots[steps]]
    stored_steps, factors = np.nonzero(own_rows[steps[:, None], taken] >= 0)
    entries = (own_rows[steps[:, None], taken] + offsets[taken])[stored_steps, factors]
    visits_here = np.bincount(entries, minlength=len(values))
    visits = np.maximum(np.concatenate([memory.ledger.visits[: len(memory)] for memory in memories]), visits_here)
    from_other_visits = values * (1 - visits_here / visits)

    # A next step that is not among these keeps the estimates that the replay has for it.
    position = np.searchsorted(ids, following).clip(max=len(ids) - 1)
    is_here = ids[position] == following
    old_values, old_returns = replay.values[replay.slots(following)], replay.returns[replay.slots(following)]
    rewards = replay.rewards[slots[steps]] + is_here * bonuses[position]
    discounts = gamma * ~replay.terminals[slots[steps]]
    trace = np.where(is_here, traces[position], traces.max())  # a step elsewhere gets the largest lambda here

    returns, legal = replay.returns[slots], replay.aside(ids).get(LEGAL)
    for _ in range(ITERATIONS):
        best = options.best_values((q_matrix @ values).reshape(len(memories), -1).T, legal)
        next_values = np.where(is_here, best[position], old_values)
        next_returns = np.where(is_here, returns[position], old_returns)
        next_returns = np.where(np.isnan(next_returns), next_values, next_returns)
        returns[steps] = renewed = rewards + discounts * ((1 - trace) * next_values + trace * next_returns)
        values = (from_other_visits + np.bincount(entries, renewed[stored_steps], len(values)) / visits).astype(
            np.float32
        )

    replay.values[slots], replay.returns[slots] = best, returns
    for memory, start, stop in zip(memories, offsets, offsets[1:]):
        changed = np.flatnonzero(visits_here[start:stop])
        memory.values.write(changed, values[start + changed])


def _q_matrix(rows: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> sparse.csr_matrix:
    """Times all memories' values laid end to end, it gives Q for each action and, within that, for each step."""
    rows += offsets[:-1, None].astype(rows.dtype)
    rows *= weights > 0
    columns = rows.swapaxes(0, 1).ravel()
    starts = np.arange(0, weights.size + 1, weights.shape[2])
    return sparse.csr_matrix((weights.swapaxes(0, 1).ravel(), columns, starts), (len(starts) - 1, offsets[-1]))
