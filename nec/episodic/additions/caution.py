"""After demonstrations, an action that was never tried here must not look better than one that was shown."""

from __future__ import annotations

import numpy as np

from nec.core.experience import Transition
from nec.core.state import State
from nec.episodic.hooks import Addition
from nec.episodic.network import Estimate


class Caution(Addition):
    """A value is drawn down as far as its nearest memory lies beyond any action's nearest.

    That fades with the share of all steps that were shown, so that the agent can outgrow its teacher.
    """

    key = "caution"

    def __init__(self) -> None:
        self._shown = self._own = 0
        self._floor = 0.0

    def after_demonstrations(self, returns: np.ndarray) -> None:
        self._shown, self._own = len(returns), 0
        self._floor = float(returns.min() - (np.ptp(returns) or np.abs(returns).max() or 1))

    def observe(self, transition: Transition, ids: list[int]) -> None:
        self._own += len(ids)

    def amend_estimate(self, estimate: Estimate) -> None:
        if self._shown:
            nearest = np.where(estimate.weights > 0, estimate.distances, np.inf).min(axis=2)
            is_far = nearest > nearest.min(axis=1, keepdims=True)
            trust = np.divide(nearest.min(axis=1, keepdims=True), nearest, out=np.ones_like(nearest), where=is_far)
            doubt = (1 - trust) * np.where(np.isinf(nearest), 1, self._shown / (self._shown + self._own))
            estimate.q[:] -= doubt * np.maximum(estimate.q - self._floor, 0)

    def get_weights(self) -> State:
        return {"shown": self._shown, "own": self._own, "floor": self._floor} if self._shown else {}

    def set_weights(self, weights: State) -> None:
        self._shown, self._own, self._floor = weights["shown"], weights["own"], weights["floor"]
