"""Observations to keys: first in NumPy, and then in the graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Sequence

import numpy as np

from nec.core.errors import UserError
from nec.core.experience import HISTORY, LEGAL, VECTOR, Arrays, Spec, Transition
from nec.core.preprocessing import Preprocessor, Standardizer
from nec.core.state import State
from nec.episodic.keys.history import History
from nec.episodic.keys.part import PERCEPT, Keys
from nec.episodic.keys.things import SPREAD
from nec.graph.dense import Head, Style
from nec.graph.layers import as_floats, flatten
from nec.graph.parameters import Parameters
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from nec.graph.variables import Weights

if TYPE_CHECKING:
    from nec.episodic.replay import NECReplayBuffer

VECTOR_WIDTHS = [64]


class Encoder:
    """A key of `size` numbers is a fixed part, a learned part, or their sum. `limit` bounds the learned one.

    A stage makes some of its inputs: it is a function of the frames, or the name of what comes aside from them.
    """

    def __init__(
        self,
        spec: Spec,
        size: int,
        standard: Preprocessor,
        fixed: Keys | None,
        learned: Keys | None,
        limit: float | None,
        history: int = 0,
        learns_emphasis: bool = False,
    ) -> None:
        self._spec, self._size, self._standard, self._limit = spec, size, standard, limit
        self.learns_emphasis = learns_emphasis
        self.parts: dict[str, Any] = {name: part for name, part in (("fixed", fixed), ("learned", learned)) if part}
        self.sight: Any = None
        if fixed and fixed.has_sight:
            from nec.episodic.sight.sight import Sight  # only now, since Numba takes a while to import

            self.sight = Sight(spec.frame_shape[2])
        senses = {PERCEPT: self.sight, HISTORY: history and History(history)}
        self._senses = {name: sense for name, sense in senses.items() if sense}  # they follow each game in its carry
        self._vectors = Standardizer((spec.vector,), standard.steps, spec.one_hot) if spec.vector else None
        self._stage_of = {name: self._stage_for(part) for name, part in self.parts.items()}
        beside = [VECTOR] * bool(spec.vector)
        self._stages = list(dict.fromkeys([*self._stage_of.values(), *beside]))
        # Those of `features`. Pixels are too many, so without a sight an image's features are its keys.
        self.feature_stages = [PERCEPT, *beside] if self.sight else self._stages if spec.is_image else [standard]
        self._fed_stages = list(dict.fromkeys([*self._stages, *self.feature_stages]))

    def _stage_for(self, part: Keys) -> Any:
        if self.sight and part.reads_features:
            return PERCEPT
        return self._standard if type(part).prepare is Keys.prepare else part.prepare

    def aside_layout(self) -> dict[str, tuple[int, str]]:
        """The width and type of all that has to be stored with a step's frame."""
        widths = {PERCEPT: (self.sight.size if self.sight else 0, "int8"), VECTOR: (self._spec.vector, "float64")}
        widths[LEGAL] = (self._spec.actions * self._spec.masked, "bool")
        return {name: layout for name, layout in widths.items() if layout[0]}

    def initial_carry(self, count: int) -> Arrays:
        return {name: rows for sense in self._senses.values() for name, rows in sense.initial_carry(count).items()}

    def perceive(self, observations: np.ndarray, first: np.ndarray, carry: Arrays) -> tuple[Arrays, Arrays]:
        """What `prepare` needs aside from these observations, and its part of the next carry."""
        aside = {name: carry[name] for name in (VECTOR, LEGAL) if name in carry}
        after: Arrays = {}
        for name, sense in self._senses.items():
            aside[name], own = sense.perceive(observations, first, carry)
            after.update(own)
        return aside, after

    def prepare(self, observations: Any, aside: Arrays, stages: Sequence[Any] | None = None) -> list[np.ndarray]:
        """The arrays for `inputs`, or for those of some stages."""
        arrays: list[np.ndarray] = []
        for stage in stages or self._fed_stages:
            if stage is VECTOR and self._vectors:
                arrays.append(self._vectors(aside[VECTOR]))
            else:
                arrays += _each(aside[stage] if isinstance(stage, str) else stage(observations))
        return arrays

    def prepare_stored(
        self, replay: NECReplayBuffer, ids: np.ndarray, stages: Sequence[Any] | None = None
    ) -> list[np.ndarray]:
        reads_frames = not all(isinstance(stage, str) for stage in stages or self._fed_stages)
        return self.prepare(replay.observations(ids) if reads_frames else None, replay.aside(ids), stages)

    def observe(self, transition: Transition) -> None:
        if self._standard in self._fed_stages:
            self._standard.observe(transition.observation)
        if self._vectors:
            self._vectors.observe(transition.aside[VECTOR])
        for part in self.parts.values():
            part.observe(transition)

    @property
    def version(self) -> int:
        return sum(part.version for part in self.parts.values()) + bool(self.sight and self.sight.is_settled)

    def build(self, rng: np.random.Generator) -> None:
        """Makes `inputs`, `keys`, `features`, and the variables that are `trained`."""
        self._parameters = parameters = Parameters(rng, "normal")
        with tf.name_scope("encoder"):
            self._inputs = {stage: self._placeholders(stage) for stage in self._fed_stages}
            fed = dict(self._inputs)
            if self.sight:
                fed[PERCEPT] = self.parts["fixed"].features(tf.cast(fed[PERCEPT], tf.float32), parameters)
            if self._vectors:
                fed[VECTOR] *= SPREAD / np.sqrt(self._spec.vector)  # so that it counts as much as the image
            fixed = self._built("fixed", fed)
            if self._vectors and fixed is not None:
                matrix = parameters.orthogonal(self._spec.vector, self._size)
                fixed += fed[VECTOR] @ parameters.add("vector/projection", matrix)
            untrained = len(parameters.variables)
            if self.learns_emphasis:
                self.parts["fixed"].build_pending(parameters)
            learned = self._built("learned", fed)
            if self._vectors and learned is not None:
                shape = self._spec.vector, VECTOR_WIDTHS, self._size
                learned += Head(parameters, "vector", *shape, Style("relu"), float(fixed is None))(fed[VECTOR])
            if fixed is None or learned is None:
                self.keys: Any = fixed if learned is None else learned
            else:
                self.keys = fixed + _limited(learned, fixed, self._limit)
            self.features = self.keys
            if self.sight or not self._spec.is_image:
                self.features = tf.concat([flatten(fed[stage]) for stage in self.feature_stages], 1)
        self.inputs = self.inputs_of(None)
        self.trained = parameters.under("")[untrained:]
        self.weights = Weights(parameters.under(""))

    def inputs_of(self, stages: Sequence[Any] | None) -> list[tf.Tensor]:
        return [tensor for stage in stages or self._fed_stages for tensor in _each(self._inputs[stage])]

    def _placeholders(self, stage: Any) -> Any:
        if isinstance(stage, str):
            return tf.placeholder(tf.int8 if stage is PERCEPT else tf.float32, [None, self.aside_layout()[stage][0]])
        examples = stage(np.zeros((1, *self._spec.observation_shape), self._spec.dtype))
        is_standard = stage is self._standard
        tensors = [
            tf.placeholder(tf.uint8 if is_standard and each.dtype == np.uint8 else tf.float32, [None, *each.shape[1:]])
            for each in _each(examples)
        ]
        return tuple(tensors) if isinstance(examples, tuple) else tensors[0]

    def _built(self, name: str, fed: dict[Any, Any]) -> tf.Tensor | None:
        if name not in self.parts:
            return None
        part, inputs = self.parts[name], fed[self._stage_of[name]]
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

    def _stateful_parts(self) -> dict[str, Any]:
        others = {"sight": self.sight, "vector_standardizer": self._vectors}
        return {
            name: part for name, part in (*((f"{n}_keys", p) for n, p in self.parts.items()), *others.items()) if part
        }

    def get_weights(self) -> State:
        states = {name: part.get_state() for name, part in self._stateful_parts().items()}
        own = {name: state for name, state in states.items() if state}
        return {"encoder": self.weights.get(), "standardizer": self._standard.get_state(), **own}

    def set_weights(self, weights: State) -> None:
        self.weights.set(weights["encoder"])
        self._standard.set_state(weights["standardizer"])
        for name, part in self._stateful_parts().items():
            if name in weights:
                part.set_state(weights[name])


def _each(prepared: Any) -> Sequence[Any]:
    return prepared if isinstance(prepared, tuple) else (prepared,)


def _limited(learned: tf.Tensor, fixed: tf.Tensor, limit: float | None) -> tf.Tensor:
    """Squash the learned part to below `limit` times the fixed part's length, so that it cannot drown it."""
    if limit is None:
        return learned
    square_radius = limit**2 * (1 + tf.reduce_sum(tf.square(fixed), 1, keepdims=True))
    return learned * tf.rsqrt(1 + tf.reduce_sum(tf.square(learned), 1, keepdims=True) / square_radius)
