"""DQN (Mnih et al. 2015), with double (van Hasselt et al. 2016), dueling (Wang et al. 2016) and N-step targets."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from nec.baselines.dqn.needs import DqnNeeds
from nec.baselines.gradient.agent import TARGET, Batch
from nec.baselines.gradient.off_policy import OffPolicyAgent
from nec.config import Constants
from nec.core.experience import LEGAL, Arrays, Spec, Transition
from nec.core.schedule import value_at
from nec.graph.dense import Head, Style, dueling, legal_only
from nec.graph.descent import Feeds, Objective, Problem
from nec.graph.images import Features
from nec.graph.noise import Noise
from nec.graph.parameters import Parameters
from nec.graph.tensorflow import tf
from nec.replay.sequences import SequenceReplay

MOST_SAMPLED_BYTES = 1 << 22  # the batches of a round are drawn together, up to this


class QNetwork:
    def __init__(self, parameters: Parameters, name: str, spec: Spec, constants: Constants) -> None:
        self._is_dueling, self._features = constants.DUELING, Features(parameters, name, spec, constants.CONVS)
        outputs = spec.actions + self._is_dueling
        self._head = Head(parameters, name, self._features.width, constants.FCS, outputs, Style.of(constants))

    def __call__(self, observations: tf.Tensor) -> tf.Tensor:
        outputs = self._head(self._features(observations))
        return dueling(outputs) if self._is_dueling else outputs


class Dqn(OffPolicyAgent):
    needs = DqnNeeds

    def __init__(
        self, spec: Spec, constants: Constants, seed: int = 0, gpu: int | None = None, learns: bool = True
    ) -> None:
        super().__init__(spec, constants, seed, gpu, learns)
        self.replay = SequenceReplay(constants.REPLAY_BUFFER_SIZE, spec)

    def _build_networks(self) -> None:
        self._q, self._target_q = (
            QNetwork(self.parameters, f"{prefix}q", self.spec, self.constants) for prefix in ("", TARGET)
        )

    def _policy(self, inputs: tf.Tensor, state: tf.Tensor, noise: Noise) -> dict[str, tf.Tensor]:
        q = self._q(inputs)
        return {"action": legal_only(q, self._legal), "q": q}

    def _chosen(self, outputs: Arrays, step: int, rng: np.random.Generator, training: bool) -> np.ndarray:
        if not training or (step < self.constants.LEARNING_START_STEP and not self._is_inherited):
            return super()._chosen(outputs, step, rng, training)
        return self._or_random(outputs["action"], self._epsilon(step), rng, outputs.get(LEGAL))

    def _epsilon(self, step: int) -> float:
        return value_at(self.constants.EPSILON_SCHEDULE, math.inf if self._is_inherited else step)

    def _problem(self, feeds: Feeds, noise: Noise) -> Problem:
        actions = self.spec.actions
        q = tf.reduce_sum(self._q(self._observations(feeds, "observation")) * feeds.rows("action", actions), 1)
        later = self._observations(feeds, "later_observation")
        later_q, legal = self._target_q(later), feeds.rows(LEGAL, actions) if self.spec.masked else None
        best = tf.argmax(legal_only(self._q(later) if self.constants.DOUBLE_Q else later_q, legal), 1)
        later_value = tf.reduce_sum(later_q * tf.one_hot(best, actions), 1)
        target = tf.stop_gradient(feeds.rows("reward") + feeds.rows("discount") * later_value)
        error = q - target
        limit = self.constants.HUBER_LIMIT or math.inf
        slope = tf.stop_gradient(tf.clip_by_value(error, -limit, limit))
        loss = tf.reduce_mean(slope * (error - slope / 2))
        objective = Objective("q", loss, self.parameters.under("q/"), self.constants.GRAD_CLIPPING)
        return Problem([objective], {"q": tf.reduce_mean(q), "target": target})

    def _rates(self) -> list[float]:
        return [self.constants.LR]

    def observe(self, transition: Transition, step: int) -> None:
        super().observe(transition, step)
        self.replay.add(transition._replace(reward=self._clipped(transition.reward)))

    def update(self, step: int) -> None:
        size, due = self.constants.BATCH_SIZE, self._updates_due(step)
        together = max(MOST_SAMPLED_BYTES // (size * self.spec.window * self.spec.frame_bytes), 1)
        for done in range(0, due, together):
            steps = self.sample(size * min(together, due - done))
            for start in range(0, len(steps.get("reward", ())), size):
                self.learn({name: column[start : start + size] for name, column in steps.items()})

    def sample(self, size: int) -> Batch:
        steps = self.replay.sample_jumps(size, self.constants.N_STEP, self.constants.GAMMA, self._rng)
        if steps:
            steps["reward"] *= self._reward_scale()
            steps.update({name: self.standardized(steps[name]) for name in ("observation", "later_observation")})
        return steps

    def take_metrics(self) -> dict[str, float]:
        return {**super().take_metrics(), "epsilon": self._epsilon(self._step)}

    def _parts(self) -> dict[str, Any]:
        return {"replay": self.replay}
