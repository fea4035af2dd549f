"""The data that passes between environments and agents."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Dict, NamedTuple

import numpy as np
import xxhash

Arrays = Dict[str, np.ndarray]


@dataclass(frozen=True)
class Spec:
    """What an agent needs to know about a task. An observation is the last `window` frames, oldest first."""

    frame_shape: tuple[int, ...]  # (features,), or (height, width, channels) for images
    dtype: str
    window: int
    actions: int
    one_hot: tuple[tuple[int, int], ...] = ()  # the (start, stop) spans of features that have no unit

    @property
    def is_image(self) -> bool:
        return len(self.frame_shape) == 3

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return (self.window, *self.frame_shape)

    @property
    def frame_bytes(self) -> int:
        return int(np.prod(self.frame_shape)) * np.dtype(self.dtype).itemsize

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Spec:
        spans = tuple((start, stop) for start, stop in fields["one_hot"])
        return cls(**{**fields, "frame_shape": tuple(fields["frame_shape"]), "one_hot": spans})

    def describe(self) -> str:
        shape = "x".join(map(str, self.frame_shape))
        return f"{shape} {'images' if self.is_image else 'features'} and {self.actions} actions"


class Decision(NamedTuple):
    """An agent's answer for N observations. Every array starts with N."""

    actions: np.ndarray
    carry: Arrays  # to be passed to the next `act`
    extras: Arrays  # whatever the agent wants back in `observe`


class Transition(NamedTuple):
    """One step of N environments. Every array starts with N.

    A time limit is `last` but not `terminal`; a lost life can be `terminal` but not `last`.
    """

    observation: np.ndarray
    first: np.ndarray  # `observation` began a game
    action: np.ndarray
    reward: np.ndarray
    next_observation: np.ndarray  # the game's final observation where `last`, never the next game's first
    terminal: np.ndarray  # no later reward belongs to this action's return
    last: np.ndarray  # the game is over
    life_lost: np.ndarray
    extras: Arrays


def fingerprint(observation: np.ndarray) -> int:
    """Identifies a raw observation, in 63 bits. Keys drift as the encoder learns; this does not."""
    return xxhash.xxh3_64_intdigest(observation.tobytes()) >> 1
