"""The keys of runs that were saved with KEY_PROJECTION='player'. New runs do better with 'things'."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from nec.config import Constants
from nec.core.errors import UserError
from nec.core.experience import Spec, Transition
from nec.core.state import State
from nec.episodic.keys.finder import SHADES, Player, find_player, foreground, locate
from nec.episodic.keys.part import Keys

if TYPE_CHECKING:
    from nec.graph.parameters import Parameters

WATCHED_STEPS = 2000
# Gaussian fields on each side of the player, as shares of the screen: fine nearby, and coarse far off
OFFSETS = np.array([-72, -42, -24, -13, -6, 0, 6, 13, 24, 42, 72]) / 184
WIDTHS = np.array([20, 12, 7.5, 5, 3.5, 3, 3.5, 5, 7.5, 12, 20]) / 184
CHANGE_WEIGHT, PLACE_WEIGHT, SPEED_WEIGHT, TOP_SPEED = 1.0, 0.5, 2.0, 0.05
PEAK = 0.2  # of every field alike, so that a ball counts as much far off as nearby
COMMON = 0.05  # share of the time in the foreground at which a place counts half, as that of a score does
SIZE = 2 * len(OFFSETS) ** 2 + 4


def _fields(centres: np.ndarray, widths: np.ndarray, side: int) -> np.ndarray:
    """[..., fields, side]: each one's weights along a row or a column."""
    distances = ((np.arange(side) + 0.5) / side - centres[..., None]) / widths[:, None]
    return (PEAK * np.exp(-np.square(distances) / 2)).astype(np.float32)


class AroundPlayer(Keys):
    """The foreground in fields around the player, its change since the last frame, and the player's place and speed.

    It watches the first steps to find the player. Until then, or if there is none, the fields lie evenly.
    """

    def __init__(self, spec: Spec, constants: Constants) -> None:
        super().__init__(spec, constants)
        self.check()
        side, count = spec.frame_shape[0], len(OFFSETS)
        self._around = _fields((np.arange(side)[:, None] + 0.5) / side + OFFSETS, WIDTHS, side)
        self._even = _fields((np.arange(count) + 0.5) / count, np.full(count, 0.5 / count), side)
        self._background, self._rarity = np.zeros((side, side), np.uint8), np.ones((side, side), np.float32)
        self._player = Player(np.zeros(SHADES, np.float32), np.zeros((side, side), np.float32))
        self._watched: dict[str, list[np.ndarray]] = {"before": [], "actions": [], "after": []}

    def check(self) -> None:
        if not self.spec.is_image:
            raise UserError("KEY_PROJECTION 'player' is for images. Use 'orthogonal' for this environment.")
        if self.constants.DND_KEY_SIZE < SIZE:
            raise UserError(f"KEY_PROJECTION 'player' gives {SIZE} numbers. Raise DND_KEY_SIZE to that.")

    def observe(self, transition: Transition) -> None:
        if self.version:
            return
        watched = self._watched
        watched["before"] += list(_grey(transition.observation[:, -1]))
        watched["after"] += list(_grey(transition.next_observation[:, -1]))
        watched["actions"] += list(transition.action)
        if len(watched["actions"]) >= WATCHED_STEPS:
            before, actions, after = map(np.array, watched.values())
            self._background = np.median(after, axis=0).astype(np.uint8)
            share = np.mean([foreground(frame, self._background) for frame in after], axis=0)
            self._rarity = (1 / (1 + np.square(cv2.GaussianBlur(share, (0, 0), len(share) / 56) / COMMON))).astype(
                np.float32
            )
            self._player = find_player(before, actions, after, self._background)
            self._watched, self.version = {name: [] for name in watched}, 1

    def prepare(self, observations: np.ndarray) -> np.ndarray:
        keys = np.zeros((len(observations), self.constants.DND_KEY_SIZE), np.float32)
        has_player, area = self._player.shades.any(), len(OFFSETS) ** 2
        for key, frames in zip(keys, _grey(observations[:, [max(self.spec.window - 2, 0), -1]])):
            masks = [foreground(frame, self._background) for frame in frames]
            places = [locate(self._player, *each) if has_player else None for each in zip(frames, masks)]
            # A sprite may flicker, or be hidden for a moment.
            earlier, now = places[0] or places[1], places[1] or places[0]
            old, new = (self._pooled(mask, now) for mask in masks)  # from one place, so that what stands still cancels
            key[:area], key[area : 2 * area] = new, CHANGE_WEIGHT * (new - old)
            if earlier and now:
                side = len(self._background)
                speeds = (min(max((to - start) / side, -TOP_SPEED), TOP_SPEED) for start, to in zip(earlier, now))
                key[2 * area : SIZE] = [
                    *(PLACE_WEIGHT * (to / side - 0.5) for to in now),
                    *(SPEED_WEIGHT * each for each in speeds),
                ]
        return keys

    def _pooled(self, mask: np.ndarray, place: tuple[int, int] | None) -> np.ndarray:
        """The root lets a small thing, such as a ball, count beside a large one."""
        down, across = (self._around[place[0]], self._around[place[1]]) if place else (self._even, self._even)
        return np.sqrt(down @ (mask * self._rarity) @ across.T).ravel()

    def build(self, inputs: Any, parameters: Parameters) -> Any:
        return inputs * 1.0  # a graph cannot give back what it is fed

    def get_state(self) -> State:
        watched = {name: np.array(items) for name, items in self._watched.items()}
        scene = {"background": self._background, "rarity": self._rarity}
        return {"version": self.version, **scene, **self._player._asdict(), "watched": watched}

    def set_state(self, state: State) -> None:
        self.version, self._background, self._rarity = state["version"], state["background"], state["rarity"]
        self._player = Player(state["shades"], state["trust"])
        self._watched = {name: list(state["watched"][name]) for name in self._watched}


def _grey(frames: np.ndarray) -> np.ndarray:
    return frames[..., 0].copy() if frames.shape[-1] == 1 else frames.mean(axis=-1).astype(np.uint8)
