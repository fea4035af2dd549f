"""How much each neighbour counts. Each function maps [queries, p] squared distances to weights."""

from __future__ import annotations

from nec.graph.tensorflow import tf

TINY = 1e-12
ROUNDING = 1e-10  # relative squared distance below which two keys differ by rounding alone


def neighbour_weights(
    kernel: str, delta: float, queries: tf.Tensor, distances: tf.Tensor, present: tf.Tensor
) -> tf.Tensor:
    """Weights that sum to 1 over the neighbours that are `present`, and are all 0 when none is."""
    if kernel == "inverse":
        similarity = present / (distances + delta)
    elif kernel == "relative":
        similarity = present / (distances / (mean_distance(distances, present)[:, None] + TINY) + delta)
    else:
        similarity = _known_or_all(queries, distances, present)
    return similarity / tf.maximum(tf.reduce_sum(similarity, 1, keepdims=True), TINY)


def mean_distance(distances: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(distances * present, 1) / tf.maximum(tf.reduce_sum(present, 1), 1.0)


def _known_or_all(queries: tf.Tensor, distances: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
    """MFEC: a known state answers with its own value, any other with the plain mean."""
    same = present * tf.cast(distances <= ROUNDING * tf.reduce_sum(tf.square(queries), 1, keepdims=True), tf.float32)
    return same + present * (1 - tf.reduce_max(same, 1, keepdims=True))
