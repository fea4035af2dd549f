"""Convolutions in the forms that are fastest on a CPU."""

from __future__ import annotations

import math
from typing import Callable

import numpy as np

from nec.graph.tensorflow import tf


def convolve_frames(frames: tf.Tensor, kernel: tf.Tensor, stride: int) -> tf.Tensor:
    _, window, side, _, channels = frames.shape.as_list()
    size, _, _, filters = kernel.shape.as_list()
    # A kernel of 8 at stride 4 is a kernel of 2 on blocks of 4. For raw pixels that form is much faster.
    block = math.gcd(math.gcd(size, stride), side) if frames.dtype == tf.uint8 else 1
    span = size // block
    by_pixel = tf.reshape(kernel, [span, block, span, block, window, channels * filters])
    by_block = tf.reshape(tf.transpose(by_pixel, [0, 2, 4, 1, 3, 5]), [span, span, -1, filters])
    return convolve(as_floats(_as_blocks(frames, block)), by_block, stride // block)


def as_floats(frames: tf.Tensor) -> tf.Tensor:
    return tf.cast(frames, tf.float32) * (1 / 255) if frames.dtype == tf.uint8 else frames


def _as_blocks(frames: tf.Tensor, block: int) -> tf.Tensor:
    """One image whose channels are every frame's `block` x `block` pixels. Bytes move four at a time if they can."""
    _, window, side, _, channels = frames.shape.as_list()
    count, run = side // block, block * channels
    is_packed = frames.dtype == tf.uint8 and run % 4 == 0
    if is_packed:
        frames, run = tf.bitcast(tf.reshape(frames, [-1, 4]), tf.float32), run // 4
    blocks = tf.transpose(tf.reshape(frames, [-1, window, count, block, count, run]), [0, 2, 4, 1, 3, 5])
    blocks = tf.bitcast(blocks, tf.uint8) if is_packed else blocks
    return tf.reshape(blocks, [-1, count, count, window * block * block * channels])


def convolve(images: tf.Tensor, kernel: tf.Tensor, stride: int) -> tf.Tensor:
    strides = [1, stride, stride, 1]

    @tf.custom_gradient
    def on_cpu(images: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            of_images = tf.nn.conv2d_backprop_input(tf.shape(images), kernel, upstream, strides, "VALID")
            return of_images, _kernel_gradient(images, upstream, kernel.shape.as_list(), stride)

        return tf.nn.conv2d(images, kernel, strides, "VALID"), gradients

    return tf.nn.conv2d(images, kernel, strides, "VALID") if "GPU" in kernel.device.upper() else on_cpu(images, kernel)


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
