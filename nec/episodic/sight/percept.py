"""What the sight makes of one screen: a row of small whole numbers, in blocks."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

AROUND, WHOLE, SCENE, NEARBY, BODY, PLACES = 11, 8, 12, 7, 6, 16  # sides
CHANNELS = 7  # lively things, their speed in two directions, their colour in three, and things that stand still
STEPS_PER_UNIT = 50
PICTURE_GAIN = 1.5 * STEPS_PER_UNIT / 255


class Block(NamedTuple):
    size: int
    gain: float  # for networks
    emphasis: float  # in a key, on top of that


def blocks_of(channels: int) -> dict[str, Block]:
    return {
        "lively": Block(AROUND**2, 1.0, 1.0),
        "speeds": Block(2 * AROUND**2, 1.0, 0.7),
        "colours": Block(3 * AROUND**2, 0.7, 0.4),
        "still": Block(AROUND**2, 0.5, 0.3),
        "whole": Block(WHOLE**2, 0.5, 0.4),
        "body": Block(BODY**2, 0.7, 0.4),
        "place": Block(2 * PLACES, 0.5, 0.5),
        "motion": Block(7, 1.0, 0.5),
        "nearby": Block(NEARBY**2, PICTURE_GAIN, 0.33),
        "scene": Block(SCENE**2 * channels, PICTURE_GAIN, 0.33),
    }


def slices_of(channels: int) -> dict[str, slice]:
    ends = np.cumsum([block.size for block in blocks_of(channels).values()]).tolist()
    return dict(zip(blocks_of(channels), map(slice, [0, *ends], ends)))


def size_of(channels: int) -> int:
    return sum(block.size for block in blocks_of(channels).values())


def weights_of(channels: int, is_flat: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each number's gain and emphasis. A shaded picture has the picture itself in the place of things."""
    blocks = list(blocks_of(channels).values()) if is_flat else [Block(size_of(channels), PICTURE_GAIN, 1.0)]
    sizes, gains, emphases = zip(*blocks)
    return np.repeat(gains, sizes) / STEPS_PER_UNIT, np.repeat(emphases, sizes)


def mirror_of(channels: int) -> tuple[np.ndarray, np.ndarray]:
    """The percept of a screen that is flipped left to right is `percept[order] * signs`."""
    at, order, signs = slices_of(channels), np.arange(size_of(channels)), np.ones(size_of(channels), np.int8)
    sides = {"whole": WHOLE, "body": BODY, "place": PLACES, "nearby": NEARBY, "scene": SCENE}
    for name, block in at.items():
        if name != "motion":
            rows = order[block].reshape(-1, sides.get(name, AROUND), channels if name == "scene" else 1)
            first = int(name == "place")  # its first row is the height
            rows[first:] = rows[first:, ::-1].copy()
    signs[at["speeds"]][: AROUND**2] = signs[at["motion"]][:-1:2] = -1
    return order, signs
