"""Distributions over the last axis. Each makes one draw, which carries a gradient to its parameters."""

from __future__ import annotations

import abc
import math

from nec.graph.noise import Noise
from nec.graph.tensorflow import tf

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_INSIDE = 1 - 1e-6


def straight_through(value: tf.Tensor, stand_in: tf.Tensor) -> tf.Tensor:
    """`value`, with the gradient of `stand_in`."""
    return tf.stop_gradient(value) + (stand_in - tf.stop_gradient(stand_in))


class Distribution(abc.ABC):
    @abc.abstractmethod
    def sample(self, noise: Noise) -> tf.Tensor: ...

    @abc.abstractmethod
    def log_prob(self, value: tf.Tensor) -> tf.Tensor: ...

    @abc.abstractmethod
    def entropy(self) -> tf.Tensor: ...


class Gaussian(Distribution):
    def __init__(self, mean: tf.Tensor, std: tf.Tensor) -> None:
        self.mean, self.std = mean, std

    def sample(self, noise: Noise) -> tf.Tensor:
        return self.mean + self.std * noise.normal(tf.shape(self.mean))

    def log_prob(self, value: tf.Tensor) -> tf.Tensor:
        return -tf.reduce_sum(0.5 * tf.square((value - self.mean) / self.std) + tf.log(self.std) + _LOG_ROOT_TWO_PI, -1)

    def entropy(self) -> tf.Tensor:
        return tf.reduce_sum(tf.log(self.std) + (0.5 + _LOG_ROOT_TWO_PI), -1)

    def kl(self, other: Gaussian) -> tf.Tensor:
        ratio = self.std / other.std
        return tf.reduce_sum(
            0.5 * (tf.square(ratio) + tf.square((self.mean - other.mean) / other.std) - 1) - tf.log(ratio), -1
        )


class TanhGaussian(Distribution):
    """Its entropy has no closed form, and is -log_prob of its draw: call `sample` first."""

    def __init__(self, mean: tf.Tensor, std: tf.Tensor) -> None:
        self._inner = Gaussian(mean, std)

    def sample(self, noise: Noise) -> tf.Tensor:
        self._deviation = noise.normal(tf.shape(self._inner.mean))
        self._unsquashed = self._inner.mean + self._inner.std * self._deviation
        return tf.tanh(self._unsquashed)

    def log_prob(self, value: tf.Tensor) -> tf.Tensor:
        unsquashed = tf.atanh(tf.clip_by_value(value, -_INSIDE, _INSIDE))
        return self._inner.log_prob(unsquashed) - tf.reduce_sum(_log_slope_of_tanh(unsquashed), -1)

    def entropy(self) -> tf.Tensor:
        # From the deviation itself: beside a large mean, a tiny std leaves no digits of it in the draw.
        surprise = 0.5 * tf.square(self._deviation) + tf.log(self._inner.std) + _LOG_ROOT_TWO_PI
        return tf.reduce_sum(surprise + _log_slope_of_tanh(self._unsquashed), -1)


def _log_slope_of_tanh(u: tf.Tensor) -> tf.Tensor:
    return 2 * (math.log(2) - u - tf.nn.softplus(-2 * u))


class TruncatedGaussian(Distribution):
    """On -1..1, within which its mean must lie."""

    def __init__(self, mean: tf.Tensor, std: tf.Tensor) -> None:
        self._inner = Gaussian(mean, std)
        self._low, self._high = (-1 - mean) / std, (1 - mean) / std
        self._below = _cdf(self._low)
        self._mass = _cdf(self._high) - self._below

    def sample(self, noise: Noise) -> tf.Tensor:
        quantile = _quantile(self._below + self._mass * noise.uniform(tf.shape(self._mass)))
        value = self._inner.mean + self._inner.std * noise.scaled(quantile)
        return straight_through(tf.clip_by_value(value, -_INSIDE, _INSIDE), value)

    def log_prob(self, value: tf.Tensor) -> tf.Tensor:
        return self._inner.log_prob(value) - tf.reduce_sum(tf.log(self._mass), -1)

    def entropy(self) -> tf.Tensor:
        edges = (self._low * _density(self._low) - self._high * _density(self._high)) / (2 * self._mass)
        return self._inner.entropy() + tf.reduce_sum(tf.log(self._mass) + edges, -1)


def _cdf(x: tf.Tensor) -> tf.Tensor:
    return 0.5 + 0.5 * tf.erf(x * math.sqrt(0.5))


def _density(x: tf.Tensor) -> tf.Tensor:
    return tf.exp(-0.5 * tf.square(x) - _LOG_ROOT_TWO_PI)


def _quantile(p: tf.Tensor) -> tf.Tensor:
    """TensorFlow 1.15 has no such op. One Newton step from Tukey's lambda approximation also gives the gradient."""
    fixed = tf.clip_by_value(tf.stop_gradient(p), 1e-4, 1 - 1e-4)
    guess = 4.91 * (fixed**0.14 - (1 - fixed) ** 0.14)
    return guess - (_cdf(guess) - p) / _density(guess)


class Categorical(Distribution):
    """Its values are one-hot."""

    def __init__(self, logits: tf.Tensor) -> None:
        self._logits = logits
        self.probs = tf.nn.softmax(logits)

    def _log_probs(self) -> tf.Tensor:
        return tf.nn.log_softmax(self._logits)

    def sample(self, noise: Noise) -> tf.Tensor:
        choice = tf.argmax(self._logits + noise.gumbel(tf.shape(self._logits)), -1)
        return straight_through(tf.one_hot(choice, self._logits.shape.as_list()[-1]), self.probs)

    def log_prob(self, value: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(value * self._log_probs(), -1)

    def entropy(self) -> tf.Tensor:
        return -self.log_prob(self.probs)

    def kl(self, other: Categorical) -> tf.Tensor:
        return self.log_prob(self.probs) - other.log_prob(self.probs)


class Bernoulli(Distribution):
    """Each value is -1 or 1."""

    def __init__(self, logits: tf.Tensor) -> None:
        self._logits = logits
        self._mean = tf.tanh(logits / 2)

    def sample(self, noise: Noise) -> tf.Tensor:
        shape = tf.shape(self._logits)
        is_on = self._logits + noise.gumbel(shape) > noise.gumbel(shape)
        return straight_through(2 * tf.cast(is_on, tf.float32) - 1, self._mean)

    def log_prob(self, value: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum((value + 1) / 2 * self._logits - tf.nn.softplus(self._logits), -1)

    def entropy(self) -> tf.Tensor:
        return -self.log_prob(self._mean)
