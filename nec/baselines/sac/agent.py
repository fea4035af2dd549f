"""SAC (Haarnoja et al. 2018), and its discrete form (Christodoulou 2019), behind the Agent interface."""

from __future__ import annotations

from typing import Any

from nec.baselines.gradient.agent import TARGET
from nec.baselines.gradient.off_policy import OffPolicyAgent
from nec.baselines.sac.needs import SacNeeds
from nec.baselines.sac.networks import Actor, Temperature, TwinCritics, objectives
from nec.config import Constants
from nec.core.experience import Arrays, Spec, Transition
from nec.graph.descent import Feeds, Problem
from nec.graph.images import Features
from nec.graph.noise import Noise
from nec.graph.tensorflow import tf
from nec.replay.sequences import SequenceReplay


class SoftAgent(OffPolicyAgent):
    """What does not depend on how experience is replayed."""

    def _build_encoders(self) -> None:
        self._encoder, self._target_encoder = (
            Features(self.parameters, f"{prefix}encoder", self.spec, self.constants.CONVS, self.constants.RESIDUAL)
            for prefix in ("", TARGET)
        )

    def _build_heads(self, inputs: int, heads: int) -> None:
        parameters, spec, constants = self.parameters, self.spec, self.constants
        self._actor = Actor(parameters, inputs, spec, constants)
        self._critics, self._target_critics = (
            TwinCritics(parameters, prefix, inputs, heads, spec, constants) for prefix in ("", TARGET)
        )
        self._temperature = Temperature(parameters, constants.INITIAL_ALPHA)

    def _rates(self) -> list[float]:
        return [self.constants.LR, self.constants.LR_ACTOR, self.constants.LR_ALPHA]


class Sac(SoftAgent):
    needs = SacNeeds

    def __init__(
        self, spec: Spec, constants: Constants, seed: int = 0, gpu: int | None = None, learns: bool = True
    ) -> None:
        super().__init__(spec, constants, seed, gpu, learns)
        self.replay = SequenceReplay(constants.REPLAY_BUFFER_SIZE, spec)

    def _build_networks(self) -> None:
        self._build_encoders()
        self._build_heads(self._encoder.width, 1)

    def _policy(self, inputs: tf.Tensor, state: tf.Tensor, noise: Noise) -> dict[str, tf.Tensor]:
        return {"action": self._actor(self._encoder(inputs), noise).action}

    def _problem(self, feeds: Feeds, noise: Noise) -> Problem:
        critics, targets, alpha = self._critics, self._target_critics, self._temperature.alpha
        features = self._encoder(self._observations(feeds, "observation"))
        following, action = self._observations(feeds, "next_observation"), feeds.rows("action", self.spec.actions)
        reward, terminal = feeds.rows("reward"), feeds.rows("terminal")

        ahead = self._actor(self._encoder(following), noise)
        next_tables = targets.tables([self._target_encoder(following)] * 2, ahead.expected)
        next_value = tf.squeeze(targets.at(tf.minimum(*next_tables), ahead.expected), 1) + alpha * ahead.entropy
        target = tf.stop_gradient(reward + self.constants.GAMMA * (1 - terminal) * next_value)
        tables = critics.tables([features] * 2, action)
        values = [tf.squeeze(critics.at(table, action), 1) for table in tables]
        critic_loss = sum(0.5 * tf.reduce_mean(tf.square(value - target)) for value in values)

        choice = self._actor(features, noise)
        if self.spec.continuous:
            tables = critics.tables([features] * 2, choice.expected)
        chosen_value = tf.squeeze(critics.at(tf.minimum(*tables), choice.expected), 1)
        actor_loss = -tf.reduce_mean(chosen_value + alpha * choice.entropy)

        entropy = tf.reduce_mean(choice.entropy)
        temperature_loss = self._temperature.loss(entropy, self._actor.target_entropy)
        return Problem(
            objectives(self.parameters, self.constants.GRAD_CLIPPING, critic_loss, actor_loss, temperature_loss),
            {"entropy": entropy, "alpha": alpha, "q": tf.reduce_mean(values[0]), "target": target},
        )

    def observe(self, transition: Transition, step: int) -> None:
        super().observe(transition, step)
        self.replay.add(transition)

    def update(self, step: int) -> None:
        for _ in range(self._updates_due(step)):
            batch = self.sample()
            if batch:
                self.learn(batch)

    def sample(self) -> Arrays | None:
        pairs = self.replay.sample(self.constants.BATCH_SIZE, 2, self._rng)
        if pairs is None:
            return None
        inputs = self.standardized(pairs.observation)
        return {
            "observation": inputs[:, 0],
            "action": pairs.action[:, 1],
            "reward": self._reward_scale() * self._clipped(pairs.reward[:, 1]),
            "terminal": pairs.terminal[:, 1],
            "next_observation": inputs[:, 1],
        }

    def _parts(self) -> dict[str, Any]:
        return {"replay": self.replay}
