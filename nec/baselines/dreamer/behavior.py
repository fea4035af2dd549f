"""An actor and a critic that learn in imagination."""

from __future__ import annotations

import math
from typing import Callable, Mapping, NamedTuple

from nec.baselines.dreamer.world_model import WorldModel
from nec.baselines.gradient.agent import TARGET
from nec.config import Constants
from nec.core.experience import Spec
from nec.graph.dense import Head, Style
from nec.graph.descent import Objective, Problem
from nec.graph.distributions import Categorical, Distribution, TanhGaussian, TruncatedGaussian
from nec.graph.noise import Noise
from nec.graph.parameters import Parameters
from nec.graph.tensorflow import tf

MEAN_LIMIT = 5.0  # before the tanh
LEAST_STD = {"tanh_normal": 1e-4, "truncated_normal": 0.1}
POLICY_SCALE = 0.1
SCHEDULES = ("ACTOR_ENTROPY", "ACTOR_STATE_ENTROPY", "IMAG_GRADIENT_MIX")


class Imagined(NamedTuple):
    """[horizon * starts, ...]: from `before`, `action` leads to `after`."""

    before: tf.Tensor
    action: tf.Tensor
    after: tf.Tensor


def lambda_returns(rewards: tf.Tensor, discounts: tf.Tensor, next_values: tf.Tensor, trace: float) -> tf.Tensor:
    """R_t = r_{t+1} + d_{t+1} ((1 - lambda) v_{t+1} + lambda R_{t+1}), from R_H = v_H. All are [horizon, starts]."""
    immediate, decays = tf.unstack(rewards + discounts * (1 - trace) * next_values), tf.unstack(discounts * trace)
    returns = [next_values[-1]]
    for part, decay in zip(reversed(immediate), reversed(decays)):
        returns.append(part + decay * returns[-1])
    return tf.stack(returns[:0:-1])


def step_weights(discounts: tf.Tensor, start_weights: tf.Tensor) -> tf.Tensor:
    """w_t = w_{t-1} d_t"""
    return tf.stop_gradient(start_weights * tf.cumprod(discounts, 0, exclusive=True))


class Behavior:
    def __init__(
        self, parameters: Parameters, prefix: str, model: WorldModel, spec: Spec, constants: Constants
    ) -> None:
        self._parameters, self._prefix, self._model, self._constants = parameters, prefix, model, constants
        self._kind = constants.ACTOR_DISTRIBUTION if spec.continuous else "categorical"
        automatic = "dynamics" if spec.continuous else "reinforce"
        self._gradient = automatic if constants.IMAG_GRADIENT == "auto" else constants.IMAG_GRADIENT

        def head(name: str, outputs: int, scale: float) -> Head:
            return Head(parameters, name, model.rssm.size, constants.FCS, outputs, Style(constants.ACTIVATION), scale)

        self._actor = head(f"{prefix}actor", spec.actions * (2 if spec.continuous else 1), POLICY_SCALE)
        self._critic = self._slow_critic = head(f"{prefix}critic", 1, 0.0)
        if constants.SLOW_TARGET_UPDATE:
            self._slow_critic = head(f"{TARGET}{prefix}critic", 1, 0.0)

    def _distribution(self, output: tf.Tensor) -> Distribution:
        if self._kind == "categorical":
            return Categorical(output)
        (mean, raw), least = tf.split(output, 2, 1), LEAST_STD[self._kind]
        if self._kind == "truncated_normal":
            return TruncatedGaussian(tf.tanh(mean), 2 * tf.sigmoid(raw / 2) + least)
        std = tf.nn.softplus(raw + math.log(math.expm1(self._constants.ACTOR_INIT_STD))) + least
        return TanhGaussian(MEAN_LIMIT * tf.tanh(mean / MEAN_LIMIT), std)

    def act(self, features: tf.Tensor, noise: Noise) -> tf.Tensor:
        return self._distribution(self._actor(features)).sample(noise)

    def _imagine(self, starts: tf.Tensor, noise: Noise) -> tuple[Imagined, tf.Tensor, tf.Tensor]:
        """With the actor's outputs and the prior beliefs."""
        rssm, steps = self._model.rssm, []
        features, latent = starts, rssm.split(starts)
        is_cut = self._gradient == "reinforce"
        for _ in range(self._constants.IMAG_HORIZON):
            output = self._actor(tf.stop_gradient(features) if self._constants.BEHAVIOR_STOP_GRAD else features)
            action = self._distribution(output).sample(noise)
            latent, belief = rssm.imagine(latent, tf.stop_gradient(action) if is_cut else action, noise)
            before, features = features, latent.features()
            steps.append((before, action, features, output, belief))
        before, action, after, outputs, beliefs = (tf.concat(list(each), 0) for each in zip(*steps))
        return Imagined(before, action, after), outputs, beliefs

    def problem(
        self,
        starts: tf.Tensor,
        start_weights: tf.Tensor,
        reward_of: Callable[[Imagined], tf.Tensor],
        scalars: Mapping[str, tf.Tensor],
        noise: Noise,
    ) -> Problem:
        constants, prefix = self._constants, self._prefix

        def by_step(rows: tf.Tensor) -> tf.Tensor:
            return tf.reshape(rows, [constants.IMAG_HORIZON, -1])

        imagined, outputs, beliefs = self._imagine(tf.stop_gradient(starts), noise)
        policy = self._distribution(outputs)
        policy.sample(noise)  # for an entropy that has no closed form
        entropy = by_step(policy.entropy())
        bonus = scalars["ACTOR_ENTROPY"] * entropy
        if constants.ACTOR_STATE_ENTROPY:
            bonus += scalars["ACTOR_STATE_ENTROPY"] * by_step(self._model.rssm.entropy(beliefs))
        rewards, discounts = by_step(reward_of(imagined)), by_step(self._model.discount(imagined.after))
        next_values = by_step(self._slow_critic(imagined.after))
        paid = rewards + bonus if constants.FUTURE_ENTROPY else rewards
        returns = lambda_returns(paid, discounts, next_values, constants.DISCOUNT_LAMBDA)
        weights = step_weights(discounts, start_weights)
        values = by_step(self._critic(tf.stop_gradient(imagined.before)))

        reinforced = by_step(policy.log_prob(tf.stop_gradient(imagined.action))) * tf.stop_gradient(returns - values)
        mix = scalars["IMAG_GRADIENT_MIX"]
        gains = {"dynamics": returns, "reinforce": reinforced, "both": mix * returns + (1 - mix) * reinforced}
        is_in_returns = constants.FUTURE_ENTROPY and self._gradient == "dynamics"
        actor_loss = -tf.reduce_mean(weights * (gains[self._gradient] + (0 if is_in_returns else bonus)))
        critic_loss = tf.reduce_mean(weights * 0.5 * tf.square(values - tf.stop_gradient(returns)))

        reward_mean, reward_variance = tf.nn.moments(rewards, [0, 1])
        return Problem(
            [
                Objective(name, loss, self._parameters.under(f"{name}/"), constants.GRAD_CLIPPING)
                for name, loss in ((f"{prefix}actor", actor_loss), (f"{prefix}critic", critic_loss))
            ],
            {
                f"{prefix}actor_entropy": tf.reduce_mean(entropy),
                f"{prefix}imagined_reward_mean": reward_mean,
                f"{prefix}imagined_reward_std": tf.sqrt(reward_variance),
                f"{prefix}value": tf.reduce_mean(values),
            },
        )
