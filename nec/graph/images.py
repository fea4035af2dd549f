"""Networks from observations to features, and from features back to images."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from nec.core.experience import Spec
from nec.graph.dense import ACTIVATIONS, Dense
from nec.graph.layers import convolve, convolve_frames, flatten
from nec.graph.parameters import Parameters
from nec.graph.tensorflow import tf


def _weights(parameters: Parameters, name: str, kernel: np.ndarray, outputs: int) -> tuple[tf.Tensor, tf.Tensor]:
    return (
        tf.cast(parameters.add(f"{name}/kernel", kernel), parameters.dtype),
        tf.cast(parameters.add(f"{name}/bias", np.zeros(outputs)), parameters.dtype),
    )


class _ResidualBlock:
    """Two 3x3 convolutions. The second starts at 0, as in Fixup, which makes normalization needless."""

    def __init__(self, parameters: Parameters, name: str, filters: int) -> None:
        shape = (3, 3, filters, filters)
        self._layers = [
            _weights(parameters, f"{name}/conv{number}", kernel, filters)
            for number, kernel in enumerate([parameters.kernel(shape), np.zeros(shape)])
        ]

    def __call__(self, images: tf.Tensor) -> tf.Tensor:
        hidden = images
        for kernel, bias in self._layers:
            hidden = tf.nn.bias_add(tf.nn.conv2d(tf.nn.relu(hidden), kernel, [1, 1, 1, 1], "SAME"), bias)
        return images + hidden


class Features:
    """Observations as rows of `width` numbers: convolved if there are `convs`, and flattened."""

    def __init__(
        self,
        parameters: Parameters,
        name: str,
        spec: Spec,
        convs: Sequence[Sequence[int]],
        residual: bool = False,
        activation: str = "relu",
    ) -> None:
        self._activation, self._dtype = ACTIVATIONS[activation], parameters.dtype
        self._layers = []
        self.width = int(np.prod(spec.observation_shape))
        side, channels = spec.frame_shape[0], spec.window * spec.frame_shape[-1]
        for number, (filters, size, stride) in enumerate(convs):
            kernel = parameters.kernel((size, size, channels, filters))
            block = _ResidualBlock(parameters, f"{name}/block{number}", filters) if residual else None
            self._layers.append((*_weights(parameters, f"{name}/conv{number}", kernel, filters), stride, block))
            side, channels = (side - size) // stride + 1, filters
            self.width = side**2 * filters

    def __call__(self, hidden: tf.Tensor) -> tf.Tensor:
        if hidden.dtype != tf.uint8:
            hidden = tf.cast(hidden, self._dtype)
        elif not self._layers:
            hidden = tf.cast(hidden, self._dtype) / 255
        for number, (kernel, bias, stride, block) in enumerate(self._layers):
            hidden = tf.nn.bias_add((convolve if number else convolve_frames)(hidden, kernel, stride), bias)
            hidden = self._activation(block(hidden) if block else hidden)
        return flatten(hidden)


def halving_convs(side: int, depth: int) -> list[tuple[int, int, int]]:
    """Kernels of 4 at stride 2, with twice the filters each time, for as long as the image has room."""
    convs: list[tuple[int, int, int]] = []
    while side >= 6:
        convs.append((depth * 2 ** len(convs), 4, 2))
        side = (side - 4) // 2 + 1
    return convs


class ImageDecoder:
    """Linear to `width` numbers, then transposed convolutions of stride 2. At 64x64 the kernels are 5, 5, 6 and 6."""

    def __init__(
        self,
        parameters: Parameters,
        name: str,
        inputs: int,
        width: int,
        shape: Sequence[int],
        depth: int,
        activation: str,
    ) -> None:
        self._activation = ACTIVATIONS[activation]
        side, _, channels = shape
        self._layers: list[tuple[tf.Tensor, tf.Tensor, list[int]]] = []
        while side > 6:
            size, before = 6 - side % 2, depth * 2 ** len(self._layers)
            kernel = parameters.kernel((size, size, channels, before))
            weights = _weights(parameters, f"{name}/deconv{len(self._layers)}", kernel, channels)
            self._layers.insert(0, (*weights, [side, side, channels]))
            side, channels = (side - size) // 2 + 1, before
        self._smallest = [side, side, channels]
        self._linear = Dense(parameters, f"{name}/linear", inputs, width)
        self._spread = Dense(parameters, f"{name}/spread", width, side**2 * channels)  # the one that starts from 1x1

    def __call__(self, features: tf.Tensor) -> tf.Tensor:
        hidden, rows = tf.reshape(self._spread(self._linear(features)), [-1, *self._smallest]), tf.shape(features)[0]
        for kernel, bias, shape in self._layers:
            hidden = tf.nn.conv2d_transpose(self._activation(hidden), kernel, [rows, *shape], [1, 2, 2, 1], "VALID")
            hidden = tf.nn.bias_add(tf.reshape(hidden, [-1, *shape]), bias)
        return tf.cast(hidden, tf.float32)
