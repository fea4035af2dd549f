"""Adam and RMSProp, in two halves: finding a step changes nothing, so it can run beside acting."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from nec.graph.tensorflow import tf
from nec.graph.variables import variable

ADAM_DECAY = 0.999
RMSPROP_DECAY = 0.95
# Keeps the moments of unused weights from decaying to denormal numbers, which are very slow on Intel.
GRADIENT_FLOOR = 1e-15


def gradients_of(loss: tf.Tensor, tensors: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    gradients = tf.gradients(loss, list(tensors), colocate_gradients_with_ops=True)
    missing = [tensor.name for tensor, gradient in zip(tensors, gradients) if gradient is None]
    if missing:
        raise ValueError(f"the loss has no gradient for {missing}")
    return gradients


def clipping_factor(norm: tf.Tensor, limit: float | None) -> tf.Tensor:
    return tf.constant(1.0) if limit is None else limit / tf.maximum(norm, limit)


@dataclass(frozen=True)
class Optimizer:
    """w -= rate * mean(g) / (sqrt(mean(g^2)) + epsilon). Only Adam corrects the means for starting at 0."""

    name: str
    rate: float | tf.Tensor
    momentum: float
    epsilon: float

    def apply(self, gradients: Sequence[tf.Tensor], weights: Sequence[tf.Variable]) -> tf.Operation:
        """One step for `weights`. Makes the optimizer's variables under the current name scope."""
        decay = ADAM_DECAY if self.name == "adam" else RMSPROP_DECAY
        steps = tf.assign_add(variable("steps", tf.constant(0.0, tf.float64)), 1.0)
        bias = [beta ** tf.cast(steps, tf.float32) if self.name == "adam" else 0.0 for beta in (self.momentum, decay)]
        updates = [steps]
        for gradient, weight in zip(gradients, weights):
            mean = variable(f"{weight.op.name}/mean", tf.zeros(weight.shape))
            square = variable(f"{weight.op.name}/mean_square", tf.zeros(weight.shape))
            updates.append(
                tf.raw_ops.ApplyAdam(
                    var=weight,
                    m=mean,
                    v=square,
                    beta1_power=bias[0],
                    beta2_power=bias[1],
                    lr=self.rate,
                    beta1=self.momentum,
                    beta2=decay,
                    epsilon=self.epsilon,
                    grad=gradient,
                )
            )
        return tf.group(updates)


def rmsprop_step(gradient: tf.Tensor, rms: tf.Tensor, rate: float, epsilon: float) -> tuple[tf.Tensor, tf.Tensor]:
    """The change to some rows and their new root mean square gradient, which keeps `rms`'s type."""
    mean_square = RMSPROP_DECAY * tf.square(tf.cast(rms, tf.float32)) + (1 - RMSPROP_DECAY) * tf.square(gradient)
    root = tf.sqrt(mean_square)
    return -rate * gradient / (root + epsilon), tf.cast(tf.minimum(root, float(tf.float16.max)), rms.dtype)
