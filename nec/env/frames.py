"""Turns any observation into a frame, a uint8 image or a vector, and stacks the frames."""

from __future__ import annotations

from typing import Any

import numpy as np

from nec.core.experience import SCREEN, VECTOR, Arrays
from nec.core.screens import screen_of
from nec.core.state import State
from nec.env.images import ImageFrames, is_image
from nec.env.members import name_of, paths_of, without
from nec.env.vectors import VectorFrames


def spaces_read(space: Any, reading: State) -> tuple[Any, Any]:
    """The part of the space that is read as an image, and the part that is read as a vector. Either may be None."""
    space, image = without(space, reading.get("left_out", ())), reading.get("image")
    if image is not None:
        others = [name_of(path) for path, _ in paths_of(space) if name_of(path) != image]
        return without(space, others), without(space, [image])
    return (space, None) if is_image(space) and not reading.get("grids") else (None, space)


class FrameStack:
    """The last `window` frames of a game, which starts with its first frame repeated.

    `aside` has what the newest observation holds beyond its frame: the vector beside an image and, with `screens`,
    the image at its own size. `reading.py` makes the `reading`.
    """

    def __init__(
        self, space: Any, window: int, image_size: int, reading: State | None = None, screens: bool = False
    ) -> None:
        reading = reading or {}
        image, rest = spaces_read(space, reading)
        layout = reading.get("members"), reading.get("grids", ()), bool(reading.get("is_precise"))
        self.to_vector = None if rest is None else VectorFrames(rest, *layout, reading.get("players", {}))
        self._to_image = None if image is None else ImageFrames(image, image_size, reading.get("levels"))
        self.to_frame: Any = self._to_image or self.to_vector
        self._window, self._screens = window, screens
        self.aside: Arrays = {}

    def _frame(self, observation: Any) -> np.ndarray:
        if not self._to_image:
            return self.to_frame(observation)[None]
        image = self._to_image.as_bytes(observation)
        self.aside = {SCREEN: screen_of(image)} if self._screens else {}
        if self.to_vector:
            self.aside[VECTOR] = self.to_vector(observation).astype(np.float64)
        return self._to_image.resized(image)[None]

    def start(self, observation: Any) -> np.ndarray:
        self._stack = np.repeat(self._frame(observation), self._window, axis=0)
        return self._stack

    def push(self, observation: Any) -> np.ndarray:
        frame = self._frame(observation)
        self._stack = np.concatenate([self._stack[1:], frame]) if self._window > 1 else frame
        return self._stack
