"""A screen is an image at its own size with one byte a pixel, in which things can be told apart by their colour."""

from __future__ import annotations

import numpy as np

LONGEST_SIDE = 256
_MIXING = (1, 37, 181, 101)  # odd, so that a change in any one channel changes the code


def screen_of(image: np.ndarray) -> np.ndarray:
    """From bytes [height, width, channels]. Pixels are dropped and never averaged, which would make up colours."""
    stride = -(-max(image.shape[:2]) // LONGEST_SIDE)
    first, *others = image[::stride, ::stride].transpose(2, 0, 1).copy()
    return sum((channel * np.uint8(factor) for channel, factor in zip(others, _MIXING[1:])), first)
