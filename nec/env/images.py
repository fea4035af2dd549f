"""Which observations are images, and how those become bytes."""

from __future__ import annotations

from typing import Any, Iterable, Sequence

import cv2
import numpy as np

from nec.core.errors import UserError
from nec.core.state import State
from nec.env.libraries import gym
from nec.env.members import finite, member_at, unwrapped

MIN_IMAGE_SIDE = 8
MIN_FLOAT_MATRIX_SIDE = 32  # a smaller matrix of floats is a table of measurements
MAX_CHANNELS = 4
DIM = 1 / 16  # of its declared range: an image that fills less would be rounded away
OVERSHOOT = 0.25  # of that range: values may lie this far outside it, as with added noise, and are clipped
SPARE_BYTES = 32

cv2.setNumThreads(1)  # frames are too small to share out, and the learner needs the other core


def _channels_first(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and shape[2] > MAX_CHANNELS


def is_image(space: Any) -> bool:
    _, space = unwrapped(space)
    if not isinstance(space, gym.spaces.Box) or len(space.shape) not in (2, 3) or not space.is_bounded():
        return False
    if np.ptp(space.low.astype(float)) or np.ptp(space.high.astype(float)):
        return False  # its entries have different units
    if len(space.shape) == 2:
        return min(space.shape) >= (MIN_IMAGE_SIDE if space.dtype == np.uint8 else MIN_FLOAT_MATRIX_SIDE)
    channels, *sides = space.shape if _channels_first(space.shape) else space.shape[::-1]
    return channels <= MAX_CHANNELS and min(sides) >= MIN_IMAGE_SIDE


def check_not_stacked(space: Any) -> None:
    """Several images in one array would be taken for a long list of measurements."""
    _, space = unwrapped(space)
    if isinstance(space, gym.spaces.Box) and len(space.shape) >= 3 and space.is_bounded() and not is_image(space):
        least = MIN_IMAGE_SIDE if len(space.shape) > 3 and space.dtype == np.uint8 else MIN_FLOAT_MATRIX_SIDE
        if sorted(space.shape)[-2] >= least:
            raise UserError(
                f"observations of the shape {space.shape} look like a stack of images. Give one frame, and let "
                "STATE_WINDOW stack them. If they are not images, wrap the environment in FlattenObservation."
            )


def pixels_of(space: Any, observation: Any) -> np.ndarray:
    return np.asarray(member_at(unwrapped(space)[0], observation))


def bounds_of(space: Any) -> tuple[float, float]:
    _, space = unwrapped(space)
    return float(space.low.min()), float(space.high.max())


def image_levels(space: Any, images: Iterable[np.ndarray]) -> State | None:
    """The byte for each of a few values, if some `images` show that the declared range would not do."""
    (low, high), least, most = bounds_of(space), np.inf, -np.inf
    for image in images:
        least, most = min(least, float(image.min())), max(most, float(image.max()))
        if most - least > DIM * (high - low):
            break
    if not (np.isfinite([least, most]).all() and least < most):
        return None
    if max(low - least, most - high) > OVERSHOOT * (high - low):
        return {"values": [min(low, least), max(high, most)], "bytes": [0, 255]}
    if most - least > DIM * (high - low):
        return None
    # What was seen gets most of the bytes. The rest of the range keeps some, so that nothing is ever cut off.
    points = {low: 0, least: SPARE_BYTES * (least > low), most: 255 - SPARE_BYTES * (most < high)}
    points.setdefault(high, 255)
    values = [value for value in sorted(points) if least <= value <= most or value == (low if value < least else high)]
    return {"values": values, "bytes": [points[value] for value in values]}


class ImageFrames:
    """Images in any layout and range become `size` x `size` x channels, from 0 to 255."""

    dtype = "uint8"
    one_hot: tuple[tuple[int, int], ...] = ()
    is_grid = False

    def __init__(self, space: Any, size: int, levels: State | None) -> None:
        self._path, self._space = unwrapped(space)
        shape, self._levels = self._space.shape, levels
        channels = 1 if len(shape) == 2 else shape[0 if _channels_first(shape) else 2]
        self.shape: tuple[int, ...] = (size, size, channels)
        values: Sequence[float] = levels["values"] if levels else bounds_of(space)
        self._low, self._high = values[0], values[-1]

    def as_bytes(self, observation: Any) -> np.ndarray:
        """[height, width, channels], at its own size."""
        image = np.asarray(member_at(self._path, observation))
        if image.shape != self._space.shape:
            raise ValueError(f"the observation has shape {image.shape}, but its space has {self._space.shape}")
        if image.dtype != np.uint8 or (self._low, self._high) != (0, 255) or self._levels:
            image = np.rint(self._scaled(finite(image))).astype(np.uint8)
        return image.transpose(1, 2, 0) if _channels_first(image.shape) else np.atleast_3d(image)

    def resized(self, image: np.ndarray) -> np.ndarray:
        resized = cv2.resize(np.ascontiguousarray(image), self.shape[:2], interpolation=cv2.INTER_AREA)
        return resized.reshape(self.shape)

    def _scaled(self, image: np.ndarray) -> np.ndarray:
        low, high, least, most = self._low, self._high, float(image.min()), float(image.max())
        if max(low - least, most - high) > high - low:
            raise ValueError(
                f"the observation runs from {least:g} to {most:g}, far outside its bounds of {low:g} and {high:g}"
            )
        if self._levels:
            return np.interp(image, self._levels["values"], self._levels["bytes"])
        return 255 * ((image.astype(np.float32) - low) / (high - low)).clip(0, 1)
