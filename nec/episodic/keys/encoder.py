"""Observations to keys: first in NumPy, and then in the graph."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from nec.core.errors import UserError
from nec.core.experience import Spec, Transition
from nec.core.preprocessing import Preprocessor
from nec.core.state import State
from nec.episodic.keys.part import Keys
from nec.graph.layers import as_floats
from nec.graph.parameters import Parameters
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from nec.graph.variables import Weights


class Encoder:
    """A key of `size` numbers is a fixed part, a learned part, or their sum. `limit` bounds the learned one."""

    def __init__(
        self,
        spec: Spec,
        size: int,
        standard: Preprocessor,
        fixed: Keys | None,
        learned: Keys | None,
        limit: float | None,
    ) -> None:
        self._spec, self._size, self._standard, self._limit = spec, size, standard, limit
        self._parts = {name: part for name, part in (("fixed", fixed), ("learned", learned)) if part is not None}
        # Parts without a NumPy stage of their own share the standard one.
        self._stage_of: dict[str, Any] = {
            name: standard if type(part).prepare is Keys.prepare else part.prepare for name, part in self._parts.items()
        }
        self._stages = list(dict.fromkeys(self._stage_of.values()))

    def prepare(self, observations: np.ndarray) -> list[np.ndarray]:
        """The arrays for `inputs`."""
        return [array for stage in self._stages for array in _each(stage(observations))]

    def observe(self, transition: Transition) -> None:
        if self._standard in self._stages:
            self._standard.observe(transition.observation)
        for part in self._parts.values():
            part.observe(transition)

    @property
    def version(self) -> int:
        return sum(part.version for part in self._parts.values())

    def build(self, rng: np.random.Generator) -> None:
        """Makes `inputs`, `keys`, and the variables that are `trained`."""
        self.inputs: list[tf.Tensor] = []
        self._parameters = parameters = Parameters(rng, "normal")
        with tf.name_scope("encoder"):
            fed = {stage: self._feed(stage) for stage in self._stages}
            fixed = self._built("fixed", fed)
            untrained = len(parameters.variables)
            learned = self._built("learned", fed)
            if fixed is None or learned is None:
                self.keys = fixed if learned is None else learned
            else:
                self.keys = fixed + _limited(learned, fixed, self._limit)
        self.trained = parameters.under("")[untrained:]
        self.weights = Weights(parameters.under(""))

    def _feed(self, stage: Any) -> Any:
        examples = stage(np.zeros((1, *self._spec.observation_shape), self._spec.dtype))
        is_standard = stage is self._standard
        tensors = [
            tf.placeholder(tf.uint8 if is_standard and each.dtype == np.uint8 else tf.float32, [None, *each.shape[1:]])
            for each in _each(examples)
        ]
        self.inputs += tensors
        return tuple(tensors) if isinstance(examples, tuple) else tensors[0]

    def _built(self, name: str, fed: dict[Any, Any]) -> tf.Tensor | None:
        if name not in self._parts:
            return None
        part, inputs = self._parts[name], fed[self._stage_of[name]]
        is_as_fed = part.takes_bytes or isinstance(inputs, tuple)
        keys = part.build(inputs if is_as_fed else as_floats(inputs), self._parameters)
        if not keys.shape.is_compatible_with([None, self._size]):
            raise UserError(
                f"{type(part).__name__} builds keys of the shape {keys.shape}, but DND_KEY_SIZE is "
                f"{self._size}. Change one of them."
            )
        return keys

    def bind(self, session: Session) -> None:
        self.weights.bind(session)
        self.weights.set(self._parameters.take_first_values())

    def get_weights(self) -> State:
        states = {name: part.get_state() for name, part in self._parts.items()}
        own = {f"{name}_keys": state for name, state in states.items() if state}
        return {"encoder": self.weights.get(), "standardizer": self._standard.get_state(), **own}

    def set_weights(self, weights: State) -> None:
        self.weights.set(weights["encoder"])
        self._standard.set_state(weights["standardizer"])
        for name, part in self._parts.items():
            if f"{name}_keys" in weights:
                part.set_state(weights[f"{name}_keys"])


def _each(prepared: Any) -> Sequence[np.ndarray]:
    return prepared if isinstance(prepared, tuple) else (prepared,)


def _limited(learned: tf.Tensor, fixed: tf.Tensor, limit: float | None) -> tf.Tensor:
    """Squash the learned part to below `limit` times the fixed part's length, so that it cannot drown it."""
    if limit is None:
        return learned
    square_radius = limit**2 * (1 + tf.reduce_sum(tf.square(fixed), 1, keepdims=True))
    return learned * tf.rsqrt(1 + tf.reduce_sum(tf.square(learned), 1, keepdims=True) / square_radius)
