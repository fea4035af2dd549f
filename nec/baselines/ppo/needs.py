"""What PPO asks of its constants and the machine."""

from __future__ import annotations

from typing import Any

from nec.baselines.gradient.needs import GradientNeeds
from nec.baselines.ppo import constants as own
from nec.config import Kind
from nec.core.state import State

ROLLOUT_COPIES = 6  # two observations a step: as stored, joined and sorted


class PpoNeeds(GradientNeeds):
    agent, declares, honours_masks = "nec.baselines.ppo.agent:Ppo", own.DECLARED, True

    @classmethod
    def presets(cls, kind: Kind) -> dict[str, dict[str, Any]]:
        return {"paper": cls.published(own.PAPER_FOR_IMAGES if kind.images else own.PAPER)}

    def check(self) -> None:
        super().check()
        self._require_order("BATCH_SIZE", "ROLLOUT_STEPS")

    def _network_size(self) -> tuple[int, int]:
        constants = self.constants
        conv_weights, conv_activations, width = self._convolved()
        weights, activations = self._dense(width, self.spec.actions)
        if constants.RECURRENT_POLICY:
            weights += 3 * constants.RECURRENT_SIZE * (constants.RECURRENT_SIZE + [width, *constants.FCS][-1])
        trunks = 1 if constants.SHARE_TRUNK else 2
        return trunks * (conv_weights + weights), trunks * constants.BATCH_SIZE * (conv_activations + activations)

    def _storage(self, loaded: State | None) -> dict[str, float]:
        steps = min(self.constants.ROLLOUT_STEPS, self.constants.FINAL_STEP)
        return {"ROLLOUT_STEPS": steps * (ROLLOUT_COPIES * self.spec.window * self.spec.frame_bytes + 2000)}

    def reservations(self) -> dict[str, float]:
        return {}

    def learning_steps(self, envs: int) -> tuple[int, int]:
        return max(self.constants.ROLLOUT_STEPS - 2 * envs, 0), envs
