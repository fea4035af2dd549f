"""Takes the units out of vector observations."""

from __future__ import annotations

import numpy as np

from nec.experience import Spec
from nec.state import State

CLIP = 10.0  # standard deviations
BATCH = 16  # observations merged at once


class Standardizer:
    """Running mean and deviation of each feature. One-hot features have no unit, and pass unchanged.

    Stored keys go stale when these move, so a feature's statistics are frozen once it has varied for
    `steps` steps. With `steps` None they never are.
    """

    def __init__(self, spec: Spec, steps: int | None) -> None:
        self._steps = np.inf if steps is None else steps
        self._count, self._varied, self._mean, self._variance = np.zeros((4, *spec.frame_shape))
        for start, stop in spec.one_hot:
            self._variance[start:stop] = 1.0
        self._has_unit = self._variance == 0
        self._waiting: list[np.ndarray] = []
        self._prepare()

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        standard = (observations - self._mean) * self._scale
        return np.minimum(np.maximum(standard, -CLIP), CLIP).astype(np.float32)

    def observe(self, frames: np.ndarray) -> None:
        if self._is_frozen:
            return
        self._waiting.extend(frames.astype(np.float64))
        if len(self._waiting) >= BATCH or not self._count.any():
            self._merge(np.array(self._waiting))
            self._waiting = []

    def _merge(self, frames: np.ndarray) -> None:
        moving = self._has_unit & (self._varied < self._steps)
        self._count[moving] += len(frames)
        share = np.where(moving, len(frames) / np.maximum(self._count, 1), 0)
        # Measured from one of the frames, a constant feature has a variance of exactly 0.
        offsets = frames - frames[0]
        shift = frames[0] - self._mean + offsets.mean(axis=0)
        self._variance += share * (offsets.var(axis=0) - self._variance + (1 - share) * shift**2)
        self._mean += share * shift
        self._varied[moving & (self._variance > 0)] += len(frames)
        self._prepare()

    def _prepare(self) -> None:
        self._is_frozen = not (self._has_unit & (self._varied < self._steps)).any()
        varies = self._variance > 0
        self._scale = varies / np.sqrt(np.where(varies, self._variance, 1))

    def get_state(self) -> State:
        return {
            "statistics": np.stack([self._count, self._varied, self._mean, self._variance]),
            "waiting": np.array(self._waiting).reshape(-1, len(self._mean)),
        }

    def set_state(self, state: State) -> None:
        self._count, self._varied, self._mean, self._variance = state["statistics"].copy()
        self._waiting = list(state["waiting"])
        self._prepare()
