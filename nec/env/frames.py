"""Turns any observation into a frame: a uint8 image or a vector of floats."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from nec.core.errors import UserError
from nec.env.libraries import gym

MIN_IMAGE_SIDE = 8
MIN_FLOAT_MATRIX_SIDE = 32  # a smaller matrix of floats is a table of measurements
MAX_CHANNELS = 4

cv2.setNumThreads(1)  # frames are too small to share out, and the learner needs the other core


def _parts(space: Any) -> list[tuple[Any, Any]]:
    """The (index, space) members of a tuple or dict space, in the order in which Gym flattens them."""
    if isinstance(space, gym.spaces.Dict):
        return list(space.spaces.items())
    return list(enumerate(space.spaces)) if isinstance(space, gym.spaces.Tuple) else []


def _unwrapped(space: Any) -> tuple[list[Any], Any]:
    """The path into containers that have one member only, and the space found there."""
    path = []
    while len(_parts(space)) == 1:
        index, space = _parts(space)[0]
        path.append(index)
    return path, space


def _channels_first(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and shape[2] > MAX_CHANNELS


def is_image(space: Any) -> bool:
    _, space = _unwrapped(space)
    if not isinstance(space, gym.spaces.Box) or len(space.shape) not in (2, 3) or not space.is_bounded():
        return False
    if np.ptp(space.low.astype(float)) or np.ptp(space.high.astype(float)):
        return False  # its entries have different units
    if len(space.shape) == 2:
        return min(space.shape) >= (MIN_IMAGE_SIDE if space.dtype == np.uint8 else MIN_FLOAT_MATRIX_SIDE)
    channels, *sides = space.shape if _channels_first(space.shape) else space.shape[::-1]
    return channels <= MAX_CHANNELS and min(sides) >= MIN_IMAGE_SIDE


def _finite(array: np.ndarray) -> np.ndarray:
    if not np.isfinite(array).all():
        raise ValueError("the observation is not finite")
    return array


class ImageFrames:
    """Images in any layout and range become `size` x `size` x channels, from 0 to 255."""

    dtype = "uint8"
    one_hot: tuple[tuple[int, int], ...] = ()

    def __init__(self, space: Any, size: int) -> None:
        self._path, self._space = _unwrapped(space)
        shape = self._space.shape
        channels = 1 if len(shape) == 2 else shape[0 if _channels_first(shape) else 2]
        self.shape: tuple[int, ...] = (size, size, channels)
        self._low, self._high = float(self._space.low.min()), float(self._space.high.max())

    def __call__(self, observation: Any) -> np.ndarray:
        for index in self._path:
            observation = observation[index]
        image = np.asarray(observation)
        if image.shape != self._space.shape:
            raise ValueError(f"the observation has shape {image.shape}, but its space has {self._space.shape}")
        if image.dtype != np.uint8 or (self._low, self._high) != (0, 255):
            fraction = (_finite(image.astype(np.float32)) - self._low) / (self._high - self._low)
            image = np.rint(255 * fraction.clip(0, 1)).astype(np.uint8)
        if _channels_first(image.shape):
            image = image.transpose(1, 2, 0)
        resized = cv2.resize(np.ascontiguousarray(image), self.shape[:2], interpolation=cv2.INTER_AREA)
        return resized.reshape(self.shape)


class VectorFrames:
    """Everything else is flattened, with discrete values as one-hot vectors."""

    def __init__(self, space: Any) -> None:
        self._space = space
        spans, dtypes, size = [], [np.dtype(np.float32)], 0
        for leaf in _leaves(space):
            start, size = size, size + int(gym.spaces.flatdim(leaf))
            if isinstance(leaf, gym.spaces.Box):
                dtypes.append(leaf.dtype)
            else:
                spans.append((start, size))
        self.shape: tuple[int, ...] = (size,)
        self.dtype = np.result_type(*dtypes).name  # wide enough to lose nothing
        self.one_hot = tuple(spans)

    def __call__(self, observation: Any) -> np.ndarray:
        if not isinstance(self._space, gym.spaces.Box):
            observation = gym.spaces.flatten(self._space, observation)
        vector = np.array(observation, self.dtype).reshape(-1)
        if vector.shape != self.shape:
            raise ValueError(f"the observation has {vector.size} features, but its space has {self.shape[0]}")
        return _finite(vector)


def _leaves(space: Any) -> list[Any]:
    kinds = gym.spaces
    if isinstance(space, (kinds.Box, kinds.Discrete, kinds.MultiDiscrete, kinds.MultiBinary)):
        return [space]
    if not _parts(space):
        raise UserError(
            f"observations of the kind {type(space).__name__} have no fixed size. "
            "Wrap the environment so that it drops them or turns them into numbers."
        )
    return [leaf for _, part in _parts(space) for leaf in _leaves(part)]


class FrameStack:
    """The last `window` frames of a game, which starts with its first frame repeated."""

    def __init__(self, space: Any, window: int, image_size: int) -> None:
        self.to_frame = ImageFrames(space, image_size) if is_image(space) else VectorFrames(space)
        self._window = window

    def start(self, observation: Any) -> np.ndarray:
        self._stack = np.repeat(self.to_frame(observation)[None], self._window, axis=0)
        return self._stack

    def push(self, observation: Any) -> np.ndarray:
        self._stack = np.concatenate([self._stack[1:], self.to_frame(observation)[None]])
        return self._stack
