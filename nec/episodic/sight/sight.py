"""From a game's screens, one after another, to percepts."""

from __future__ import annotations

from typing import Sequence

import cv2
import numpy as np

from nec.core.experience import SCREEN, Arrays
from nec.core.screens import screen_of
from nec.core.state import State
from nec.episodic.sight import percept
from nec.episodic.sight.fields import body, layout_of, pooled
from nec.episodic.sight.player import NOBODY, PLACE, SPEED, TRACK_SIZE, UNSEEN, Player, find_player, keep_track
from nec.episodic.sight.things import AREA, COLUMNS, MOST_THINGS, find_things, follow, zoom_of

LEAST_SPECKS, SPECK_SHARE = 30, 0.6  # a screen with more things of one pixel is shaded, and not drawn in flat colours
LONG_UNSEEN = 20


class Sight:
    """It has no player until it has `settled` on one. What it knows of a game in progress is in the carry."""

    def __init__(self, channels: int) -> None:
        self.size, self._channels = percept.size_of(channels), channels
        self._at, self._mirror = percept.slices_of(channels), percept.mirror_of(channels)
        self.player, self.is_flat, self.is_settled = NOBODY, True, False

    def initial_carry(self, count: int) -> Arrays:
        return {
            "things": np.zeros((count, MOST_THINGS, COLUMNS), np.float32),
            "thing_count": np.zeros(count, np.int64),
            "track": np.zeros((count, TRACK_SIZE), np.float32),
        }

    def perceive(self, observations: np.ndarray, first: np.ndarray, carry: Arrays) -> tuple[np.ndarray, Arrays]:
        """The percepts, and its part of the next carry. Without screens in the carry, it makes do with the frames."""
        percepts, after = np.zeros((len(first), self.size), np.float32), self.initial_carry(len(first))
        for row, (numbers, frames, track) in enumerate(zip(percepts, observations, after["track"])):
            numbers[self._at["scene"]] = _shrunk(frames[-1], percept.SCENE)
            if not self.is_flat:
                self._fill_picture(numbers, frames)
                continue
            screen = carry[SCREEN][row] if SCREEN in carry else screen_of(frames[-1])
            things, runs = find_things(screen)
            follow(
                things, carry["things"][row, : 0 if first[row] else carry["thing_count"][row]], zoom_of(screen.shape)
            )
            after["things"][row, : len(things)], after["thing_count"][row] = things, len(things)
            if first[row]:
                track[PLACE : PLACE + 2], track[UNSEEN] = np.divide(screen.shape[::-1], 2), LONG_UNSEEN
            else:
                track[:] = carry["track"][row]
            self._fill_things(numbers, things, runs, track, screen.shape, frames[-1])
        return np.rint(np.minimum(np.maximum(percepts, -128), 127)).astype(np.int8), after

    def _fill_things(
        self,
        numbers: np.ndarray,
        things: np.ndarray,
        runs: np.ndarray,
        track: np.ndarray,
        shape: tuple,
        frame: np.ndarray,
    ) -> None:
        at, layout, (height, width) = self._at, layout_of(shape), shape
        down, across = layout.even
        if self.player.colour >= 0:
            keep_track(track, things, *self.player, height, layout.zoom)
            x, y = track[PLACE : PLACE + 2].tolist()
            down, across = layout.around.down[height - int(y) :], layout.around.across[width - int(x) :]
            numbers[at["body"]] = body(things, runs, x, y, self.player.colour, layout.zoom).ravel()
            numbers[at["place"]] = np.concatenate([layout.places[0][int(y)], layout.places[1][int(x)]])
            numbers[at["motion"]] = track[SPEED:]
            numbers[at["motion"].stop - 1] = track[UNSEEN] > 1
            side, plane = len(frame), np.ascontiguousarray(frame[..., self._channels // 2])
            nearby = cv2.getRectSubPix(plane, (max(side // 3, 1),) * 2, (x * side / width, y * side / height))
            numbers[at["nearby"]] = _shrunk(nearby, percept.NEARBY)
        numbers[: at["whole"].start] = pooled(things, runs, down, across, layout.zoom).ravel()
        numbers[at["whole"]] = pooled(things, runs, *layout.whole, layout.zoom)[0].ravel()
        numbers[: at["nearby"].start] *= percept.STEPS_PER_UNIT

    def _fill_picture(self, numbers: np.ndarray, frames: np.ndarray) -> None:
        side = int(np.sqrt(self._at["scene"].start / 2 / self._channels))
        now, before = _shrunk(frames[-1], side), _shrunk(frames[max(len(frames) - 2, 0)], side)
        numbers[: 2 * len(now)] = np.concatenate([now, now - before])

    def mirrored(self, percepts: np.ndarray) -> np.ndarray:
        """Those of the same screens, flipped left to right."""
        order, signs = self._mirror
        return np.maximum(percepts.take(order, 1), -127) * signs  # a byte has no 128

    def speeds_in(self, percepts: np.ndarray) -> np.ndarray:
        """The player's, across and down. 0 if there is none."""
        return percepts[:, self._at["motion"]][:, :2] * float(self.player.colour >= 0)

    def settle(self, screens: Sequence[np.ndarray], first: np.ndarray, options: np.ndarray) -> None:
        """From screens in the order of their games, and the options [steps, factors] that were taken on each."""
        seen, zoom = [find_things(screen)[0].copy() for screen in screens], zoom_of(screens[0].shape)
        for things, earlier, is_first in zip(seen[1:], seen, first[1:]):
            follow(things, earlier[:0] if is_first else earlier, zoom)
        specks = np.mean([np.count_nonzero(things[:, AREA] == 1) for things in seen])
        self.is_flat = bool(specks < max(LEAST_SPECKS, SPECK_SHARE * np.mean(list(map(len, seen)))))
        if self.is_flat:
            self.player = find_player(seen, np.roll(options, 1, axis=0), len(screens[0]), zoom)
        self.is_settled = True

    def get_state(self) -> State:
        return {**self.player._asdict(), "is_flat": self.is_flat, "is_settled": self.is_settled}

    def set_state(self, state: State) -> None:
        self.player = Player(*(state[name] for name in Player._fields))
        self.is_flat, self.is_settled = state["is_flat"], state["is_settled"]


def _shrunk(image: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA).ravel() - np.float32(128)
