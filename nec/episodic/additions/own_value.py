"""A state that a memory holds answers with its own value alone, so a good route survives the drift of keys."""

from __future__ import annotations

import numpy as np

from nec.episodic.additions.renewal import Renewal
from nec.episodic.hooks import Addition
from nec.episodic.memory.memories import Memories
from nec.episodic.network import Estimate


class OwnValue(Addition):
    """`is_whole` says that an observation is all there is to a state."""

    def __init__(self, memories: Memories, is_whole: bool) -> None:
        self._memories, self._is_whole = memories, is_whole

    def amend_estimate(self, estimate: Estimate) -> None:
        for number, state in enumerate(estimate.states):
            for action, memory in enumerate(self._memories):
                row = memory.ledger.row_of.get(state)
                if row is not None:
                    at = (number, action)
                    _answer_alone(estimate.rows, estimate.weights, at, row)
                    estimate.added[at] = estimate.distances[at][0] = 0
                    estimate.q[at] = estimate.values[at][0] = memory.values.read(np.array([row]))[0]

    def amend_renewal(self, renewal: Renewal) -> None:
        known = np.nonzero(renewal.own_rows >= 0)
        _answer_alone(renewal.rows, renewal.weights, known, renewal.own_rows[known])
        if self._is_whole:  # or a return could jump to another place that looks the same
            renewal.traces[renewal.visits > 1] = 0  # its own values say more than one trajectory, with its luck


def _answer_alone(rows: np.ndarray, weights: np.ndarray, at: tuple, own: np.ndarray | int) -> None:
    """The own entry takes the nearest neighbour's place, and all the weight."""
    weights[at] = 0
    rows[(*at, 0)], weights[(*at, 0)] = own, 1
