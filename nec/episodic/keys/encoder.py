"""Observations to keys: a network, a fixed projection, or their sum."""

from __future__ import annotations

import math

import numpy as np

from nec.config import Constants
from nec.core.experience import Spec
from nec.graph.layers import as_floats, convolution, convolution_of_frames, dense, flatten
from nec.graph.tensorflow import tf
from nec.graph.variables import variable

RELU_GAIN = math.sqrt(2)
MOTION_SHARE = 3 / 8  # of a smooth projection, for the change between frames
MOTION_FRAMES = 2


class Encoder:
    """Takes what the Preprocessor gives: floats, or images as stored when pixels are not standardized."""

    def __init__(self, spec: Spec, constants: Constants, rng: np.random.Generator) -> None:
        shape = list(spec.observation_shape)
        if spec.is_image:
            shape[1] = shape[2] = spec.frame_shape[0] // constants.IMAGE_SHRINK
        is_raw = spec.is_image and not constants.STANDARDIZE_PIXELS
        self.input = tf.placeholder(tf.uint8 if is_raw else tf.float32, [None, *shape])
        if not constants.KEY_PROJECTION:
            self.keys = _network(self.input, constants, 1.0, rng)
            return
        self.keys = _projection(as_floats(self.input), constants, rng)
        if constants.KEY_NETWORK:
            # The network starts silent, so the keys start as good as the projection.
            self.keys += _limited(_network(self.input, constants, 0.0, rng), self.keys, constants.KEY_NETWORK_LIMIT)


def _network(frames: tf.Tensor, constants: Constants, output_gain: float, rng: np.random.Generator) -> tf.Tensor:
    hidden = frames if constants.CONVS else as_floats(frames)
    for number, (filters, size, stride) in enumerate(constants.CONVS):
        layer = convolution if number else convolution_of_frames
        hidden = tf.nn.relu(layer(f"conv{number}", hidden, filters, size, stride, RELU_GAIN, rng))
    hidden = flatten(hidden)
    for number, width in enumerate(constants.FCS):
        hidden = tf.nn.relu(dense(f"dense{number}", hidden, width, RELU_GAIN, rng))
    return dense("key", hidden, constants.DND_KEY_SIZE, output_gain, rng)


def _limited(learned: tf.Tensor, fixed: tf.Tensor, limit: float | None) -> tf.Tensor:
    """Squash the learned part to below `limit` times the fixed part's length, so that it cannot drown it."""
    if limit is None:
        return learned
    square_radius = limit**2 * (1 + tf.reduce_sum(tf.square(fixed), 1, keepdims=True))
    return learned * tf.rsqrt(1 + tf.reduce_sum(tf.square(learned), 1, keepdims=True) / square_radius)


def _projection(frames: tf.Tensor, constants: Constants, rng: np.random.Generator) -> tf.Tensor:
    key_size = constants.DND_KEY_SIZE
    if constants.KEY_PROJECTION == "smooth":
        return _smooth_projection(frames, key_size)
    inputs = flatten(frames)
    matrix = rng.normal(size=(int(inputs.shape[1]), key_size)) / math.sqrt(key_size)
    if constants.KEY_PROJECTION == "orthogonal":
        left, _, right = np.linalg.svd(matrix, full_matrices=False)
        matrix = left @ right
    return _project("projection", inputs, matrix)


def _project(name: str, inputs: tf.Tensor, matrix: np.ndarray) -> tf.Tensor:
    return tf.matmul(flatten(inputs), variable(name, tf.constant(matrix, tf.float32)))


def _smooth_projection(frames: tf.Tensor, key_size: int) -> tf.Tensor:
    """The lowest frequencies of the newest frame and of its motion. Small moves change them little."""
    _, window, side, _, channels = frames.shape.as_list()
    motion_size = int(key_size * MOTION_SHARE) if window > 1 else 0
    parts = [_project("picture", frames[:, -1], cosine_basis(side, channels, key_size - motion_size))]
    if motion_size:
        motion = frames[:, -1] - frames[:, max(window - 1 - MOTION_FRAMES, 0)]
        parts.append(_project("motion", motion, cosine_basis(side, channels, motion_size)))
    return tf.concat(parts, 1)


def cosine_basis(side: int, channels: int, count: int) -> np.ndarray:
    """The `count` lowest orthonormal 2-D cosines of each channel in turn, as columns. Zeros if there are too few."""
    waves = np.cos(np.pi * np.outer(np.arange(side), np.arange(side) + 0.5) / side)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    lowest = sorted(np.ndindex(side, side, channels), key=lambda wave: wave[0] ** 2 + wave[1] ** 2)[:count]
    basis = np.zeros((side, side, channels, count))
    for column, (down, across, channel) in enumerate(lowest):
        basis[:, :, channel, column] = np.outer(waves[down], waves[across])
    return basis.reshape(-1, count)
