"""The recurrent state-space model. Tensors are [rows, ...]."""

from __future__ import annotations

from typing import NamedTuple

from nec.config import Constants
from nec.graph.dense import Head, Mlp, Style
from nec.graph.distributions import Categorical, Gaussian
from nec.graph.noise import Noise
from nec.graph.parameters import Parameters
from nec.graph.recurrent import Gru
from nec.graph.tensorflow import tf

LEAST_STD = 0.1


class Latent(NamedTuple):
    stoch: tf.Tensor
    deter: tf.Tensor

    def features(self) -> tf.Tensor:
        return tf.concat(list(self), 1)


class Rssm:
    """A belief is the raw parameters of a distribution over `stoch`."""

    def __init__(self, parameters: Parameters, embedding: int, actions: int, constants: Constants) -> None:
        self._variables, self._classes = constants.DYN_STOCH, constants.DYN_DISCRETE
        self._is_std_bounded = constants.DYN_BOUNDED_STD
        self.stoch_size, self.deter_size = self._variables * (self._classes or 1), constants.DYN_DETER
        self.size = self.stoch_size + self.deter_size
        hidden, style, belief = (
            [constants.DYN_HIDDEN],
            Style(constants.ACTIVATION),
            self._variables * (self._classes or 2),
        )
        self._input = Mlp(parameters, "model/input", self.stoch_size + actions, hidden, style)
        self._gru = Gru(parameters, "model/gru", hidden[0], self.deter_size, constants.LAYER_NORM)
        self.prior = Head(parameters, "model/prior", self.deter_size, hidden, belief, style)
        self._posterior = Head(parameters, "model/posterior", self.deter_size + embedding, hidden, belief, style)

    def split(self, features: tf.Tensor) -> Latent:
        return Latent(*tf.split(features, [self.stoch_size, self.deter_size], 1))

    def _advance(self, latent: Latent, action: tf.Tensor) -> tf.Tensor:
        return self._gru(self._input(tf.concat([latent.stoch, action], 1)), latent.deter)

    def filter(self, latent: Latent, action: tf.Tensor, embedding: tf.Tensor, noise: Noise) -> tuple[Latent, tf.Tensor]:
        """The state after `action` has led to an observation, and the posterior belief."""
        deter = self._advance(latent, action)
        belief = self._posterior(tf.concat([deter, embedding], 1))
        return Latent(self._sample(belief, noise), deter), belief

    def imagine(self, latent: Latent, action: tf.Tensor, noise: Noise) -> tuple[Latent, tf.Tensor]:
        """The same without an observation, and the prior belief."""
        deter = self._advance(latent, action)
        belief = self.prior(deter)
        return Latent(self._sample(belief, noise), deter), belief

    def _distribution(self, belief: tf.Tensor) -> Gaussian | Categorical:
        if self._classes:
            return Categorical(tf.reshape(belief, [-1, self._classes]))
        mean, raw = tf.split(belief, 2, 1)
        return Gaussian(mean, (2 * tf.sigmoid(raw / 2) if self._is_std_bounded else tf.nn.softplus(raw)) + LEAST_STD)

    def _sample(self, belief: tf.Tensor, noise: Noise) -> tf.Tensor:
        sample = self._distribution(belief).sample(noise)
        return tf.reshape(sample, [-1, self.stoch_size]) if self._classes else sample

    def _summed(self, per_variable: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.reshape(per_variable, [-1, self._variables]), 1) if self._classes else per_variable

    def entropy(self, belief: tf.Tensor) -> tf.Tensor:
        return self._summed(self._distribution(belief).entropy())

    def kl(self, belief: tf.Tensor, other: tf.Tensor) -> tf.Tensor:
        return self._summed(self._distribution(belief).kl(self._distribution(other)))  # type: ignore[arg-type]
