"""After demonstrations, an action that was never tried here must not look better than one that was shown."""

from __future__ import annotations

import numpy as np

from nec.core.experience import Transition
from nec.core.state import State
from nec.episodic.hooks import Addition
from nec.episodic.memory.memories import Memories
from nec.episodic.network import Estimate


class Caution(Addition):
    """A value is drawn down as far as its action's evidence lies beyond the nearest that any action has.

    Evidence is one shown step, or a whole set of neighbours: a single try of the agent's own is mostly noise.
    The caution fades with the share of all steps that were shown, so that it can outgrow its teacher.
    """

    key = "caution"

    def __init__(self, memories: Memories) -> None:
        self._memories = memories
        self._shown = self._own = 0
        self._floor = 0.0

    def after_demonstrations(self, returns: np.ndarray) -> None:
        self._shown, self._own = len(returns), 0
        self._floor = float(returns.min() - (np.ptp(returns) or np.abs(returns).max() or 1))

    def observe(self, transition: Transition, ids: list[int]) -> None:
        self._own += len(ids)

    def amend_estimate(self, estimate: Estimate) -> None:
        if self._shown:
            reach = self._distances_to_evidence(estimate)
            nearest = reach.min(axis=1, keepdims=True)
            trust = np.divide(nearest, reach, out=np.ones_like(reach), where=reach > nearest)
            doubt = (1 - trust) * np.where(np.isinf(reach), 1, self._shown / (self._shown + self._own))
            estimate.q[:] -= doubt * np.maximum(estimate.q - self._floor, 0)

    def _distances_to_evidence(self, estimate: Estimate) -> np.ndarray:
        """[N, actions], squared. Infinite for an empty memory."""
        rows, is_present = estimate.rows.swapaxes(0, 1), estimate.weights > 0
        steps = np.stack([memory.ledger.steps.take(own, mode="clip") for memory, own in zip(self._memories, rows)], 1)
        farthest = (estimate.distances * is_present).max(axis=2, keepdims=True)
        return np.where(is_present, np.where(steps == 0, estimate.distances, farthest), np.inf).min(axis=2)

    def get_weights(self) -> State:
        return {"shown": self._shown, "own": self._own, "floor": self._floor} if self._shown else {}

    def set_weights(self, weights: State) -> None:
        self._shown, self._own, self._floor = weights["shown"], weights["own"], weights["floor"]
