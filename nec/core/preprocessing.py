"""Prepares observations for an encoder: shrinks images, and takes out units with running statistics."""

from __future__ import annotations

import cv2
import numpy as np

from nec.core.experience import Spec
from nec.core.state import State

CLIP = 10.0  # standard deviations
BATCH = 16  # frames merged at once
PIXEL_FLOOR = 0.5  # added to each pixel's deviation, as a share of the typical one


class Standardizer:
    """For vectors. One-hot features have no unit, and pass unchanged.

    Stored keys go stale when the statistics move, so a feature's are frozen once it has varied for `steps`
    steps. With `steps` None they never are.
    """

    def __init__(self, shape: tuple[int, ...], steps: int | None, one_hot: tuple[tuple[int, int], ...] = ()) -> None:
        self._steps = np.inf if steps is None else steps
        self._count, self._varied, self._mean, self._variance = np.zeros((4, *shape))
        for start, stop in one_hot:
            self._variance[start:stop] = 1.0
        self._has_unit = self._variance == 0
        self._is_idle = not self._has_unit.any()
        self._waiting: list[np.ndarray] = []
        self._prepare()

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        if self._is_idle:
            return observations.astype(np.float32)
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
        self._varied[moving & self._has_varied()] += len(frames)
        self._prepare()

    def _has_varied(self) -> np.ndarray:
        return self._variance > 0

    def _prepare(self) -> None:
        self._is_frozen = not (self._has_unit & (self._varied < self._steps)).any()
        self._scale = self._has_varied() / np.sqrt(np.where(self._variance > 0, self._variance, 1))

    def get_state(self) -> State:
        return {
            "statistics": np.stack([self._count, self._varied, self._mean, self._variance]),
            "waiting": np.array(self._waiting).reshape(-1, *self._mean.shape),
        }

    def set_state(self, state: State) -> None:
        self._count, self._varied, self._mean, self._variance = state["statistics"].copy()
        self._waiting = list(state["waiting"])
        self._prepare()


class PixelStandardizer(Standardizer):
    """Makes a small, rare sprite such as a ball count for more beside large, busy ones such as a score.

    Pixels share one unit, so they are frozen together, and one that has never changed still counts when it does.
    """

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        standard = observations.astype(np.float32)
        standard -= self._pixel_mean
        standard *= self._scale
        return standard

    def _has_varied(self) -> np.ndarray:
        return np.full(self._variance.shape, self._variance.any())

    def _prepare(self) -> None:
        super()._prepare()
        typical = max(np.sqrt(self._variance.mean()), 1.0)  # a grey level
        self._scale = (1 / (np.sqrt(self._variance) + PIXEL_FLOOR * typical)).astype(np.float32)
        self._pixel_mean = self._mean.astype(np.float32)


class Preprocessor:
    """From stored observations to the encoder's input."""

    def __init__(self, spec: Spec, shrink: int, standardize_pixels: bool, steps: int | None) -> None:
        self.steps = steps
        self._shrink = shrink if spec.is_image else 1
        self._standardizer: Standardizer | None = None
        if not spec.is_image:
            self._standardizer = Standardizer(spec.frame_shape, steps, spec.one_hot)
        elif standardize_pixels:
            side, _, channels = spec.frame_shape
            self._standardizer = PixelStandardizer((side // shrink, side // shrink, channels), steps)

    def _shrunk(self, frames: np.ndarray) -> np.ndarray:
        if self._shrink == 1:
            return frames
        *batch, side, _, channels = frames.shape
        column, small = frames.reshape(-1, side, channels), side // self._shrink  # all frames as one tall image
        shrunk = cv2.resize(column, (small, len(column) // self._shrink), interpolation=cv2.INTER_AREA)
        return shrunk.reshape(*batch, small, small, channels)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        shrunk = self._shrunk(observations)
        return self._standardizer(shrunk) if self._standardizer else shrunk

    def observe(self, observations: np.ndarray) -> None:
        if self._standardizer:
            self._standardizer.observe(self._shrunk(observations[:, -1]))

    def get_state(self) -> State:
        return self._standardizer.get_state() if self._standardizer else {}

    def set_state(self, state: State) -> None:
        if self._standardizer:
            self._standardizer.set_state(state)
