"""What a network of recurrent SAC knows of the past."""

from __future__ import annotations

from nec.config import Constants
from nec.graph.dense import LayerNorm, Mlp, Style
from nec.graph.parameters import Parameters
from nec.graph.recurrent import Attention, Core, Lstm
from nec.graph.tensorflow import tf


class History:
    """Adds a summary of the observations so far, and of the actions that were really taken, to the features.

    A critic's present action comes in after this, so a fresh action only ever branches off for one step.
    """

    def __init__(self, parameters: Parameters, name: str, features: int, actions: int, constants: Constants) -> None:
        self._core: Core | None = None
        self.width, self.state_size = features, 0
        if constants.MODEL_TYPE == "feed_forward":
            return
        size, name = constants.RECURRENT_SIZE, f"{name}/history"
        self._embed = Mlp(parameters, name, features + actions, [size], Style(constants.ACTIVATION))
        if constants.MODEL_TYPE == "attention":
            self._core = Attention(parameters, name, size, constants.ATTENTION_WINDOW, constants.ATTENTION_HEADS)
        else:
            self._core = Lstm(parameters, name, size)
        self._norm = LayerNorm(parameters, f"{name}/norm", size) if constants.LAYER_NORM else None
        self._size, self._is_residual = size, constants.RESIDUAL
        self.width, self.state_size = features + size, self._core.state_size

    def __call__(
        self,
        features: tf.Tensor,
        previous_actions: tf.Tensor,
        state: tf.Tensor,
        burn_in: int = 0,
        first: tf.Tensor | None = None,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """On [time, batch, ...]. No gradient flows into the `burn_in`, unless those are a game's `first` steps."""
        if not self._core:
            return features, state
        joined = tf.concat([features, previous_actions], 2)
        steps, _, width = joined.shape.as_list()
        inputs = tf.reshape(self._embed(tf.reshape(joined, [-1, width])), [steps, -1, self._size])
        if burn_in and first is not None:
            # With and without the cut, since the fused LSTM passes no gradient back through its last cell state.
            whole, _ = self._core(inputs, state)
            warmed = tf.stop_gradient(self._core(inputs[:burn_in], state)[1])
            rest, state = self._core(inputs[burn_in:], warmed)
            outputs = first[:, None] * whole + (1 - first[:, None]) * tf.pad(rest, [[burn_in, 0], [0, 0], [0, 0]])
        else:
            outputs, state = self._core(inputs, state)
        outputs = self._norm(outputs) if self._norm else outputs
        return tf.concat([features, outputs + inputs if self._is_residual else outputs], 2), state
