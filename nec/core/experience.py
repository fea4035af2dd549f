"""The data that passes between environments and agents."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Dict, NamedTuple, Sequence

import numpy as np
import xxhash

from nec.core.options import Options, options_of

Arrays = Dict[str, np.ndarray]

# What may come aside from an observation's frames. `act` finds it in its carry, under these names.
LEGAL = "legal"  # which actions the environment allows
VECTOR = "vector"  # the numbers beside an image
HISTORY = "history"  # what an agent itself remembers of earlier observations
SCREEN = "screen"  # the image at its own size


@dataclass(frozen=True)
class Spec:
    """What an agent needs to know about a task. An observation is the last `window` frames, oldest first."""

    frame_shape: tuple[int, ...]  # (features,), or (height, width, channels) for images
    dtype: str
    window: int
    actions: int  # how many there are, the sum of their factors or, if they are continuous, their dimensions
    one_hot: tuple[tuple[int, int], ...] = ()  # the (start, stop) spans of features that have no unit
    continuous: bool = False
    components: tuple[str, ...] = ()  # the names of the reward's parts, if they are asked for
    factors: tuple[int, ...] = ()  # if an action is a number in each of several dimensions: how many each has
    masked: bool = False  # whether some actions may be illegal
    is_grid: bool = False  # whether features are the cells of a grid
    vector: int = 0  # features beside an image, to which `one_hot` then refers

    @property
    def is_image(self) -> bool:
        return len(self.frame_shape) == 3

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return (self.window, *self.frame_shape)

    @property
    def frame_bytes(self) -> int:
        return int(np.prod(self.frame_shape)) * np.dtype(self.dtype).itemsize

    @property
    def options(self) -> Options:
        return options_of(self.actions, self.factors)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Spec:
        spans = tuple((start, stop) for start, stop in fields["one_hot"])
        tuples = {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
        return cls(**{**fields, **tuples, "one_hot": spans})

    def describe(self) -> str:
        shape = "x".join(map(str, self.frame_shape))
        seen = "images" if self.is_image else "features of a grid" if self.is_grid else "features"
        count = " x ".join(map(str, self.factors or [self.actions]))
        actions = f"{count} {'continuous ' * self.continuous}{'masked ' * self.masked}action{'s' * (count != '1')}"
        return f"{shape} {seen}{f' with {self.vector} features' * bool(self.vector)} and {actions}"

    def as_vectors(self, actions: np.ndarray) -> np.ndarray:
        """Actions as networks take them: one-hot if they are discrete."""
        return (actions if self.continuous else self.options.one_hot(actions)).astype(np.float32)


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
    components: np.ndarray | None = None  # of the reward, if the spec names any
    envs: Sequence[int] | None = None  # each row's environment; None: all of them, in order
    cut_off: bool = False  # the workers were stopped here, short of a whole rollout
    aside: Arrays = {}  # noqa: RUF012
    next_aside: Arrays = {}  # noqa: RUF012

    @property
    def env_numbers(self) -> Sequence[int]:
        return range(len(self.reward)) if self.envs is None else self.envs


def stacked(asides: Sequence[Arrays]) -> Arrays:
    return {name: np.array([each[name] for each in asides]) for name in asides[0]}


def fingerprints(observations: np.ndarray, aside: Arrays) -> list[int]:
    return mixed(mixed(list(map(fingerprint, observations)), aside, VECTOR), aside, HISTORY)


def mixed(states: list[int], aside: Arrays, name: str) -> list[int]:
    """Fingerprints with something from aside, if that is there. To mix it in again takes it out."""
    return [state ^ fingerprint(each) for state, each in zip(states, aside[name])] if name in aside else states


def fingerprint(observation: np.ndarray) -> int:
    """Identifies a raw observation, in 63 bits. Keys drift as the encoder learns; this does not."""
    return xxhash.xxh3_64_intdigest(observation.tobytes()) >> 1
