"""Networks that remember. A state is [batch, state_size], and all zeros at the start of a game."""

from __future__ import annotations

import abc
import math

import numpy as np

from nec.graph.dense import Dense, LayerNorm
from nec.graph.parameters import Parameters
from nec.graph.tensorflow import tf


def _recurrent_kernel(parameters: Parameters, inputs: int, width: int, gates: int) -> np.ndarray:
    of_state = np.hstack([parameters.orthogonal(width, width) for _ in range(gates)])
    return np.vstack([parameters.kernel((inputs, gates * width), is_hidden=False), of_state])


class Gru:
    """One step: h' = g tanh(sigmoid(r) c) + (1 - g) h, with g = sigmoid(u - 1) and (r, c, u) linear in [x, h]."""

    def __init__(self, parameters: Parameters, name: str, inputs: int, width: int, layer_norm: bool = False) -> None:
        self._dtype = parameters.dtype
        self._kernel = tf.cast(
            parameters.add(f"{name}/kernel", _recurrent_kernel(parameters, inputs, width, 3)), self._dtype
        )
        self._norm = LayerNorm(parameters, f"{name}/norm", 3 * width) if layer_norm else None
        self._bias = None if layer_norm else parameters.add(f"{name}/bias", np.zeros(3 * width))

    def __call__(self, inputs: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
        joined = tf.concat([tf.cast(inputs, self._dtype), tf.cast(state, self._dtype)], 1)
        linear = tf.cast(tf.matmul(joined, self._kernel), tf.float32)
        reset, candidate, update = tf.split(
            self._norm(linear) if self._norm else tf.nn.bias_add(linear, self._bias), 3, 1
        )
        return state + tf.sigmoid(update - 1) * (tf.tanh(tf.sigmoid(reset) * candidate) - state)


class Core(abc.ABC):
    """Over a sequence from one game."""

    state_size: int

    @abc.abstractmethod
    def __call__(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """From [time, batch, width] to as many outputs, and the state after the last."""


class Lstm(Core):
    def __init__(self, parameters: Parameters, name: str, width: int) -> None:
        self.state_size, self._width = 2 * width, width
        self._kernel = parameters.add(f"{name}/kernel", _recurrent_kernel(parameters, width, width, 4))
        self._bias = parameters.add(f"{name}/bias", np.zeros(4 * width))

    def __call__(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        cell, output = tf.split(state, 2, 1)
        no_peephole = tf.zeros([self._width])
        _, cells, *_, outputs = tf.raw_ops.BlockLSTM(
            seq_len_max=tf.constant(inputs.shape.as_list()[0], tf.int64),
            x=inputs,
            cs_prev=cell,
            h_prev=output,
            w=self._kernel,
            b=self._bias,
            **dict.fromkeys(["wci", "wcf", "wco"], no_peephole),
            cell_clip=-1,
        )
        return outputs, tf.concat([cells[-1], outputs[-1]], 1)


class Attention(Core):
    """Causal, over the last `window` steps. Its state is the earlier inputs, each with a 1 that says it is there."""

    def __init__(self, parameters: Parameters, name: str, width: int, window: int, heads: int) -> None:
        self._width, self._window, self._heads = width, window, heads
        self.state_size = (window - 1) * (width + 1)
        self._project = Dense(parameters, f"{name}/project", width, 3 * width, output_scale=1.0)
        self._by_age = parameters.add(f"{name}/by_age", np.zeros((heads, window)))

    def __call__(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        steps, width, earlier = inputs.shape.as_list()[0], self._width, self._window - 1
        marked = tf.pad(tf.transpose(inputs, [1, 0, 2]), [[0, 0], [0, 0], [0, 1]], constant_values=1)
        seen = tf.concat([tf.reshape(state, [-1, earlier, width + 1]), marked], 1)
        features, is_there = tf.split(seen, [width, 1], 2)
        projected = self._project(tf.reshape(features, [-1, width]))
        by_head = tf.reshape(projected, [-1, earlier + steps, 3, self._heads, width // self._heads])
        queries, keys, values = tf.unstack(tf.transpose(by_head, [2, 0, 3, 1, 4]))
        ages = earlier + np.arange(steps)[:, None] - np.arange(earlier + steps)
        in_window = ((ages >= 0) & (ages < self._window)).astype(np.float32)
        scores = tf.matmul(queries[:, :, earlier:], keys, transpose_b=True) / math.sqrt(width // self._heads)
        scores += tf.gather(self._by_age, ages.clip(0, earlier), axis=1)
        is_visible = in_window * tf.stop_gradient(tf.reshape(is_there, [-1, 1, 1, earlier + steps]))
        mixed = tf.matmul(tf.nn.softmax(scores - 1e9 * (1 - is_visible)), values)
        outputs = tf.reshape(tf.transpose(mixed, [2, 0, 1, 3]), [steps, -1, width])
        return outputs, tf.reshape(seen[:, steps:], [-1, self.state_size])
