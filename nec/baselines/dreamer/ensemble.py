"""Plan2Explore (Sekar et al. 2020): the reward for going where predictors of the next state disagree."""

from __future__ import annotations

from nec.baselines.dreamer.behavior import Imagined
from nec.baselines.dreamer.world_model import Observed, Replayed, WorldModel
from nec.config import Constants
from nec.graph.dense import Head, Style
from nec.graph.descent import Objective
from nec.graph.parameters import Parameters
from nec.graph.tensorflow import tf

EPSILON = 1e-8  # the root and the logarithm are both singular where all members agree


class Ensemble:
    def __init__(self, parameters: Parameters, model: WorldModel, actions: int, constants: Constants) -> None:
        self._parameters, self._model, self._constants, rssm = parameters, model, constants, model.rssm
        sizes = {"stoch": rssm.stoch_size, "deter": rssm.deter_size, "feat": rssm.size, "embed": model.embedding_size}
        inputs, outputs = rssm.size + actions * constants.DISAG_ACTION_COND, sizes[constants.DISAG_TARGET]
        self._members = [
            Head(parameters, f"ensemble/member{number}", inputs, constants.FCS, outputs, Style(constants.ACTIVATION))
            for number in range(constants.DISAG_MODELS)
        ]

    def _predictions(self, features: tf.Tensor, action: tf.Tensor) -> list[tf.Tensor]:
        inputs = tf.concat([features, action], 1) if self._constants.DISAG_ACTION_COND else features
        return [member(inputs) for member in self._members]

    def objective(self, batch: Replayed, seen: Observed) -> Objective:
        constants = self._constants
        steps, offset = constants.SEQUENCE_LENGTH - constants.DISAG_OFFSET, constants.DISAG_OFFSET
        rows = tf.shape(batch.reward)[0] // constants.SEQUENCE_LENGTH

        def later(sequence: tf.Tensor, shift: int) -> tf.Tensor:
            return tf.stop_gradient(sequence[shift * rows : (shift + steps) * rows])

        targets = {**seen.latent._asdict(), "feat": seen.features, "embed": seen.embedding}
        target = later(targets[constants.DISAG_TARGET], offset)
        # The action that is taken from a state is stored with the row that it leads to.
        predictions = self._predictions(later(seen.features, 0), later(batch.action, 1))
        error = sum(0.5 * tf.reduce_sum(tf.square(prediction - target), 1) for prediction in predictions)
        loss = tf.reduce_mean(later(batch.weight, offset) * error)
        return Objective("ensemble", loss, self._parameters.under("ensemble/"), constants.GRAD_CLIPPING)

    def disagreement(self, features: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
        predictions = self._predictions(features, action)
        mean = tf.add_n(predictions) / len(predictions)
        variance = tf.add_n([tf.squared_difference(each, mean) for each in predictions]) / len(predictions)
        return tf.reduce_mean(tf.sqrt(variance + EPSILON), 1)

    def reward(self, imagined: Imagined) -> tf.Tensor:
        constants = self._constants
        spread = self.disagreement(imagined.before, imagined.action)
        if constants.DISAG_NORMALIZE:
            spread /= tf.stop_gradient(tf.reduce_mean(spread))
        bonus = constants.EXPL_INTR_SCALE * (tf.log(spread + EPSILON) if constants.DISAG_LOG else spread)
        return (
            bonus + constants.EXPL_EXTR_SCALE * self._model.reward(imagined.after)
            if constants.EXPL_EXTR_SCALE
            else bonus
        )
