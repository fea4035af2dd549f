"""What DQN asks of its task, its constants and the machine."""

from __future__ import annotations

from typing import Any

from nec.baselines.dqn import constants as own
from nec.baselines.gradient.needs import GradientNeeds
from nec.config import Kind


class DqnNeeds(GradientNeeds):
    agent, declares, honours_masks = "nec.baselines.dqn.agent:Dqn", own.DECLARED, True

    @classmethod
    def presets(cls, kind: Kind) -> dict[str, dict[str, Any]]:
        return {"paper": cls.published(own.PAPER)}

    def check(self) -> None:
        super().check()
        self._require_discrete()

    def check_training(self, envs: int, is_new: bool) -> None:
        super().check_training(envs, is_new)
        self._require_replay_room(envs)

    def _network_size(self) -> tuple[int, int]:
        conv_weights, conv_activations, width = self._convolved()
        weights, activations = self._dense(width, self.spec.actions)
        return conv_weights + weights, 2 * self.constants.BATCH_SIZE * (conv_activations + activations)
