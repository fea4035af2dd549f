"""The graph: an encoder, one memory per action, and the loss."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np

from nec.config import Constants
from nec.core.devices import Placement
from nec.core.experience import Spec
from nec.episodic.keys.encoder import Encoder
from nec.episodic.memory.dnd import DND, MemorySettings, RowStep
from nec.episodic.memory.kernel import Answer, Neighbours, answer
from nec.graph.optimizer import GRADIENT_FLOOR, Optimizer, clipping_factor, gradients_of
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from nec.graph.variables import Weights


class Estimate(NamedTuple):
    keys: np.ndarray  # [N, key size]
    q: np.ndarray  # [N, actions]
    rows: np.ndarray  # [N, actions, p]
    values: np.ndarray  # [N, actions, p]
    weights: np.ndarray  # [N, actions, p]


class Batch(NamedTuple):
    """Replayed steps, sorted by action."""

    inputs: np.ndarray
    counts: np.ndarray  # of each action
    returns: np.ndarray
    left_out: np.ndarray  # the row that may not answer for each step, or -1


class Update(NamedTuple):
    """What a batch asks for, not yet applied."""

    loss: float
    gradient_norm: float
    gradients: Sequence[np.ndarray]  # the encoder's, clipped
    neighbours: Sequence[np.ndarray]  # per memory
    row_steps: Sequence[RowStep]


def memory_settings(constants: Constants) -> MemorySettings:
    alpha = constants.DND_ALPHA
    renews = constants.REFRESH_RATE and constants.REFRESH_LAMBDA is not None
    rise_rate, fall_rate = {
        "renew": (0.0, 0.0) if renews else (alpha, alpha),
        "blend": (alpha, alpha),
        "rise": (1.0, alpha),
        "max": (1.0, 0.0),
    }[constants.DND_REVISIT]
    return MemorySettings(
        capacity=constants.DND_CAPACITY,
        key_size=constants.DND_KEY_SIZE,
        neighbours=constants.DND_P,
        rise_rate=rise_rate,
        fall_rate=fall_rate,
        search=constants.DND_SEARCH,
        learning_rate=constants.DND_LR,
        epsilon=constants.EPSILON,
    )


class Network:
    """Building needs none of the devices; `start` does."""

    def __init__(self, spec: Spec, constants: Constants, placement: Placement, rng: np.random.Generator) -> None:
        self.placement = placement
        self._constants = constants
        self.graph = tf.Graph()
        with self.graph.as_default(), tf.device(placement.encoder):
            with tf.name_scope("encoder"):
                self.encoder = Encoder(spec, constants, rng)
            self.encoder_weights = Weights(tf.global_variables())
            self._trained = tf.trainable_variables()
            self.memories = [
                DND(f"dnd{action}", device, memory_settings(constants))
                for action, device in enumerate(placement.memories)
            ]
            self._build_estimate()
            self.learns = bool(self._trained or constants.DND_LR)
            if self.learns:
                self._build_update()
                self._build_apply()
            self.optimizer_state = Weights(tf.global_variables("optimizer/"))

    def _answer(self, queries: tf.Tensor, neighbours: Neighbours, left_out: tf.Tensor | None = None) -> Answer:
        """For all memories' neighbours at once: on tensors this small, the number of ops is the cost."""
        is_present = neighbours.rows < self._constants.DND_CAPACITY
        if left_out is not None:
            is_present &= tf.not_equal(neighbours.rows, left_out[:, None])
        return answer(self._constants.DND_KERNEL, self._constants.DND_DELTA, queries, neighbours, is_present)

    def _build_estimate(self) -> None:
        keys = self.encoder.keys
        lookups = [memory.lookup(keys) for memory in self.memories]
        with tf.name_scope("kernel/"):
            neighbours = Neighbours(*(tf.stack(tensors, 1) for tensors in zip(*lookups)))
            q, weights, distances = self._answer(tf.expand_dims(keys, 1), neighbours)
            self._estimate_outputs = [keys, q, neighbours.rows, neighbours.values, weights]
            self._neighbour_outputs = [neighbours.rows, weights, tf.squeeze(distances, -1)]

    def _build_update(self) -> None:
        with tf.name_scope("loss"):
            counts = tf.placeholder(tf.int32, [len(self.memories)])
            returns, left_out = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.int32, [None])
            self._batch_inputs = [self.encoder.input, counts, returns, left_out]
            # Only the memory of the action that was taken is searched.
            queries = tf.split(self.encoder.keys, counts, num=len(self.memories))
            lookups = [memory.lookup(own) for memory, own in zip(self.memories, queries)]
            with tf.name_scope("kernel/"):
                neighbours = Neighbours(*(tf.concat(tensors, 0) for tensors in zip(*lookups)))
                q = self._answer(self.encoder.keys, neighbours, left_out).value
            loss = tf.reduce_mean(tf.square(q - returns))
        gradients, norm, steps = self._differentiate(loss, lookups)
        rows = [lookup.rows for lookup in lookups]
        self._update_outputs = [
            loss,
            norm,
            *gradients,
            *rows,
            *(tensor for step in steps for tensor in step),
        ]
        self._step_templates = steps

    def _differentiate(
        self, loss: tf.Tensor, lookups: list[Neighbours]
    ) -> tuple[list[tf.Tensor], tf.Tensor, list[RowStep]]:
        learned = lookups if self._constants.DND_LR else []
        retrieved = [tensor for lookup in learned for tensor in (lookup.keys, lookup.values)]
        gradients = gradients_of(loss, [*self._trained, *retrieved])
        with tf.name_scope("clip"):
            norm = tf.global_norm(gradients)
            factor = clipping_factor(norm, self._constants.GRAD_CLIPPING)
            of_encoder = [factor * gradient + GRADIENT_FLOOR for gradient in gradients[: len(self._trained)]]
            of_rows = [factor * gradient for gradient in gradients[len(self._trained) :]]
        steps = [memory.row_step(*parts) for memory, *parts in zip(self.memories, learned, of_rows[::2], of_rows[1::2])]
        return of_encoder, norm, steps

    def _build_apply(self) -> None:
        constants = self._constants
        with tf.name_scope("optimizer"):
            gradients = [tf.placeholder(tf.float32, weight.shape) for weight in self._trained]
            optimizer = Optimizer(constants.OPTIMIZER, constants.LR, constants.MOMENTUM, constants.EPSILON)
            self._apply_effects = [optimizer.apply(gradients, self._trained)]
            steps = [
                RowStep(*(tf.placeholder(each.dtype, each.shape) for each in step)) for step in self._step_templates
            ]
        self._apply_inputs = [*gradients, *(tensor for step in steps for tensor in step)]
        self._moved_keys = []
        for memory, step in zip(self.memories, steps):
            keys, effect = memory.take_step(step)
            self._moved_keys.append(keys)
            self._apply_effects.append(effect)

    def start(self) -> None:
        self.session = session = Session(self.graph, self.placement.devices, self._constants.THREADS)
        self.encoder_weights.bind(session)
        self.optimizer_state.bind(session)
        for memory in self.memories:
            memory.bind(session)
        self._estimate = session.function([self.encoder.input], self._estimate_outputs)
        self._encode = session.function([self.encoder.input], [self.encoder.keys])
        self._neighbours = session.function([self.encoder.keys], self._neighbour_outputs)
        if self.learns:
            self._update = session.function(self._batch_inputs, self._update_outputs)
            self._apply = session.function(self._apply_inputs, self._moved_keys, self._apply_effects)

    def encode(self, inputs: np.ndarray) -> np.ndarray:
        return self._encode(inputs)[0]

    def neighbours(self, keys: np.ndarray) -> Sequence[np.ndarray]:
        """In every memory, each key's neighbours' rows, their weights, and their mean squared distance."""
        return self._neighbours(keys)

    def estimate(self, inputs: np.ndarray) -> Estimate:
        """Every action's value for a batch of observations, in one call into the graph."""
        return Estimate(*self._estimate(inputs))

    def compute_update(self, batch: Batch) -> Update:
        """Changes nothing, so it may run on another thread while the agent acts."""
        loss, norm, *arrays = self._update(*batch)
        gradients, arrays = arrays[: len(self._trained)], arrays[len(self._trained) :]
        neighbours, arrays = arrays[: len(self.memories)], arrays[len(self.memories) :]
        width = len(RowStep._fields)
        steps = [RowStep(*arrays[start : start + width]) for start in range(0, len(arrays), width)]
        return Update(float(loss), float(norm), gradients, neighbours, steps)

    def apply_update(self, update: Update) -> Sequence[np.ndarray]:
        """Changes the variables. Returns each memory's moved keys, for `follow_update`."""
        return self._apply(*update.gradients, *(array for step in update.row_steps for array in step))

    def follow_update(self, update: Update, moved_keys: Sequence[np.ndarray]) -> None:
        """Changes the indexes and recency, and no variable."""
        for memory, step, keys in zip(self.memories, update.row_steps, moved_keys):
            memory.follow(step.rows, keys)
        for memory, rows in zip(self.memories, update.neighbours):
            memory.touch(rows)
