"""The members of an observation whose space is a tuple or a dict."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from nec.core.errors import UserError
from nec.env.libraries import gym


def _parts(space: Any) -> list[tuple[Any, Any]]:
    """The (index, space) members of a tuple or dict space, in the order in which Gym flattens them."""
    if isinstance(space, gym.spaces.Dict):
        return list(space.spaces.items())
    return list(enumerate(space.spaces)) if isinstance(space, gym.spaces.Tuple) else []


def unwrapped(space: Any) -> tuple[list[Any], Any]:
    """The path into containers that have one member only, and the space found there."""
    path = []
    while len(_parts(space)) == 1:
        index, space = _parts(space)[0]
        path.append(index)
    return path, space


def finite(array: np.ndarray) -> np.ndarray:
    if not np.isfinite(array).all():
        raise ValueError("the observation is not finite")
    return array


def member_at(path: Sequence[Any], observation: Any) -> Any:
    for index in path:
        observation = observation[index]
    return observation


def leaves_of(space: Any, path: tuple[Any, ...] = ()) -> list[tuple[tuple[Any, ...], Any]]:
    kinds = gym.spaces
    if isinstance(space, (kinds.Box, kinds.Discrete, kinds.MultiDiscrete, kinds.MultiBinary)):
        return [(path, space)]
    if not _parts(space):
        raise UserError(
            f"observations of the kind {type(space).__name__} have no fixed size. "
            "Wrap the environment so that it drops them or turns them into numbers."
        )
    return [leaf for index, part in _parts(space) for leaf in leaves_of(part, (*path, index))]


def name_of(path: Sequence[Any]) -> str:
    return "".join(f"[{index!r}]" for index in path)


def _shape_of(leaf: Any) -> list[int]:
    sides = [int(side) for side in leaf.shape if side > 1] if isinstance(leaf, gym.spaces.Box) else []
    return sides or [int(gym.spaces.flatdim(leaf))]


def members_of(space: Any) -> list[list[Any]]:
    """The name and shape of each part of an observation, in the space's order."""
    return [[name_of(path), _shape_of(leaf)] for path, leaf in leaves_of(space)]
