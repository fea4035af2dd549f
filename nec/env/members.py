"""The members of an observation whose space is a tuple or a dict."""

from __future__ import annotations

import collections
from typing import Any, Collection, Mapping, Sequence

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


def paths_of(space: Any, path: tuple[Any, ...] = ()) -> list[tuple[tuple[Any, ...], Any]]:
    """Every space in it that is no container, with the way there."""
    return [leaf for index, part in _parts(space) for leaf in paths_of(part, (*path, index))] or [(path, space)]


def leaves_of(space: Any) -> list[tuple[tuple[Any, ...], Any]]:
    """The same, for a space that has to hold nothing but numbers."""
    kinds = gym.spaces
    for path, leaf in paths_of(space):
        if not isinstance(leaf, (kinds.Box, kinds.Discrete, kinds.MultiDiscrete, kinds.MultiBinary)):
            raise UserError(
                f"observation{name_of(path)} is of the kind {type(leaf).__name__}, which has no fixed size. "
                "Leave it out with OBSERVATION_KEYS, or wrap the environment to turn it into numbers."
            )
    return paths_of(space)


def is_text(space: Any) -> bool:
    return isinstance(space, gym.spaces.Text) or getattr(getattr(space, "dtype", None), "kind", "") == "U"


def without(space: Any, names: Collection[str], path: tuple[Any, ...] = ()) -> Any:
    """The members that stay are found where they were. None if none stays."""
    if not (names and _parts(space)):
        return None if name_of(path) in names else space
    parts = [(index, without(part, names, (*path, index))) for index, part in _parts(space)]
    kept = collections.OrderedDict((index, part) for index, part in parts if part is not None)
    return gym.spaces.Dict(kept) if kept else None


def name_of(path: Sequence[Any]) -> str:
    return "".join(f"[{index!r}]" for index in path)


def _shape_of(leaf: Any) -> list[int]:
    sides = [int(side) for side in leaf.shape if side > 1] if isinstance(leaf, gym.spaces.Box) else []
    return sides or [int(gym.spaces.flatdim(leaf))]


def members_of(space: Any) -> list[list[Any]]:
    """The name and shape of each part of an observation, in the space's order."""
    return [[name_of(path), _shape_of(leaf)] for path, leaf in leaves_of(space)]


def split(batch: Any) -> list[Any]:
    """From members that each hold N values to N observations. Raises ValueError."""
    if not isinstance(batch, (Mapping, tuple)):
        return list(batch)
    parts = list(map(split, batch.values() if isinstance(batch, Mapping) else batch))
    if len(set(map(len, parts))) > 1:
        raise ValueError(f"the members of its observations come {sorted(set(map(len, parts)))} times")
    return [dict(zip(batch, each)) if isinstance(batch, Mapping) else each for each in zip(*parts)]
