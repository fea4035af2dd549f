"""A thing is a small connected patch of one colour. These find them on a screen, and follow them to the next.

Lengths are in pixels of an Atari screen, times `zoom`.
"""

from __future__ import annotations

import numba
import numpy as np

compiled = numba.njit(cache=True, fastmath=True)

# The columns of an array of things. LIVELY is 1 for one that has just moved or appeared, and fades.
COLOUR, LEFT, RIGHT, TOP, BOTTOM, AREA, X, Y, DX, DY, LIVELY, HAS_MOVED = range(12)
COLUMNS = 12
# Those of an array of runs, which are the things' rows of pixels
ROW, START, STOP, OWNER = range(4)

MOST_THINGS = 400
WIDEST, TALLEST, LARGEST = 0.42, 0.3, 0.02  # shares of the screen; what exceeds one is scenery
FARTHEST_LINK = 56.0  # summed over the four edges
FADING = 0.98


def zoom_of(shape: tuple[int, ...]) -> float:
    return float(np.sqrt(shape[0] * shape[1] / (210 * 160)))


@compiled
def _root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@compiled
def _connected_runs(screen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every run of one colour, and a forest that joins those which touch, with the first as their root."""
    height, width = screen.shape
    runs, parents = np.empty((height * width, 4), np.int32), np.empty(height * width, np.int32)
    count = above = 0
    for y in range(height):
        row, first, x = screen[y], count, 0
        while x < width:
            start, colour = x, row[x]
            while x < width and row[x] == colour:
                x += 1
            runs[count, ROW], runs[count, START], runs[count, STOP], runs[count, OWNER] = y, start, x, colour
            parents[count] = count
            while above < first and runs[above, STOP] < start:
                above += 1
            for other in range(above, first):
                if runs[other, START] > x:
                    break
                if runs[other, OWNER] == colour:
                    one, two = _root(parents, other), _root(parents, count)
                    parents[max(one, two)] = min(one, two)
            count += 1
        above = first
    return runs[:count], parents[:count]


@compiled
def find_things(screen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The things from the top down, and their runs."""
    height, width = screen.shape
    runs, parents = _connected_runs(screen)
    patches = np.zeros((len(runs), Y + 1), np.float32)
    for run in range(len(runs)):
        root = parents[run] = _root(parents, run)
        y, start, stop = runs[run, ROW], runs[run, START], runs[run, STOP]
        if root == run:
            patches[root, COLOUR], patches[root, LEFT], patches[root, TOP] = runs[run, OWNER], start, y
        patches[root, LEFT], patches[root, RIGHT] = min(patches[root, LEFT], start), max(patches[root, RIGHT], stop)
        patches[root, BOTTOM] = y + 1
        patches[root, AREA] += stop - start
        patches[root, X] += (stop - start) * (start + stop) / 2
        patches[root, Y] += (stop - start) * (y + 0.5)
    things, numbers = np.zeros((MOST_THINGS, COLUMNS), np.float32), np.full(len(runs), -1, np.int32)
    count = kept = 0
    for run in range(len(runs)):
        if parents[run] == run and count < MOST_THINGS:
            patch = patches[run]
            is_small = patch[RIGHT] - patch[LEFT] <= WIDEST * width and patch[BOTTOM] - patch[TOP] <= TALLEST * height
            if is_small and patch[AREA] <= LARGEST * height * width:
                for column in range(Y + 1):
                    things[count, column] = patch[column] / (patch[AREA] if column >= X else 1)
                numbers[run] = count
                count += 1
        if numbers[parents[run]] >= 0:
            for column in range(OWNER):
                runs[kept, column] = runs[run, column]
            runs[kept, OWNER] = numbers[parents[run]]
            kept += 1
    return things[:count], runs[:kept]


@compiled
def _shared(one: float, other: float) -> float:
    """How far two edges have moved together. A sprite that changes its shape, or a digit, has not moved."""
    return 0.0 if one * other <= 0 else min(one, other) if one > 0 else max(one, other)


@compiled
def follow(things: np.ndarray, earlier: np.ndarray, zoom: float) -> None:
    """Fill in each thing's motion, from the most similar one of its colour on the screen before."""
    for thing in things:
        least, match = FARTHEST_LINK * zoom, -1
        for number in range(len(earlier)):
            if earlier[number, COLOUR] == thing[COLOUR]:
                distance = 0.0
                for edge in range(LEFT, BOTTOM + 1):
                    distance += abs(thing[edge] - earlier[number, edge])
                if distance < least:
                    least, match = distance, number
                if distance == 0:
                    break
        if match < 0:
            thing[LIVELY] = len(earlier) > 0
        else:
            old = earlier[match]
            thing[DX] = _shared(thing[LEFT] - old[LEFT], thing[RIGHT] - old[RIGHT])
            thing[DY] = _shared(thing[TOP] - old[TOP], thing[BOTTOM] - old[BOTTOM])
            moves = thing[DX] != 0 or thing[DY] != 0
            thing[LIVELY] = 1.0 if moves else FADING * old[LIVELY] * (old[LIVELY] > 0.01)
            thing[HAS_MOVED] = 1.0 if moves else old[HAS_MOVED]


@compiled
def speed(pixels: float, zoom: float) -> float:
    """From -1 to 1."""
    return pixels / (abs(pixels) + 3 * zoom)
