"""From retrieved neighbours to a value: Q = sum(w_i v_i)."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

from nec.graph.tensorflow import tf

TINY = 1e-30
Similarity = Callable[[Any, Any], Any]  # of neighbours, from their squared distances and the mean of those


class Neighbours(NamedTuple):
    """The p entries nearest to each query. Missing ones have the row number `capacity`."""

    rows: tf.Tensor  # [..., p]
    keys: tf.Tensor  # [..., p, key size]
    values: tf.Tensor  # [..., p]


class Answer(NamedTuple):
    value: tf.Tensor  # [...]
    weights: tf.Tensor  # [..., p]; they sum to 1, or are all 0 when no neighbour is present
    mean_distance: tf.Tensor  # [..., 1], squared
    distances: tf.Tensor  # [..., p], squared


def square_distances(queries: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.squared_difference(tf.expand_dims(queries, -2), keys), -1)


def answer(kernel: Similarity, queries: tf.Tensor, neighbours: Neighbours, is_present: tf.Tensor) -> Answer:
    present, distances = tf.cast(is_present, tf.float32), square_distances(queries, neighbours.keys)
    mean_distance = _total(distances * present) / tf.maximum(_total(present), 1.0)
    similarity = present * kernel(distances, mean_distance)
    total = _total(similarity)
    weights = similarity / tf.where(total > TINY, total, tf.ones_like(total))
    return Answer(tf.reduce_sum(weights * neighbours.values, -1), weights, mean_distance, distances)


def _total(tensor: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tensor, -1, keepdims=True)
