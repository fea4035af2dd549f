"""Recurrent SAC's losses and priorities. Tensors are [time, batch, ...]."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np

from nec.baselines.sac.networks import Actor, Temperature, TwinCritics
from nec.baselines.sac.returns import soft_returns, squash, unsquash
from nec.config import Constants
from nec.graph.noise import Noise
from nec.graph.tensorflow import tf

LEAST_PRIORITY = 1e-6


class Segments(NamedTuple):
    """Features cover L + 1 observations, and the rest L steps."""

    actor_features: tf.Tensor
    critic_features: Sequence[tf.Tensor]
    target_features: Sequence[tf.Tensor]
    action: tf.Tensor
    reward: tf.Tensor
    terminal: tf.Tensor
    is_real: tf.Tensor
    is_trained: tf.Tensor  # real, and not burn-in
    importance: tf.Tensor  # [batch]


class Losses(NamedTuple):
    critic: tf.Tensor
    actor: tf.Tensor
    temperature: tf.Tensor
    outputs: dict[str, tf.Tensor]


def _rows(sequence: tf.Tensor) -> tf.Tensor:
    return tf.reshape(sequence, [-1, sequence.shape.as_list()[-1]])


def segment_losses(
    batch: Segments,
    actor: Actor,
    critics: TwinCritics,
    targets: TwinCritics,
    temperature: Temperature,
    heads: Sequence[tuple[str, float]],
    constants: Constants,
    noise: Noise,
) -> Losses:
    length, alpha = constants.SEGMENT_LEN, temperature.alpha
    weights = np.array([weight for _, weight in heads], np.float32)
    h, h_inverse = (squash, unsquash) if constants.RESCALING else (tf.identity, tf.identity)
    trained_steps = tf.reduce_sum(batch.is_trained, 0)

    def by_step(rows: tf.Tensor) -> tf.Tensor:
        return tf.reshape(rows, [length, -1, *rows.shape.as_list()[1:]])

    def mean(per_step: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(batch.importance * tf.reduce_sum(batch.is_trained * per_step, 0) / (trained_steps + 1))

    def worse(tables: Sequence[tf.Tensor]) -> tf.Tensor:
        """Of the twins, in the reward's own unit. For a head whose weight is negative, more is worse."""
        signs = np.where(weights < 0, np.float32(-1), np.float32(1))
        return h_inverse(signs * tf.minimum(signs * tables[0], signs * tables[1]))

    choice = actor(_rows(batch.actor_features), noise, drops=True)
    fresh = tf.reshape(choice.expected, [length + 1, -1, choice.expected.shape.as_list()[-1]])
    entropy = tf.reshape(choice.entropy, [length + 1, -1])
    now, ahead = _rows(fresh[:-1]), _rows(fresh[1:])

    next_values = targets.at(worse(targets.tables([_rows(each[1:]) for each in batch.target_features], ahead)), ahead)
    returns = soft_returns(
        batch.reward,
        alpha * entropy[1:],
        by_step(next_values),
        batch.terminal,
        batch.is_real,
        constants.GAMMA,
        min(constants.N_STEP, length),
    )
    target = tf.stop_gradient(h(returns))
    features, action = [_rows(each[:-1]) for each in batch.critic_features], _rows(batch.action)
    values = [by_step(critics.at(table, action)) for table in critics.tables(features, action, noise)]
    errors = [0.5 * tf.reduce_sum(np.abs(weights) * tf.square(value - target), 2) for value in values]

    chosen_value = by_step(tf.reduce_sum(weights * critics.at(worse(critics.tables(features, now)), now), 1))
    deltas = batch.is_trained * tf.sqrt(2 * tf.maximum(*errors))
    mean_delta, eta = tf.reduce_sum(deltas, 0) / tf.maximum(trained_steps, 1), constants.PRIORITY_WEIGHT
    shares = batch.is_trained / tf.maximum(tf.reduce_sum(trained_steps), 1)
    mean_values = tf.unstack(tf.reduce_sum(shares[..., None] * h_inverse(values[0]), [0, 1]))
    return Losses(
        critic=mean(errors[0] + errors[1]),
        actor=-mean(chosen_value + alpha * entropy[:-1]),
        temperature=mean(temperature.loss(entropy[:-1], actor.target_entropy)),
        outputs={
            "priority": eta * tf.reduce_max(deltas, 0) + (1 - eta) * mean_delta + LEAST_PRIORITY,
            "target": tf.transpose(target, [1, 0, 2]),
            "entropy": tf.reduce_sum(shares * entropy[:-1]),
            "alpha": alpha,
            "batch_reward": tf.reduce_sum(shares * tf.reduce_sum(weights[:-1] * batch.reward, 2)),
            **{f"q/{name}": value for (name, _), value in zip(heads, mean_values)},
        },
    )
