"""Dense networks on [rows, features]. Each makes its weights once, and may be called many times."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

import numpy as np

from nec.config import Constants
from nec.graph.noise import Noise
from nec.graph.parameters import Parameters
from nec.graph.tensorflow import tf

ACTIVATIONS = {"relu": tf.nn.relu, "elu": tf.nn.elu, "selu": tf.nn.selu, "tanh": tf.tanh}
NORM_EPSILON = 1e-5
ILLEGAL = -1e30  # a score below any other, which is still finite


class Dense:
    """`output_scale` marks a network's last layer, which gives float32, and scales its first weights."""

    def __init__(
        self, parameters: Parameters, name: str, inputs: int, width: int, output_scale: float | None = None
    ) -> None:
        self._dtype, self._is_hidden = parameters.dtype, output_scale is None
        kernel = parameters.kernel((inputs, width), self._is_hidden) * (1 if output_scale is None else output_scale)
        self._kernel = tf.cast(parameters.add(f"{name}/kernel", kernel), self._dtype)
        self._bias = tf.cast(parameters.add(f"{name}/bias", np.zeros(width)), self._dtype)

    def __call__(self, inputs: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        outputs = tf.nn.bias_add(tf.matmul(tf.cast(inputs, self._dtype), self._kernel), self._bias)
        return outputs if self._is_hidden else tf.cast(outputs, tf.float32)


class NoisyDense(Dense):
    """W = mu + sigma f(e_in) f(e_out)^T, with f(e) = sign(e) sqrt|e| and new noise for each row."""

    def __init__(self, parameters: Parameters, name: str, inputs: int, width: int) -> None:
        super().__init__(parameters, name, inputs, width)
        self._sigma = parameters.add(f"{name}/sigma", np.full((inputs, width), 0.5 / math.sqrt(inputs)))
        self._bias_sigma = parameters.add(f"{name}/bias_sigma", np.full(width, 0.5 / math.sqrt(inputs)))

    def __call__(self, inputs: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        mean = super().__call__(inputs)
        if noise is None:
            return mean
        into, out_of = (tf.sign(e) * tf.sqrt(tf.abs(e)) for e in map(noise.normal, map(tf.shape, (inputs, mean))))
        return mean + out_of * (tf.matmul(inputs * into, self._sigma) + self._bias_sigma)


class LayerNorm:
    def __init__(self, parameters: Parameters, name: str, width: int) -> None:
        self._scale = parameters.add(f"{name}/scale", np.ones(width))
        self._offset = parameters.add(f"{name}/offset", np.zeros(width))

    def __call__(self, inputs: tf.Tensor) -> tf.Tensor:
        standard = _standardized(tf.cast(inputs, tf.float32))
        return tf.cast(tf.nn.bias_add(standard * self._scale, self._offset), inputs.dtype)


def _standardized(rows: tf.Tensor) -> tf.Tensor:
    centred = rows - _mean(rows)
    factor = tf.rsqrt(_mean(tf.square(centred)) + NORM_EPSILON)
    standard = centred * factor
    # Not tf.custom_gradient, which registers a closure at each call and so keeps every graph for ever.
    with tf.get_default_graph().gradient_override_map({"IdentityN": "NecStandardized"}):
        return tf.identity_n([standard, rows, factor])[0]


@tf.RegisterGradient("NecStandardized")
def _standardized_gradient(op: tf.Operation, upstream: tf.Tensor, *_: tf.Tensor) -> list[tf.Tensor | None]:
    """Written out, which takes a fifth of the ops that TensorFlow would derive."""
    standard, _rows, factor = op.inputs
    return [None, factor * (upstream - _mean(upstream) - standard * _mean(upstream * standard)), None]


def _mean(rows: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(rows, -1, keepdims=True)


class Style(NamedTuple):
    activation: str
    layer_norm: bool = False
    residual: bool = False
    dropout: float = 0.0
    noisy: bool = False

    @classmethod
    def of(cls, constants: Constants) -> Style:
        """As far as the agent has these constants."""
        return cls(**{name: constants[name.upper()] for name in cls._fields if name.upper() in constants})


class Mlp:
    """Blocks of dense, layer norm, activation, dropout and, where widths match, the block's input added."""

    def __init__(self, parameters: Parameters, name: str, inputs: int, widths: Sequence[int], style: Style) -> None:
        self._style, self.width = style, [inputs, *widths][-1]
        layer = NoisyDense if style.noisy else Dense
        self._blocks = [
            (
                layer(parameters, f"{name}/dense{number}", before, width),
                LayerNorm(parameters, f"{name}/norm{number}", width) if style.layer_norm else None,
                style.residual and before == width,
            )
            for number, (before, width) in enumerate(zip([inputs, *widths], widths))
        ]

    def __call__(self, hidden: tf.Tensor, noise: Noise | None = None, drops: bool = False) -> tf.Tensor:
        """Without `noise` it is deterministic."""
        rate = self._style.dropout
        for dense, norm, is_residual in self._blocks:
            block = dense(hidden, noise)
            block = ACTIVATIONS[self._style.activation](norm(block) if norm else block)
            if noise and drops and rate:
                block *= tf.cast(noise.uniform(tf.shape(block)) > rate, block.dtype) / (1 - rate)
            hidden = block + tf.cast(hidden, block.dtype) if is_residual else block
        return hidden


def dueling(outputs: tf.Tensor) -> tf.Tensor:
    """Q = V + A - mean(A), from outputs that are V and then each action's A."""
    actions = int(outputs.shape[1]) - 1
    return outputs @ np.vstack([np.ones(actions), np.eye(actions) - 1 / actions]).astype(np.float32)


def legal_only(scores: tf.Tensor, legal: tf.Tensor | None) -> tf.Tensor:
    if legal is None:
        return scores
    masked = scores + ILLEGAL * (1 - legal)
    masked.set_shape(scores.shape)
    return masked


class Head:
    """An Mlp with a linear layer on top."""

    def __init__(
        self,
        parameters: Parameters,
        name: str,
        inputs: int,
        widths: Sequence[int],
        outputs: int,
        style: Style,
        output_scale: float = 1.0,
    ) -> None:
        self._mlp = Mlp(parameters, name, inputs, widths, style)
        self._output = Dense(parameters, f"{name}/output", self._mlp.width, outputs, output_scale)

    def __call__(self, inputs: tf.Tensor, noise: Noise | None = None, drops: bool = False) -> tf.Tensor:
        return self._output(self._mlp(inputs, noise, drops))
