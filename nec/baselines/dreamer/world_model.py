"""The world model and its loss. A sequence's rows are laid out one time step after another."""

from __future__ import annotations

from typing import Callable, NamedTuple

from nec.baselines.dreamer.rssm import Latent, Rssm
from nec.config import Constants
from nec.core.experience import Spec
from nec.graph.dense import Head, Mlp, Style
from nec.graph.descent import Feeds
from nec.graph.images import Features, ImageDecoder, halving_convs
from nec.graph.noise import Noise
from nec.graph.parameters import Parameters
from nec.graph.tensorflow import tf


class Replayed(NamedTuple):
    """[time * batch, ...]. A row is an observation with the action, reward and ending that led to it."""

    observation: tf.Tensor
    action: tf.Tensor
    reward: tf.Tensor
    terminal: tf.Tensor
    weight: tf.Tensor  # 0 for padding, and 1 on average

    def mean(self, per_row: tf.Tensor) -> tf.Tensor:
        assert len(per_row.shape) == 1
        return tf.reduce_mean(self.weight * per_row)


class Observed(NamedTuple):
    embedding: tf.Tensor
    latent: Latent
    features: tf.Tensor
    prior: tf.Tensor
    posterior: tf.Tensor


def centred(observations: tf.Tensor) -> tf.Tensor:
    return tf.cast(observations, tf.float32) / 255 - 0.5 if observations.dtype == tf.uint8 else observations


def balanced_kl(
    kl: Callable[[tf.Tensor, tf.Tensor], tf.Tensor],
    posterior: tf.Tensor,
    prior: tf.Tensor,
    free: tf.Tensor,
    balance: tf.Tensor | None,
) -> tf.Tensor:
    """`kl` is already summed over latents and averaged over rows. `balance` is the share that moves the prior."""
    if balance is None:
        return tf.maximum(free, kl(posterior, prior))
    of_prior = tf.maximum(free, kl(tf.stop_gradient(posterior), prior))
    of_posterior = tf.maximum(free, kl(posterior, tf.stop_gradient(prior)))
    return balance * of_prior + (1 - balance) * of_posterior


class WorldModel:
    def __init__(self, parameters: Parameters, spec: Spec, constants: Constants) -> None:
        self._constants = constants
        widths, style = constants.FCS, Style(constants.ACTIVATION)
        convs = halving_convs(spec.frame_shape[0], constants.CNN_DEPTH) if spec.is_image else []
        self._features = Features(parameters, "model/encoder", spec, convs, activation=constants.ACTIVATION)
        self._encoder = Mlp(parameters, "model/encoder", self._features.width, [] if convs else widths, style)
        self.embedding_size = self._encoder.width
        self.rssm = Rssm(parameters, self.embedding_size, spec.actions, constants)
        size = self.rssm.size
        self.decode: Callable[[tf.Tensor], tf.Tensor]
        if spec.is_image:
            self.decode = ImageDecoder(
                parameters,
                "model/decoder",
                size,
                self.embedding_size,
                spec.frame_shape,
                constants.CNN_DEPTH,
                style.activation,
            )
        else:
            self.decode = Head(parameters, "model/decoder", size, widths, spec.frame_shape[0], style)
        self._reward = Head(parameters, "model/reward", size, widths, 1, style)
        self._discount = Head(parameters, "model/discount", size, widths, 1, style) if constants.PRED_DISCOUNT else None

    def encode(self, observations: tf.Tensor) -> tf.Tensor:
        return tf.cast(self._encoder(self._features(centred(observations))), tf.float32)

    def reward(self, features: tf.Tensor) -> tf.Tensor:
        return tf.squeeze(self._reward(features), 1)

    def discount(self, features: tf.Tensor) -> tf.Tensor:
        """GAMMA times the chance that the game goes on from here."""
        if self._discount is None:
            return tf.fill(tf.shape(features)[:1], self._constants.GAMMA)
        return self._constants.GAMMA * tf.sigmoid(tf.squeeze(self._discount(features), 1))

    def observe(self, batch: Replayed, noise: Noise) -> Observed:
        """Each sequence starts from a state of zeros."""
        length, embedding = self._constants.SEQUENCE_LENGTH, self.encode(batch.observation)
        actions, steps = tf.split(batch.action, length), []
        latent = self.rssm.split(tf.zeros([tf.shape(actions[0])[0], self.rssm.size]))
        for action, seen in zip(actions, tf.split(embedding, length)):
            latent, belief = self.rssm.filter(latent, action, seen, noise)
            steps.append((*latent, belief))
        stoch, deter, posterior = (tf.concat(list(each), 0) for each in zip(*steps))
        latent = Latent(stoch, deter)
        return Observed(embedding, latent, latent.features(), self.rssm.prior(deter), posterior)

    def loss(self, batch: Replayed, seen: Observed, feeds: Feeds) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        constants, rssm = self._constants, self.rssm

        def features(head: str) -> tf.Tensor:
            return seen.features if head in constants.GRAD_HEADS else tf.stop_gradient(seen.features)

        def kl(posterior: tf.Tensor, prior: tf.Tensor) -> tf.Tensor:
            return batch.mean(rssm.kl(prior, posterior) if constants.KL_FORWARD else rssm.kl(posterior, prior))

        error = tf.square(self.decode(features("observation")) - centred(batch.observation[:, -1]))
        losses = {
            "observation": 0.5 * batch.mean(tf.reduce_sum(error, list(range(1, len(error.shape))))),
            "reward": 0.5 * batch.mean(tf.square(self.reward(features("reward")) - batch.reward)),
        }
        if self._discount is not None:
            logits = tf.squeeze(self._discount(features("discount")), 1)
            losses["discount"] = batch.mean(tf.nn.softplus(logits) - (1 - batch.terminal) * logits)
        names = ["KL_SCALE", "KL_FREE", *([] if constants.KL_BALANCE is None else ["KL_BALANCE"])]
        scalars = {name.lower(): feeds.scalar(name) for name in names}
        kl_loss = balanced_kl(kl, seen.posterior, seen.prior, scalars["kl_free"], scalars.get("kl_balance"))
        total = scalars["kl_scale"] * kl_loss + sum(
            constants[f"{head.upper()}_SCALE"] * losses[head] for head in losses
        )
        return total, {
            **{f"{head}_loss": loss for head, loss in losses.items()},
            **{name: tf.identity(scalar) for name, scalar in scalars.items()},
            "kl": kl(seen.posterior, seen.prior),
            "prior_entropy": batch.mean(rssm.entropy(seen.prior)),
            "posterior_entropy": batch.mean(rssm.entropy(seen.posterior)),
        }
