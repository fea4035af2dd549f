"""Pools things in overlapping Gaussian fields, so that a small move makes a small change."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from nec.episodic.sight.percept import AROUND, BODY, CHANNELS, PLACES, WHOLE
from nec.episodic.sight.things import (
    AREA,
    COLOUR,
    DX,
    DY,
    LIVELY,
    OWNER,
    ROW,
    START,
    STOP,
    compiled,
    speed,
    zoom_of,
)

# Around the player they are fine nearby and coarse far off.
OFFSETS = np.array([-76, -42, -24, -13, -6, 0, 6, 13, 24, 42, 76.0])
WIDTHS = np.array([20, 12, 7.5, 5, 3.5, 3, 3.5, 5, 7.5, 12, 20])
OUTWARD = 0.4  # the outermost reach further
FAINT = 0.02
# Each colour has its own direction, so that food and foe differ while what is learned about both is shared.
_HUES = np.random.RandomState(0).randn(256, 3)
HUES = (_HUES / np.linalg.norm(_HUES, axis=1, keepdims=True)).astype(np.float32)


class Fields(NamedTuple):
    down: np.ndarray  # [rows, fields]: each one's weight in a row
    across: np.ndarray  # [columns + 1, fields]: its weights up to a column, summed


class Layout(NamedTuple):
    """All fields for one size of screen."""

    zoom: float
    around: Fields  # for twice the screen's size, with the player in the middle
    even: Fields  # in their place if there is no player
    whole: Fields
    places: tuple[np.ndarray, np.ndarray]


def _bells(pixels: np.ndarray, centres: np.ndarray, widths: np.ndarray | float) -> np.ndarray:
    distances = (pixels[:, None] + 0.5 - centres) / np.maximum(widths, 0.5)
    distances[distances[:, 0] < 0, 0] *= OUTWARD
    distances[distances[:, -1] > 0, -1] *= OUTWARD
    bells = np.exp(-np.square(distances) / 2)
    return (bells * (bells > 0.01)).astype(np.float32)


def _evenly(side: int, count: int) -> np.ndarray:
    return _bells(np.arange(side), (np.arange(count) + 0.5) * side / count, side / count / 2)


def _fields(down: np.ndarray, across: np.ndarray) -> Fields:
    return Fields(down, np.cumsum(np.vstack([0 * across[0], across]), axis=0))


@functools.lru_cache(maxsize=4)
def layout_of(shape: tuple[int, int]) -> Layout:
    zoom = zoom_of(shape)
    around = _fields(*(_bells(np.arange(-side, side), zoom * OFFSETS, zoom * WIDTHS) for side in shape))
    even, whole = (_fields(*(_evenly(side, count) for side in shape)) for count in (AROUND, WHOLE))
    return Layout(zoom, around, even, whole, (_evenly(shape[0], PLACES), _evenly(shape[1], PLACES)))


@compiled
def pooled(things: np.ndarray, runs: np.ndarray, down: np.ndarray, across: np.ndarray, zoom: float) -> np.ndarray:
    """[CHANNELS, fields, fields]. Roots are taken, so that a ball counts beside a crowd."""
    count = down.shape[1]
    rows, columns = np.zeros((len(things), count), np.float32), np.zeros((len(things), count), np.float32)
    for run in range(len(runs)):
        owner, start, stop = runs[run, OWNER], runs[run, START], runs[run, STOP]
        for field in range(count):
            rows[owner, field] += (stop - start) * down[runs[run, ROW], field]
            columns[owner, field] += across[stop, field] - across[start, field]
    sums, channels = np.zeros((count, count, 8), np.float32), np.zeros(8, np.float32)  # a whole vector of the processor
    for number in range(len(things)):
        thing = things[number]
        lively, mass = min(1.5 * thing[LIVELY], 1.0), 1 / (6 * zoom * thing[AREA] * np.sqrt(thing[AREA]))
        channels[0], channels[6] = lively, 1 - lively
        channels[1], channels[2] = 1.5 * lively * speed(thing[DX], zoom), 1.5 * lively * speed(thing[DY], zoom)
        for hue in range(3):
            channels[3 + hue] = lively * HUES[int(thing[COLOUR]), hue]
        for y in range(count):
            if rows[number, y] > 0:
                for x in range(count):
                    if columns[number, x] > 0:
                        weight = np.float32(mass * rows[number, y] * columns[number, x])
                        for channel in range(8):
                            sums[y, x, channel] += weight * channels[channel]
    roots = np.empty((CHANNELS, count, count), np.float32)
    for y in range(count):
        for x in range(count):
            scale = 1 / np.sqrt(sums[y, x, 0] + FAINT)
            for channel in range(6):
                roots[channel, y, x] = scale * sums[y, x, channel]
            roots[6, y, x] = sums[y, x, 6] / np.sqrt(sums[y, x, 6] + FAINT)
    return roots


@compiled
def body(things: np.ndarray, runs: np.ndarray, x: float, y: float, colour: float, zoom: float) -> np.ndarray:
    """A close look at the player, which tells where it faces and whether it ducks."""
    cells, height, width = np.zeros((BODY, BODY), np.float32), 5 * zoom, 3 * zoom
    for run in range(len(runs)):
        row, owner = int(np.floor((runs[run, ROW] - y) / height + BODY / 2)), runs[run, OWNER]
        if 0 <= row < BODY and (things[owner, LIVELY] > 0.3 or things[owner, COLOUR] == colour):
            for pixel in range(runs[run, START], runs[run, STOP]):
                column = int(np.floor((pixel + 0.5 - x) / width + BODY / 2))
                if 0 <= column < BODY:
                    cells[row, column] += 1 / max(height * width, 1)
    return cells
