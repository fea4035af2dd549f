"""Decides how a task's observations are read. A run stores that, so that it reads them alike when it is loaded."""

from __future__ import annotations

import copy
from typing import Any, Callable, Iterator, NamedTuple, Sequence

import numpy as np

from nec.core.errors import UserError, unknown
from nec.core.state import State
from nec.env.frames import spaces_read
from nec.env.grids import is_grid
from nec.env.images import bounds_of, image_levels, is_image, pixels_of
from nec.env.libraries import gym
from nec.env.masks import MASK
from nec.env.members import is_text, leaves_of, member_at, members_of, name_of, paths_of, without
from nec.env.surroundings import find_player
from nec.env.vectors import needs_precision

Play = Callable[[int], Iterator[Any]]  # the observations of a few games of up to so many steps
Watch = Callable[[], Iterator[Any]]  # those of game after game, each with the action that led to it
FEW_STEPS, MORE_STEPS = 4, 50


class Wishes(NamedTuple):
    keys: Sequence[str] | None = None  # the members of a Dict to use
    masks: bool = False
    grids: bool = True
    image_apart: bool = False  # whether the agent takes an image with a vector beside it
    players: bool = False  # whether a grid is also read from the place of its player


def reading_of(space: Any, wishes: Wishes, has_masks: bool, play: Play) -> State:
    left_out = _left_out(space, wishes.keys, has_masks)
    leaves = leaves_of(without(space, left_out))

    def seen(path: Sequence[Any]) -> Iterator[np.ndarray]:
        return (np.asarray(member_at(path, each)) for each in play(MORE_STEPS))

    grids = [name_of(path) for path, leaf in leaves if wishes.grids and is_grid(leaf, seen(path))]
    images = [(np.prod(leaf.shape), name_of(path)) for path, leaf in leaves if is_image(leaf)]
    images = [image for image in images if image[1] not in grids]
    reading: State = {
        "members": members_of(without(space, left_out)),
        "left_out": left_out,
        "grids": grids,
        "image": max(images)[1] if images and len(leaves) > 1 and wishes.image_apart else None,
        "masks": has_masks,
    }
    image, rest = spaces_read(space, reading)
    if image is not None:
        levels = image_levels(image, (pixels_of(image, each) for each in play(MORE_STEPS)))
        reading.update(bounds=list(bounds_of(image)), levels=levels)
    if rest is not None:
        reading["is_precise"] = needs_precision(rest, grids, map(copy.deepcopy, play(FEW_STEPS)))
    return reading


def players_of(space: Any, grids: Sequence[str], watch: Watch) -> State:
    """By their grid's name."""

    def steps(path: Sequence[Any]) -> Iterator[tuple]:
        return ((np.asarray(member_at(path, observation)), action) for observation, action in watch())

    found = {name_of(path): find_player(leaf, steps(path)) for path, leaf in paths_of(space) if name_of(path) in grids}
    return {name: player for name, player in found.items() if player}


def _left_out(space: Any, keys: Sequence[str] | None, has_masks: bool) -> list[str]:
    paths = paths_of(space)
    if keys is None:
        dropped = [path for path, leaf in paths if is_text(leaf) or (has_masks and path[:1] == (MASK,))]
    elif not isinstance(space, gym.spaces.Dict):
        raise UserError("OBSERVATION_KEYS chooses members of a Dict, and this observation is none. Leave it out.")
    else:
        for key in set(keys) - set(map(str, space.spaces)):
            raise UserError(f"OBSERVATION_KEYS: {unknown('member', key, map(str, space.spaces))}")
        dropped = [path for path, _ in paths if str(path[0]) not in keys]
    if len(dropped) == len(paths):
        raise UserError(
            "no part of this observation is left that holds numbers. "
            "Name one in OBSERVATION_KEYS, or wrap the environment to turn its text into numbers."
        )
    return list(map(name_of, dropped))
