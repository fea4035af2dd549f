"""Keeps half-precision gradients away from both underflow and overflow."""

from __future__ import annotations

import numpy as np

from nec.core.errors import RunError

FIRST_SCALE = 2.0**7
PATIENCE = 200  # finite gradients in a row, after which the scale doubles


class LossScale:
    def __init__(self) -> None:
        self.value, self._streak = FIRST_SCALE, 0

    def accepts(self, gradient: np.ndarray) -> bool:
        """Whether a gradient that was taken at this scale may be applied."""
        is_finite = bool(np.isfinite(gradient).all())
        self._streak = (self._streak + 1) * is_finite
        if not is_finite:
            self.value /= 2
        elif self._streak % PATIENCE == 0:
            self.value *= 2
        if self.value < 1 / FIRST_SCALE:
            raise RunError("no loss scale gives a finite gradient. Use --set PRECISION=32, or lower LR")
        return is_finite

    def get_state(self) -> list:
        return [self.value, self._streak]

    def set_state(self, state: list) -> None:
        self.value, self._streak = state
