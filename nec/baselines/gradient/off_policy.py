"""What the agents that learn values from a replay share: the unit of rewards, and targets that follow."""

from __future__ import annotations

from nec.baselines.gradient.agent import Batch, GradientAgent
from nec.baselines.gradient.rewards import CLIPPINGS
from nec.config import Constants
from nec.core.experience import Arrays, Spec, Transition
from nec.core.rewards import TypicalReward
from nec.core.state import State


class OffPolicyAgent(GradientAgent):
    def __init__(
        self, spec: Spec, constants: Constants, seed: int = 0, gpu: int | None = None, learns: bool = True
    ) -> None:
        super().__init__(spec, constants, seed, gpu, learns)
        self._clipped, self._typical_reward = CLIPPINGS[constants.CLIP_REWARDS], TypicalReward()

    def observe(self, transition: Transition, step: int) -> None:
        super().observe(transition, step)
        self._typical_reward.add(self._clipped(transition.reward).tolist())

    def _reward_scale(self) -> float:
        """First outputs, clipping and a temperature suit rewards of about 1."""
        return self._typical_reward.scale_into(self.constants.REWARD_RANGE)

    def get_weights(self) -> State:
        return {**super().get_weights(), "typical_reward": self._typical_reward.get_state()}  # the values' unit

    def set_weights(self, weights: State) -> None:
        super().set_weights(weights)
        self._typical_reward.set_state(weights.get("typical_reward", [0.0, 0]))

    def _after_step(self, batch: Batch, outputs: Arrays) -> None:
        if self.version % self.constants.TARGET_UPDATE_INTERVAL == 0:
            self._targets.follow(1 - self.constants.POLYAK)
