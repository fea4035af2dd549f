"""Turns any observation into a frame: a uint8 image or a vector of floats."""

from __future__ import annotations

import itertools
from typing import Any, Iterable, Sequence

import cv2
import numpy as np

from nec.core.errors import UserError
from nec.core.state import State
from nec.env.libraries import gym

MIN_IMAGE_SIDE = 8
MIN_FLOAT_MATRIX_SIDE = 32  # a smaller matrix of floats is a table of measurements
MAX_CHANNELS = 4
DIM = 1 / 16  # of its declared range: an image that fills less would be rounded away
OVERSHOOT = 0.25  # of that range: values may lie this far outside it, as with added noise, and are clipped
SPARE_BYTES = 32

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


def check_not_stacked(space: Any) -> None:
    """Several images in one array would be taken for a long list of measurements."""
    _, space = _unwrapped(space)
    if isinstance(space, gym.spaces.Box) and len(space.shape) >= 3 and space.is_bounded() and not is_image(space):
        least = MIN_IMAGE_SIDE if len(space.shape) > 3 and space.dtype == np.uint8 else MIN_FLOAT_MATRIX_SIDE
        if sorted(space.shape)[-2] >= least:
            raise UserError(
                f"observations of the shape {space.shape} look like a stack of images. Give one frame, and let "
                "STATE_WINDOW stack them. If they are not images, wrap the environment in FlattenObservation."
            )


def pixels_of(space: Any, observation: Any) -> np.ndarray:
    return np.asarray(_at(_unwrapped(space)[0], observation))


def _at(path: Sequence[Any], observation: Any) -> Any:
    for index in path:
        observation = observation[index]
    return observation


def bounds_of(space: Any) -> tuple[float, float]:
    _, space = _unwrapped(space)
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

    def __init__(self, space: Any, size: int, levels: State | None) -> None:
        self._path, self._space = _unwrapped(space)
        shape, self._levels = self._space.shape, levels
        channels = 1 if len(shape) == 2 else shape[0 if _channels_first(shape) else 2]
        self.shape: tuple[int, ...] = (size, size, channels)
        values: Sequence[float] = levels["values"] if levels else bounds_of(space)
        self._low, self._high = values[0], values[-1]

    def __call__(self, observation: Any) -> np.ndarray:
        image = np.asarray(_at(self._path, observation))
        if image.shape != self._space.shape:
            raise ValueError(f"the observation has shape {image.shape}, but its space has {self._space.shape}")
        if image.dtype != np.uint8 or (self._low, self._high) != (0, 255) or self._levels:
            image = np.rint(self._scaled(_finite(image))).astype(np.uint8)
        if _channels_first(image.shape):
            image = image.transpose(1, 2, 0)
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


class VectorFrames:
    """Everything else is flattened, with discrete values as one-hot vectors. `members` gives the parts' order."""

    def __init__(self, space: Any, members: Sequence[Any] | None) -> None:
        leaves = _leaves(space)
        if members:
            order = [name for name, _ in members]
            leaves.sort(key=lambda leaf: order.index(_name(leaf[0])))
        self._leaves: list[tuple[Sequence[Any], Any, slice]] = []
        size = 0
        for path, leaf in leaves:
            start, size = size, size + int(gym.spaces.flatdim(leaf))
            self._leaves.append((path, leaf, slice(start, size)))
        boxes = [leaf.dtype for _, leaf in leaves if isinstance(leaf, gym.spaces.Box)]
        self.shape: tuple[int, ...] = (size,)
        self.dtype = np.result_type(np.float32, *boxes).name  # wide enough to lose nothing
        self.one_hot = tuple(
            (at.start, at.stop) for _, leaf, at in self._leaves if not isinstance(leaf, gym.spaces.Box)
        )

    def __call__(self, observation: Any) -> np.ndarray:
        vector = np.zeros(self.shape, self.dtype)
        for path, leaf, span in self._leaves:
            value = np.asarray(_at(path, observation)).reshape(-1)
            if not isinstance(leaf, gym.spaces.Box):
                _set_discrete(vector[span], leaf, value.tolist())
            elif value.size == span.stop - span.start:
                vector[span] = value
            else:
                raise ValueError(
                    f"the observation has {value.size} features, but its space has {span.stop - span.start}"
                )
        return _finite(vector)


def _set_discrete(features: np.ndarray, space: Any, values: list[Any]) -> None:
    is_binary = isinstance(space, gym.spaces.MultiBinary)
    counts = [2] * len(features) if is_binary else np.ravel(space.nvec if hasattr(space, "nvec") else space.n).tolist()
    starts = np.ravel(space.start).tolist() if hasattr(space, "start") else [0] * len(counts)
    if len(values) != len(counts) or not all(
        start <= value < start + count and value == int(value) for value, start, count in zip(values, starts, counts)
    ):
        raise ValueError(f"the observation {values[0] if len(values) == 1 else values} is outside its space, {space}")
    if is_binary:
        features[:] = values
    else:
        offsets = itertools.accumulate([0, *counts])
        features[[offset + int(value) - start for offset, value, start in zip(offsets, values, starts)]] = 1


def _leaves(space: Any, path: tuple[Any, ...] = ()) -> list[tuple[tuple[Any, ...], Any]]:
    kinds = gym.spaces
    if isinstance(space, (kinds.Box, kinds.Discrete, kinds.MultiDiscrete, kinds.MultiBinary)):
        return [(path, space)]
    if not _parts(space):
        raise UserError(
            f"observations of the kind {type(space).__name__} have no fixed size. "
            "Wrap the environment so that it drops them or turns them into numbers."
        )
    return [leaf for index, part in _parts(space) for leaf in _leaves(part, (*path, index))]


def _name(path: Sequence[Any]) -> str:
    return "".join(f"[{index!r}]" for index in path)


def members_of(space: Any) -> list[list[Any]]:
    """The name and size of each part of an observation, in the space's order."""
    return [[_name(path), int(gym.spaces.flatdim(leaf))] for path, leaf in _leaves(space)]


class FrameStack:
    """The last `window` frames of a game, which starts with its first frame repeated.

    `reading` has the "members" and the "levels" with which a run began.
    """

    def __init__(self, space: Any, window: int, image_size: int, reading: State | None = None) -> None:
        members, levels = ((reading or {}).get(name) for name in ("members", "levels"))
        self.to_frame = ImageFrames(space, image_size, levels) if is_image(space) else VectorFrames(space, members)
        self._window = window

    def start(self, observation: Any) -> np.ndarray:
        self._stack = np.repeat(self.to_frame(observation)[None], self._window, axis=0)
        return self._stack

    def push(self, observation: Any) -> np.ndarray:
        self._stack = np.concatenate([self._stack[1:], self.to_frame(observation)[None]])
        return self._stack
