"""Dense and convolutional layers. Their first weights come from NumPy, so they match on both stacks."""

from __future__ import annotations

import numpy as np

from nec.graph.tensorflow import tf
from nec.graph.variables import variable


def _parameters(shape: tuple[int, ...], gain: float, rng: np.random.Generator) -> tuple[tf.Variable, tf.Variable]:
    kernel = rng.normal(0, gain / np.sqrt(np.prod(shape[:-1])), shape)
    return (
        variable("kernel", tf.constant(kernel, tf.float32), trainable=True),
        variable("bias", tf.zeros(shape[-1:]), trainable=True),
    )


def dense(name: str, inputs: tf.Tensor, width: int, gain: float, rng: np.random.Generator) -> tf.Tensor:
    with tf.name_scope(name):
        kernel, bias = _parameters((int(inputs.shape[1]), width), gain, rng)
        return tf.nn.bias_add(tf.matmul(inputs, kernel), bias)


def convolution(
    name: str, inputs: tf.Tensor, filters: int, size: int, stride: int, gain: float, rng: np.random.Generator
) -> tf.Tensor:
    with tf.name_scope(name):
        kernel, bias = _parameters((size, size, int(inputs.shape[3]), filters), gain, rng)
        return tf.nn.bias_add(tf.nn.conv2d(inputs, kernel, [1, stride, stride, 1], "VALID"), bias)


def flatten(inputs: tf.Tensor) -> tf.Tensor:
    return tf.reshape(inputs, [-1, int(np.prod(inputs.shape.as_list()[1:]))])
