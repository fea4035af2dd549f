"""PPO's policy and value."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from nec.config import Constants
from nec.core.experience import Spec
from nec.graph.dense import Dense, Mlp, Style, legal_only
from nec.graph.distributions import Categorical, Distribution, Gaussian
from nec.graph.images import Features
from nec.graph.parameters import Parameters
from nec.graph.recurrent import Gru
from nec.graph.tensorflow import tf

POLICY_SCALE = 0.01  # the first policy is nearly uniform


class Prediction(NamedTuple):
    policy: Distribution
    value: tf.Tensor
    memory: tf.Tensor


class _Trunk:
    def __init__(self, parameters: Parameters, name: str, spec: Spec, constants: Constants) -> None:
        self._features = Features(parameters, name, spec, constants.CONVS, constants.RESIDUAL)
        self._mlp = Mlp(parameters, name, self._features.width, constants.FCS, Style.of(constants))
        self.memory_size = constants.RECURRENT_SIZE if constants.RECURRENT_POLICY else 0
        self._gru = Gru(parameters, f"{name}/gru", self._mlp.width, self.memory_size) if self.memory_size else None
        self.width = self._mlp.width + self.memory_size

    def __call__(self, inputs: tf.Tensor, memory: tf.Tensor, first: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        hidden = self._mlp(self._features(inputs))
        if not self._gru:
            return hidden, memory
        if first is None:
            memory = self._gru(hidden, memory)
            return tf.concat([hidden, memory], 1), memory
        kept, memories = tf.unstack(1 - first[..., None], axis=1), []
        for step, keeps in zip(tf.unstack(tf.reshape(hidden, [-1, len(kept), self._mlp.width]), axis=1), kept):
            memory = self._gru(step, keeps * memory)
            memories.append(memory)
        return tf.concat([hidden, tf.reshape(tf.stack(memories, 1), [-1, self.memory_size])], 1), memory


class ActorCritic:
    def __init__(self, parameters: Parameters, spec: Spec, constants: Constants) -> None:
        names = ["trunk"] if constants.SHARE_TRUNK else ["actor", "critic"]
        self._trunks = [_Trunk(parameters, name, spec, constants) for name in names]
        self.memory_size = sum(trunk.memory_size for trunk in self._trunks)
        self._policy = Dense(parameters, "actor/output", self._trunks[0].width, spec.actions, POLICY_SCALE)
        self._value = Dense(parameters, "critic/output", self._trunks[0].width, 1, 1.0)
        self._log_std = parameters.add("actor/log_std", np.zeros(spec.actions)) if spec.continuous else None

    def __call__(
        self, inputs: tf.Tensor, state: tf.Tensor, first: tf.Tensor | None = None, legal: tf.Tensor | None = None
    ) -> Prediction:
        """One step of each row or, with `first` as [sequences, steps], one sequence's steps after another's."""
        count = len(self._trunks)
        memories = tf.split(state[:, -self.memory_size :], count, 1) if self.memory_size else [state] * count
        features, memories = zip(*(trunk(inputs, memory, first) for trunk, memory in zip(self._trunks, memories)))
        output = self._policy(features[0])
        policy = (
            Categorical(legal_only(output, legal)) if self._log_std is None else Gaussian(output, tf.exp(self._log_std))
        )
        return Prediction(policy, tf.squeeze(self._value(features[-1]), 1), tf.concat(list(memories), 1))
