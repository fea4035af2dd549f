"""Finds the thing that the actions move (contingency awareness: Bellemare et al. 2012), and keeps track of it."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from nec.episodic.sight.things import AREA, COLOUR, DX, DY, HAS_MOVED, LIVELY, X, Y, compiled, speed

LAGS = (0, 1, 2, 4)  # steps from an action to the motion that it causes
FOLDS, FOLD_STEPS, BLOCK_STEPS = 5, 50, 25
LEAST_MOVES, LEAST_SIGNIFICANCE, LEAST_OBEDIENCE = 30, 3.0, 0.004
SCROLL_SPREAD = 12.0  # things that move alike and lie further apart are scenery that scrolls
USUAL_AREA = 40.0  # what is smaller and obeys is more likely a shot, or a dot on a radar
BANDS = 210

# The columns of a track: its place, its speed now and of late, the way that it last went, and steps out of sight
PLACE, SPEED, DRIFT, HEADING, UNSEEN = 0, 2, 4, 6, 8
TRACK_SIZE = 9


class Player(NamedTuple):
    colour: float  # -1 if there is no player
    area: float
    bands: np.ndarray  # from 0 to 1: how much it was seen to obey at each height


NOBODY = Player(-1.0, 1.0, np.zeros(BANDS))


def find_player(seen: Sequence[np.ndarray], causes: np.ndarray, height: int, zoom: float) -> Player:
    """`seen` are the things on consecutive screens, and `causes` [steps, factors] the options that led to each."""
    things, steps = np.concatenate(seen), np.repeat(np.arange(len(seen)), list(map(len, seen)))
    moves = things[:, [DX, DY]].any(axis=1)
    things, steps = things[moves].astype(float), steps[moves]
    best, most = NOBODY, LEAST_OBEDIENCE
    for colour in np.unique(things[:, COLOUR]):
        own = np.flatnonzero(things[:, COLOUR] == colour)
        own = own[~_scrolls(things[own], steps[own], zoom)]
        if len(own) < LEAST_MOVES:
            continue
        alike, when = things[own], steps[own]
        weights = np.sqrt(alike[:, AREA])
        weights /= np.bincount(when, weights)[when]  # each step has one vote
        lagged = (factor[np.maximum(when - lag, 0)] for lag in LAGS for factor in causes.T)
        obedience = max((_obedience(alike, when, actions, weights) for actions in lagged), key=np.sum)
        blocks = np.bincount(when // BLOCK_STEPS, obedience)  # held actions make neighbouring steps alike
        player = _described(alike, obedience, height)
        crowd, size = len(own) / len(np.unique(when)), min(player.area / (USUAL_AREA * zoom**2), 1)
        score = obedience.sum() / len(seen) * np.sqrt(size) / crowd**0.25
        if score > most and blocks.sum() > LEAST_SIGNIFICANCE * np.linalg.norm(blocks):
            best, most = player, score
    return best


def _scrolls(things: np.ndarray, steps: np.ndarray, zoom: float) -> np.ndarray:
    groups = np.unique(np.column_stack([steps, things[:, [DX, DY]]]), axis=0, return_inverse=True)[1].ravel()

    def mean(values: np.ndarray) -> np.ndarray:
        return (np.bincount(groups, values) / np.bincount(groups))[groups]

    across, down = (mean(np.square(things[:, axis] - mean(things[:, axis]))) for axis in (X, Y))
    return across + down > (SCROLL_SPREAD * zoom) ** 2


def _obedience(things: np.ndarray, steps: np.ndarray, actions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How well each move agrees with what its action did at other times. By chance alone, that is 0 on average."""
    count, agreement = actions.max() + 1, np.zeros(len(things))
    cells = steps // FOLD_STEPS % FOLDS * count + actions
    for axis in (DX, DY):
        way = np.sign(things[:, axis])
        votes = weights * (way != 0)
        way = (way - (way * votes).sum() / (votes.sum() + 1e-9)) * (way != 0)
        sums, totals = (np.bincount(cells, each, FOLDS * count).reshape(FOLDS, count) for each in (votes * way, votes))
        agreement += way * ((sums.sum(axis=0) - sums) / (totals.sum(axis=0) - totals + 5)).ravel()[cells]
    return weights * agreement


def _described(things: np.ndarray, obedience: np.ndarray, height: int) -> Player:
    sizes = gaussian_filter1d(np.bincount((8 * np.log(things[:, AREA])).astype(int), obedience, 80), 1.5)
    bands = gaussian_filter1d(np.bincount((things[:, Y] * BANDS / height).astype(int), obedience, BANDS), 3)
    area = float(np.exp((sizes.argmax() + 0.5) / 8))
    return Player(float(things[0, COLOUR]), area, np.clip(6 * bands / max(bands.max(), 1e-9), 0, 1))


@compiled
def keep_track(
    track: np.ndarray, things: np.ndarray, colour: float, area: float, bands: np.ndarray, height: int, zoom: float
) -> None:
    """Of the things of its colour, such as a row of lives, it is the one most like it and nearest to where it was."""
    most, best = -1.0, -1
    for number in range(len(things)):
        thing = things[number]
        if thing[COLOUR] == colour:
            jump = min((abs(thing[X] - track[PLACE]) + abs(thing[Y] - track[PLACE + 1])) / (12 * zoom), 1.5)
            likeness = 2 * bands[int(thing[Y] * BANDS / height)] - 1.5 * abs(np.log(thing[AREA] / area))
            score = likeness + thing[LIVELY] + thing[HAS_MOVED] / 2 - jump * 0.8 ** track[UNSEEN]
            if score > most:
                most, best = score, number
    track[UNSEEN] = track[UNSEEN] + 1 if best < 0 else 0
    track[SPEED : SPEED + 2] = 0
    if best >= 0:
        x = y = mass = 0.0
        for piece in things:  # a sprite may be in several
            is_near = abs(piece[X] - things[best, X]) < 9 * zoom and abs(piece[Y] - things[best, Y]) < 12 * zoom
            if piece[COLOUR] == colour and is_near:
                x, y, mass = x + piece[X] * piece[AREA], y + piece[Y] * piece[AREA], mass + piece[AREA]
        track[PLACE], track[PLACE + 1] = x / mass, y / mass
        for axis in range(2):
            track[SPEED + axis] = speed(things[best, DX + axis], zoom)
            if track[SPEED + axis]:
                track[HEADING + axis] = np.sign(track[SPEED + axis]) / 2
    for axis in range(2):
        track[DRIFT + axis] += (track[SPEED + axis] - track[DRIFT + axis]) / 4
