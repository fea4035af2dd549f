"""Shows the head half of each batch mirrored left to right, so that what it learns on one side serves on the other."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from nec.episodic.additions.kinship import effects_of, moves_in, resemblance
from nec.episodic.replay import NECReplayBuffer
from nec.graph.descent import Feeds
from nec.graph.parameters import Parameters
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from nec.graph.variables import Weights

if TYPE_CHECKING:
    from nec.episodic.sight.sight import Sight

UNSET = 1e-4  # until there is a player they get no gradient but its floor


class Mirror:
    """No task has to be symmetric: mirrored steps carry a mark, by which the head can tell them from real ones.

    Which action is another's mirror image starts from how they moved the player, and is then learned.
    """

    def __init__(self, sight: Sight, replay: NECReplayBuffer, actions: int) -> None:
        self._sight, self._replay, self._actions = sight, replay, actions

    def build(self, parameters: Parameters, feeds: Feeds, features: Any) -> Any:
        """Returns the features with their marks."""
        self._is_mirrored, width = feeds.rows("is_mirrored", 1), int(features.shape[1])
        self._opposites = parameters.add("mirror/opposites", np.zeros((self._actions, self._actions)))
        self._weights = Weights(parameters.under("mirror/"))
        mark = parameters.add("mark", parameters.rng.normal(0, 1 / np.sqrt(width), width))
        return features + self._is_mirrored * mark

    def bind(self, session: Session) -> None:
        self._weights.bind(session)

    def as_taken(self, q: Any) -> Any:
        """From the values of what the head was shown to those of the actions in the real step."""
        mean = tf.reduce_mean(q, 1, keepdims=True)
        return q + self._is_mirrored * (mean + (q - mean) @ self._opposites - q)

    def _first_opposites(self) -> np.ndarray:
        """[actions, actions]: each column shares 1 among the actions that move the player the other way."""
        effects = effects_of(*moves_in(self._replay, self._sight), self._actions)
        alike = resemblance(effects, effects * [-1, 1]) + 1e-6
        return alike / alike.sum(axis=0)

    def flip(self, percepts: np.ndarray) -> np.ndarray:
        """If there is a player, it mirrors every other one in place. It returns the feed that says which."""
        is_mirrored = np.zeros((len(percepts), 1), np.float32)
        if self._sight.player.colour >= 0:
            ((name, opposites),) = self._weights.get().items()
            if np.abs(opposites).max() < UNSET:
                self._weights.set({name: self._first_opposites()})
            percepts[::2], is_mirrored[::2] = self._sight.mirrored(percepts[::2]), 1
        return is_mirrored
