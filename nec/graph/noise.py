"""Randomness for a graph that has no state of its own."""

from __future__ import annotations

import itertools

from nec.graph.tensorflow import tf

SEED_LIMIT = 2**62
_MARGIN = 1e-6  # keeps logarithms of uniform numbers finite


class Noise:
    """Each draw is another function of one fed seed. With a `scale` of 0, every distribution gives its mode."""

    def __init__(self, seed: tf.Tensor, scale: tf.Tensor | None = None) -> None:
        self._seed, self._scale = seed, scale
        self._draws = itertools.count()

    def _next_seed(self) -> tf.Tensor:
        return tf.stack([self._seed, tf.constant(next(self._draws), tf.int64)])

    def scaled(self, deviations: tf.Tensor) -> tf.Tensor:
        return deviations if self._scale is None else self._scale * deviations

    def uniform(self, shape: tf.Tensor) -> tf.Tensor:
        return tf.random.stateless_uniform(shape, self._next_seed(), _MARGIN, 1 - _MARGIN)

    def normal(self, shape: tf.Tensor) -> tf.Tensor:
        return self.scaled(tf.random.stateless_normal(shape, self._next_seed()))

    def gumbel(self, shape: tf.Tensor) -> tf.Tensor:
        return self.scaled(-tf.log(-tf.log(self.uniform(shape))))
