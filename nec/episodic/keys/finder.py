"""Finds the thing that the actions move, from pixels alone (contingency awareness: Bellemare et al. 2012)."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

CONTRAST = 8  # grey levels by which a pixel of the foreground differs from the background
SHADES = 256
LEAST_EXPLAINED = 0.04  # of the variance of a shade's motion, beyond what chance explains
LONGEST_MOVE = 1 / 42  # of the side: beyond that, only a move's direction counts
SPRITE = 1 / 21  # of the side: the radius within which pixels belong together
BODY = 10 / 84  # of the side: the radius of a large sprite
REGION = 1 / 32  # of the side: the radius within which places are alike


class Player(NamedTuple):
    shades: np.ndarray  # [SHADES]: how surely a pixel of each grey level belongs to it; all 0 if there is no player
    trust: np.ndarray  # [side, side]: how well such pixels have obeyed the actions at each place


def foreground(frame: np.ndarray, background: np.ndarray) -> np.ndarray:
    """1 or 0, as bytes."""
    return cv2.threshold(cv2.absdiff(frame, background), CONTRAST, 1, cv2.THRESH_BINARY)[1]


def locate(player: Player, frame: np.ndarray, mask: np.ndarray) -> tuple[int, int] | None:
    """(row, column) in a frame with this foreground, or None if the player is not to be seen."""
    pixels = cv2.LUT(frame * mask, player.shades) * player.trust
    side = 2 * round(SPRITE * len(frame)) + 1
    *_, (column, row) = cv2.minMaxLoc(cv2.GaussianBlur(pixels, (side, side), side / 4))
    # The peak jumps about within a large sprite, and the centre of what lies around it does not.
    reach = round(BODY * len(frame))
    top, left = max(row - reach, 0), max(column - reach, 0)
    around = cv2.moments(pixels[top : row + reach + 1, left : column + reach + 1])
    mass = around["m00"]
    return (top + round(around["m01"] / mass), left + round(around["m10"] / mass)) if mass > 0 else None


def find_player(before: np.ndarray, actions: np.ndarray, after: np.ndarray, background: np.ndarray) -> Player:
    """From grey frames on both sides of some actions. It starts from the shade whose motion those explain best."""
    one, two = (np.array([frame * foreground(frame, background) for frame in each]) for each in (before, after))
    motions = np.array(list(map(_motions, one, two)))
    # A shade that has seldom moved is explained well by chance.
    taken, numbers = np.unique(actions, return_inverse=True)
    by_chance = len(taken) / np.maximum(motions.any(axis=2).sum(axis=0), 1) / 4
    motions -= motions.mean(axis=0)
    expected = np.array([motions[numbers == number].mean(axis=0) for number in range(len(taken))])[numbers]
    explained = (np.square(expected).sum(axis=0) / (np.square(motions).sum(axis=0) + 1e-9)).sum(axis=1) - by_chance
    shade, shades = int(explained.argmax()), np.zeros(SHADES, np.float32)
    if explained[shade] < LEAST_EXPLAINED:
        return Player(shades, np.zeros(background.shape, np.float32))
    shades[shade] = 1
    agreement = (motions[:, shade] * expected[:, shade]).sum(axis=1)
    obeys = np.clip(agreement / np.abs(agreement).mean(), -1, 1).astype(np.float32)
    player = Player(shades, _trust(one == shade, two == shade, obeys))
    return player._replace(shades=np.maximum(_shades_around(player, two[obeys > 0.5]), shades / 2))


def _motions(one: np.ndarray, two: np.ndarray) -> np.ndarray:
    """[SHADES, 2]: the centre of a shade's pixels that appeared, less the centre of those that vanished."""
    places, centres = np.nonzero(one != two), []
    for shades in (two[places], one[places]):
        counts = np.bincount(shades, minlength=SHADES)
        counts[0] = 0  # the background
        sums = np.stack([np.bincount(shades, along, SHADES) for along in places], 1)
        centres.append(sums / np.where(counts, counts, np.nan)[:, None])
    limit = LONGEST_MOVE * len(one)
    return np.nan_to_num(centres[0] - centres[1]).clip(-limit, limit)


def _trust(was_there: np.ndarray, is_there: np.ndarray, obeys: np.ndarray) -> np.ndarray:
    """Low where the shade stands still or moves by itself, as in a score or a row of lives."""
    obeyed, present = np.tensordot(obeys, is_there & ~was_there, 1), is_there.sum(axis=0)
    obeyed, present = (
        cv2.GaussianBlur(each.astype(np.float32), (0, 0), REGION * len(each)) for each in (obeyed, present)
    )
    usual, doubt = max(obeyed.sum(), 1) / present.sum(), present.mean()
    return np.square(np.clip((obeyed / usual + 0.4 * doubt) / (present + doubt), 0.03, 1)).astype(np.float32)


def _shades_around(player: Player, frames: np.ndarray) -> np.ndarray:
    """Resizing blends a sprite's edges into other shades. They count as far as they are seen nowhere else."""
    near, anywhere, reach = np.zeros(SHADES), np.zeros(SHADES), round(SPRITE * frames.shape[1])
    for frame in frames:
        place = locate(player, frame, np.ones_like(frame))
        if place:
            rows, columns = (slice(max(along - reach, 0), along + reach + 1) for along in place)
            near += np.bincount(frame[rows, columns].ravel(), minlength=SHADES)
            anywhere += np.bincount((frame * (player.trust > 0.01)).ravel(), minlength=SHADES)
    share = near / (np.maximum(anywhere, near) + 20)
    return np.where((share > 0.5) & (np.arange(SHADES) > 0), share**2, 0).astype(np.float32)
