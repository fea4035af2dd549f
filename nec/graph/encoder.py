"""Observations to keys: a network, a fixed projection, or their sum."""

from __future__ import annotations

import math

import numpy as np

from nec.config import Constants
from nec.experience import Spec
from nec.graph.layers import convolution, dense, flatten
from nec.graph.tensorflow import tf
from nec.graph.variables import variable

RELU_GAIN = math.sqrt(2)


def observation_input(spec: Spec) -> tf.Tensor:
    """Takes images as they are stored, and vectors after standardizing."""
    return tf.placeholder(tf.uint8 if spec.is_image else tf.float32, [None, *spec.observation_shape])


class Encoder:
    def __init__(self, spec: Spec, constants: Constants, rng: np.random.Generator) -> None:
        self.input = observation_input(spec)
        inputs = _channels_last(self.input) if spec.is_image else flatten(self.input)
        parts = []
        if constants.KEY_PROJECTION:
            parts.append(_projection(flatten(inputs), constants, rng))
        if constants.KEY_NETWORK:
            # Beside a projection the network starts silent, so the keys start as good as the projection.
            parts.append(_network(inputs, constants, 0.0 if parts else 1.0, rng))
        self.keys = sum(parts[1:], parts[0])


def _channels_last(images: tf.Tensor) -> tf.Tensor:
    _, window, height, width, channels = images.shape.as_list()
    stacked = tf.reshape(tf.transpose(images, [0, 2, 3, 1, 4]), [-1, height, width, window * channels])
    return tf.cast(stacked, tf.float32) * (1 / 255)


def _network(hidden: tf.Tensor, constants: Constants, output_gain: float, rng: np.random.Generator) -> tf.Tensor:
    for number, (filters, size, stride) in enumerate(constants.CONVS):
        hidden = tf.nn.relu(convolution(f"conv{number}", hidden, filters, size, stride, RELU_GAIN, rng))
    hidden = flatten(hidden)
    for number, width in enumerate(constants.FCS):
        hidden = tf.nn.relu(dense(f"dense{number}", hidden, width, RELU_GAIN, rng))
    return dense("key", hidden, constants.DND_KEY_SIZE, output_gain, rng)


def _projection(inputs: tf.Tensor, constants: Constants, rng: np.random.Generator) -> tf.Tensor:
    features, key_size = int(inputs.shape[1]), constants.DND_KEY_SIZE
    matrix = rng.normal(size=(features, key_size)) / math.sqrt(key_size)
    if constants.KEY_PROJECTION == "orthogonal":
        left, _, right = np.linalg.svd(matrix, full_matrices=False)
        matrix = left @ right
    return tf.matmul(inputs, variable("projection", tf.constant(matrix, tf.float32)))
