"""N-step soft returns with one head per reward component, and the rescaling of values."""

from __future__ import annotations

from nec.graph.tensorflow import tf

RESCALING_EPSILON = 1e-3


def squash(x: tf.Tensor) -> tf.Tensor:
    """h(x) = sign(x) (sqrt(|x| + 1) - 1) + eps x, in a form that keeps its digits near 0."""
    return x / (tf.sqrt(tf.abs(x) + 1) + 1) + RESCALING_EPSILON * x


def unsquash(y: tf.Tensor) -> tf.Tensor:
    """With d = sqrt(|x| + 1) - 1, |y| = eps d^2 + (1 + 2 eps) d and |x| = d (d + 2)."""
    slope = 1 + 2 * RESCALING_EPSILON
    signed_d = 2 * y / (slope + tf.sqrt(slope**2 + 4 * RESCALING_EPSILON * tf.abs(y)))
    return signed_d * (tf.abs(signed_d) + 2)


def soft_returns(
    rewards: tf.Tensor,
    next_bonuses: tf.Tensor,
    next_values: tf.Tensor,
    terminal: tf.Tensor,
    is_real: tf.Tensor,
    gamma: float,
    steps: int,
) -> tf.Tensor:
    """[time, batch, K + 1] from K `rewards` and, at each step's next observation, alpha H and K + 1 values.

    A return looks `steps` ahead, or as far as its segment is real. The last head gathers the entropy bonuses.
    """
    discounts = gamma * (1 - terminal[..., None])
    immediate = tf.concat([rewards, discounts * next_bonuses[..., None]], 2)
    goes_on = _one_step_later(is_real[..., None])
    returns = immediate + discounts * next_values
    for _ in range(steps - 1):
        returns = immediate + discounts * (goes_on * _one_step_later(returns) + (1 - goes_on) * next_values)
    return returns


def _one_step_later(sequence: tf.Tensor) -> tf.Tensor:
    return tf.pad(sequence[1:], [[0, 1], [0, 0], [0, 0]])
