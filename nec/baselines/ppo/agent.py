"""PPO (Schulman et al. 2017) behind the Agent interface."""

from __future__ import annotations

from typing import Any

import numpy as np

from nec.baselines.gradient.agent import GradientAgent
from nec.baselines.gradient.rewards import CLIPPINGS
from nec.baselines.ppo.needs import PpoNeeds
from nec.baselines.ppo.network import ActorCritic
from nec.baselines.ppo.rollout import RewardScale, Rollout, advantages
from nec.config import Constants
from nec.core.experience import LEGAL, Arrays, Spec, Transition
from nec.core.state import State
from nec.graph.descent import Feeds, Objective, Problem
from nec.graph.noise import Noise
from nec.graph.tensorflow import tf

ADVANTAGE_EPSILON = 1e-5
VALUE_ROWS = 256  # per call into the graph, for the RAM of images


class Ppo(GradientAgent):
    """Acting keeps the inputs as they were standardized then, so an update starts from a ratio of exactly 1."""

    needs = PpoNeeds

    def __init__(
        self, spec: Spec, constants: Constants, seed: int = 0, gpu: int | None = None, learns: bool = True
    ) -> None:
        self._length = constants.SEQUENCE_LENGTH if constants.RECURRENT_POLICY else 1
        super().__init__(spec, constants, seed, gpu, learns)
        self.rollout, self._reward_scale = Rollout(), RewardScale(constants.GAMMA)
        self._estimate = self.session.function(*self._estimation)

    def _build_networks(self) -> None:
        self._network = ActorCritic(self.parameters, self.spec, self.constants)
        self.memory_size = self._network.memory_size

    def _policy(self, inputs: tf.Tensor, state: tf.Tensor, noise: Noise) -> dict[str, tf.Tensor]:
        policy, value, memory = self._network(inputs, state, legal=self._legal)
        self._estimation = [inputs, state], [value, memory]
        action = policy.sample(noise)  # `act` clips a copy for the environment
        return {
            "action": action,
            "log_prob": policy.log_prob(action),
            **({"memory": memory} if self.memory_size else {}),
        }

    def _problem(self, feeds: Feeds, noise: Noise) -> Problem:
        spec, constants, length = self.spec, self.constants, self._length
        inputs = tf.reshape(self._observations(feeds, "observation", length), [-1, *spec.observation_shape])
        action = tf.reshape(feeds.rows("action", length, spec.actions), [-1, spec.actions])
        old_log_prob, old_value, target, advantage, weight = (
            tf.reshape(feeds.rows(name, length), [-1])
            for name in ("log_prob", "value", "return", "advantage", "weight")
        )
        legal = tf.reshape(feeds.rows(LEGAL, length, spec.actions), [-1, spec.actions]) if spec.masked else None
        policy, value, _ = self._network(
            inputs, feeds.rows("state", self.state_size), feeds.rows("first", length), legal
        )
        clip = feeds.scalar("CLIP_PARAM")

        def mean(per_step: tf.Tensor) -> tf.Tensor:
            assert len(per_step.shape) <= 1
            return tf.reduce_mean(weight * per_step)

        log_ratio = policy.log_prob(action) - old_log_prob
        ratio = tf.exp(log_ratio)
        policy_loss = -mean(tf.minimum(ratio * advantage, tf.clip_by_value(ratio, 1 - clip, 1 + clip) * advantage))
        error = tf.square(value - target)
        if constants.USE_CLIPPED_VALUE_LOSS:
            error = tf.maximum(error, tf.square(old_value + tf.clip_by_value(value - old_value, -clip, clip) - target))
        value_loss, entropy = 0.5 * mean(error), mean(policy.entropy())
        loss = policy_loss + constants.VALUE_LOSS_COEF * value_loss - feeds.scalar("ENTROPY_COEF") * entropy
        return Problem(
            [Objective("total", loss, self.parameters.under(""), constants.GRAD_CLIPPING)],
            {
                "policy_loss": policy_loss,
                "value_loss": value_loss,
                "entropy": entropy,
                "kl": mean(ratio - 1 - log_ratio),
                "clip_fraction": mean(tf.cast(tf.abs(ratio - 1) > clip, tf.float32)),
            },
        )

    def _rates(self) -> list[float]:
        return [self.constants.LR]

    def observe(self, transition: Transition, step: int) -> None:
        super().observe(transition, step)
        self.rollout.add(transition)

    def update(self, step: int) -> None:
        self._step, constants = step, self.constants
        if self.rollout.size < constants.ROLLOUT_STEPS and not self.rollout.is_cut_off:
            return
        sequences = self.sequences(self.rollout.take())
        count = len(sequences["observation"])
        for _ in range(constants.PPO_EPOCH):
            for rows in np.array_split(
                self._rng.permutation(count), max(count * self._length // constants.BATCH_SIZE, 1)
            ):
                self.learn({name: column.take(rows, axis=0) for name, column in sequences.items()})

    def sequences(self, rows: Arrays) -> Arrays:
        """A rollout as [sequences, steps, ...], with what the loss needs. Padding has no weight."""
        constants = self.constants
        rewards = CLIPPINGS[constants.CLIP_REWARDS](rows["reward"])
        if constants.NORMALIZE_REWARDS:
            rewards = self._reward_scale(rewards, rows["env"], rows["first"])
        values, memories = self._values(rows["inputs"], rows["state"])
        next_values, is_end = np.roll(values, -1), rows["is_end"]
        final_states = np.pad(memories[is_end], ((0, 0), (self.state_size - self.memory_size, 0)))
        next_values[is_end], _ = self._values(self.standardized(rows["next_observation"][is_end]), final_states)
        advantage = advantages(
            rewards, values, next_values, rows["terminal"], is_end, constants.GAMMA, constants.GAE_LAMBDA
        )
        floats = {
            "action": self.spec.as_vectors(rows["action"]),
            "first": rows["first"],
            **({LEGAL: rows[LEGAL]} if self.spec.masked else {}),
            "log_prob": rows["log_prob"],
            "value": values,
            "return": advantage + values,
            "advantage": (advantage - advantage.mean()) / (advantage.std() + ADVANTAGE_EPSILON),
        }
        index, is_real = _cut(rows["env"], self._length)
        return {
            "observation": rows["inputs"][index],
            "state": rows["state"][index[:, 0]],
            "weight": (is_real / is_real.mean()).astype(np.float32),
            **{name: column[index].astype(np.float32) for name, column in floats.items()},
        }

    def _values(self, inputs: np.ndarray, states: np.ndarray) -> list[np.ndarray]:
        spans = [slice(start, start + VALUE_ROWS) for start in range(0, len(inputs), VALUE_ROWS)]
        return [np.concatenate(parts) for parts in zip(*(self._estimate(inputs[span], states[span]) for span in spans))]

    def get_weights(self) -> State:
        return {**super().get_weights(), "returns": self._reward_scale.moments.get_state()}  # the value's unit

    def set_weights(self, weights: State) -> None:
        super().set_weights(weights)
        self._reward_scale.moments.set_state(weights["returns"])

    def _parts(self) -> dict[str, Any]:
        return {"rollout": self.rollout, "reward_scale": self._reward_scale}


def _cut(envs: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of sequences that each stay within one environment, and which of them are not padding."""
    starts, ends = np.searchsorted(envs, envs), np.searchsorted(envs, envs, side="right")
    heads = np.flatnonzero((np.arange(len(envs)) - starts) % length == 0)
    index, last = heads[:, None] + np.arange(length), ends[heads, None] - 1
    return np.minimum(index, last), index <= last
