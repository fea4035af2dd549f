"""Turns any observation into a frame, a uint8 image or a vector of floats, and stacks the frames."""

from __future__ import annotations

from typing import Any

import numpy as np

from nec.core.state import State
from nec.env.images import ImageFrames, is_image
from nec.env.vectors import VectorFrames


class FrameStack:
    """The last `window` frames of a game, which starts with its first frame repeated.

    `reading` has the order of "members", the "levels" of pixels and the precision with which a run began.
    """

    def __init__(self, space: Any, window: int, image_size: int, reading: State | None = None) -> None:
        members, levels, is_precise = ((reading or {}).get(name) for name in ("members", "levels", "is_precise"))
        self.to_frame = (
            ImageFrames(space, image_size, levels)
            if is_image(space)
            else VectorFrames(space, members, bool(is_precise))
        )
        self._window = window

    def start(self, observation: Any) -> np.ndarray:
        self._stack = np.repeat(self.to_frame(observation)[None], self._window, axis=0)
        return self._stack

    def push(self, observation: Any) -> np.ndarray:
        self._stack = np.concatenate([self._stack[1:], self.to_frame(observation)[None]])
        return self._stack
