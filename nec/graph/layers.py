"""Dense and convolutional layers. Their first weights come from NumPy, so they match on both stacks."""

from __future__ import annotations

import math
from typing import Callable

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
        strides = [1, stride, stride, 1]

        def convolve(images: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
            return tf.nn.conv2d(images, weights, strides, "VALID")

        @tf.custom_gradient
        def convolve_on_cpu(images: tf.Tensor, weights: tf.Tensor) -> tuple[tf.Tensor, Callable]:
            def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
                of_images = tf.nn.conv2d_backprop_input(tf.shape(images), weights, upstream, strides, "VALID")
                return of_images, _kernel_gradient(images, upstream, weights.shape.as_list(), stride)

            return convolve(images, weights), gradients

        outputs = (convolve if "GPU" in kernel.device.upper() else convolve_on_cpu)(inputs, kernel.value())
        return tf.nn.bias_add(outputs, bias)


def _kernel_gradient(images: tf.Tensor, upstream: tf.Tensor, shape: list[int], stride: int) -> tf.Tensor:
    """upstream^T times the images' patches. TensorFlow's CPU op multiplies the other way round, at half the speed."""
    size, _, channels, filters = shape
    side = int(images.shape[1])
    unit = math.gcd(math.gcd(size, stride), side)  # pixels that are always copied together
    corners = np.arange(0, side - size + 1, stride)
    pixels = np.add.outer(
        np.add.outer(side * corners, corners), np.add.outer(side * np.arange(size), np.arange(0, size, unit))
    )
    units = tf.reshape(images, [-1, side * side // unit, unit * channels])
    patches = tf.reshape(
        tf.gather(units, (pixels.ravel() // unit).astype(np.int32), axis=1), [-1, size * size * channels]
    )
    return tf.reshape(tf.transpose(tf.matmul(tf.reshape(upstream, [-1, filters]), patches, transpose_a=True)), shape)


def flatten(inputs: tf.Tensor) -> tf.Tensor:
    return tf.reshape(inputs, [-1, int(np.prod(inputs.shape.as_list()[1:]))])
