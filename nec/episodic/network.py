"""The graph: Q(s, a) from the encoder's key and action a's memory, and the loss (Q(s, a) - R)^2."""

from __future__ import annotations

from typing import Any, Dict, NamedTuple, Sequence

import numpy as np

from nec.core.devices import Placement
from nec.core.experience import Arrays, fingerprints
from nec.episodic.hooks import Addition, hooks
from nec.episodic.keys.encoder import Encoder
from nec.episodic.memory.answer import Answer, Neighbours, Similarity, answer
from nec.episodic.memory.dnd import MemorySettings, RowStep
from nec.episodic.memory.memories import Memories
from nec.episodic.replay import NECReplayBuffer
from nec.graph.descent import Feeds
from nec.graph.optimizer import GRADIENT_FLOOR, Optimizer, clipping_factor, gradients_of
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from nec.graph.variables import Weights

# Replayed steps, sorted by action: the encoder's "inputs", the "counts" of each action, their "returns" and "ids"
Batch = Dict[str, Any]


class Values(NamedTuple):
    """The tensors of an Estimate that an addition may change."""

    q: tf.Tensor
    weights: tf.Tensor
    added: tf.Tensor


class Estimate(NamedTuple):
    keys: np.ndarray  # [N, key size]
    q: np.ndarray  # [N, actions]
    rows: np.ndarray  # [N, actions, p]
    values: np.ndarray  # [N, actions, p]
    weights: np.ndarray  # [N, actions, p]
    added: np.ndarray  # [N, actions]: the part of q that a network has added to the neighbours'
    distances: np.ndarray  # [N, actions, p], squared
    states: list[int]  # the observations' fingerprints
    aside: Arrays


class Update(NamedTuple):
    """What a batch asks for, not yet applied."""

    loss: float
    gradient_norm: float
    gradients: Sequence[np.ndarray]  # the encoder's, clipped
    neighbours: Sequence[np.ndarray]  # per memory
    row_steps: Sequence[RowStep]


class Network:
    """Building needs none of the devices; `start` does."""

    def __init__(
        self,
        encoder: Encoder,
        settings: MemorySettings,
        similarity: Similarity,
        placement: Placement,
        rng: np.random.Generator,
    ) -> None:
        self.encoder, self.placement, self._similarity = encoder, placement, similarity
        self.graph = tf.Graph()
        with self.graph.as_default(), tf.device(placement.encoder):
            encoder.build(rng)
            self.memories = Memories(settings, placement.memories)
        self.learns = bool(encoder.trained or settings.learning_rate)

    def _is_present(self, neighbours: Neighbours) -> tf.Tensor:
        return neighbours.rows < self.memories.settings.capacity

    def _q(self, keys: tf.Tensor, neighbours: Neighbours, is_present: tf.Tensor) -> Answer:
        """For acting and for the loss. It takes all memories at once: on small tensors, each op is a cost."""
        with tf.name_scope("kernel/"):
            return answer(self._similarity, keys, neighbours, is_present)

    def _build_estimate(self, additions: Sequence[Addition]) -> None:
        keys = self.encoder.keys
        neighbours = self.memories.lookup_all(keys)
        with tf.name_scope("kernel/"):
            found = self._q(tf.expand_dims(keys, 1), neighbours, self._is_present(neighbours))
            self._neighbour_outputs = [neighbours.rows, found.weights, tf.squeeze(found.mean_distance, -1)]
            amended = plain = Values(found.value, found.weights, tf.zeros_like(found.value))
        self._amending = [each for each in additions if hooks([each], "amend_values")]
        for addition in self._amending:
            amended = Values(*addition.amend_values(amended))
        self._estimate_outputs = [
            [keys, q, neighbours.rows, neighbours.values, weights, added, found.distances]
            for q, weights, added in (amended, plain)
        ]

    def build(self, optimizer: Optimizer, clipping: float | None, additions: Sequence[Addition]) -> None:
        with self.graph.as_default(), tf.device(self.placement.encoder):
            self._build_estimate(additions)
            if self.learns:
                self._build_apply(optimizer, self._build_update(*self._loss(additions), clipping))
            self.optimizer_state = Weights(tf.global_variables("optimizer/"))

    def _loss(self, additions: Sequence[Addition]) -> tuple[tf.Tensor, list[Neighbours]]:
        with tf.name_scope("loss"):
            keys, self._feeds = self.encoder.keys, Feeds()
            neighbours, lookups = self.memories.lookup_taken(keys, self._feeds.rows("counts", dtype=tf.int32))
            is_present = self._is_present(neighbours)
            for addition in additions:
                neighbours = addition.amend_neighbours(neighbours, self._feeds)
                is_present = addition.amend_presence(is_present, neighbours.rows, self._feeds)
            error = self._q(keys, neighbours, is_present).value - self._feeds.rows("returns")
            for addition in additions:
                error = addition.amend_error(error, self._feeds)
            loss = tf.reduce_mean(tf.square(error))
            for addition in additions:
                loss = addition.amend_loss(loss, self._feeds)
        return loss, lookups

    def _build_update(self, loss: tf.Tensor, lookups: list[Neighbours], clipping: float | None) -> list[RowStep]:
        """The gradient moves the encoder, and the retrieved keys and values."""
        trained, learned = self.encoder.trained, lookups if self.memories.settings.learning_rate else []
        gradients = gradients_of(loss, [*trained, *(each for one in learned for each in (one.keys, one.values))])
        with tf.name_scope("clip"):
            norm = tf.global_norm(gradients)
            factor = clipping_factor(norm, clipping)
            of_encoder = [factor * gradient + GRADIENT_FLOOR for gradient in gradients[: len(trained)]]
            of_rows = [factor * gradient for gradient in gradients[len(trained) :]]
        steps = [memory.row_step(*parts) for memory, *parts in zip(self.memories, learned, of_rows[::2], of_rows[1::2])]
        rows = [lookup.rows for lookup in lookups]
        self._update_outputs = [loss, norm, *of_encoder, *rows, *(tensor for step in steps for tensor in step)]
        return steps

    def _build_apply(self, optimizer: Optimizer, templates: list[RowStep]) -> None:
        with tf.name_scope("optimizer"):
            gradients = [tf.placeholder(tf.float32, weight.shape) for weight in self.encoder.trained]
            self._apply_effects = [optimizer.apply(gradients, self.encoder.trained)]
            steps = [RowStep(*(tf.placeholder(each.dtype, each.shape) for each in step)) for step in templates]
        self._apply_inputs = [*gradients, *(tensor for step in steps for tensor in step)]
        self._moved_keys = []
        for memory, step in zip(self.memories, steps):
            keys, effect = memory.take_step(step)
            self._moved_keys.append(keys)
            self._apply_effects.append(effect)

    def start(self, threads: int) -> None:
        self.session = session = Session(self.graph, self.placement.devices, threads)
        encoder = self.encoder
        encoder.bind(session)
        self.optimizer_state.bind(session)
        for memory in self.memories:
            memory.bind(session)
        self._amended, self._plain = (session.function(encoder.inputs, each) for each in self._estimate_outputs)
        self._encode = session.function(encoder.inputs, [encoder.keys])
        self._neighbours = session.function([encoder.keys], self._neighbour_outputs)
        if self.learns:
            self._update = session.function([*encoder.inputs, *self._feeds.values()], self._update_outputs)
            self._apply = session.function(self._apply_inputs, self._moved_keys, self._apply_effects)

    def encode_stored(self, replay: NECReplayBuffer, ids: np.ndarray) -> np.ndarray:
        return self._encode(*self.encoder.prepare_stored(replay, ids))[0]

    def neighbours(self, keys: np.ndarray) -> Sequence[np.ndarray]:
        """In every memory, each key's neighbours' rows, their weights, and their mean squared distance."""
        return self._neighbours(keys)

    def estimate(self, observations: np.ndarray, aside: Arrays) -> Estimate:
        """Every action's value, in one call into the graph."""
        function = self._plain if all(each.is_resting for each in self._amending) else self._amended
        arrays = function(*self.encoder.prepare(observations, aside))
        return Estimate._make([*arrays, fingerprints(observations, aside), aside])

    def compute_update(self, batch: Batch) -> Update:
        """Changes nothing, so it may run on another thread while the agent acts."""
        inputs = batch["inputs"] if isinstance(batch["inputs"], list) else [batch["inputs"]]
        loss, norm, *arrays = self._update(*inputs, *(batch[name] for name in self._feeds))
        gradients, arrays = arrays[: len(self.encoder.trained)], arrays[len(self.encoder.trained) :]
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
        self.memories.touch(update.neighbours)
