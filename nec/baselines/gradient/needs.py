"""What any agent made of networks asks of its constants and the machine."""

from __future__ import annotations

import abc
from typing import TYPE_CHECKING

from nec.config.needs import Needs
from nec.config.sizes import convolved, dense
from nec.core.errors import UserError
from nec.core.state import State

if TYPE_CHECKING:
    from nec.core.agent import Agent

WEIGHT_COPIES = 10  # itself, a target, two moments, and gradients on their way through clipping
ACTIVATION_COPIES = 4
ROW_BYTES = 21  # of a replay, beside frame and action: links, reward and ending


class GradientNeeds(Needs, abc.ABC):
    has_copies = True

    def build(self, seed: int, gpu: int | None, learns: bool) -> Agent:
        return self._agent_type()(self.spec, self.constants, seed, gpu, learns)

    @abc.abstractmethod
    def _network_size(self) -> tuple[int, int]:
        """All weights, and the activations of one update."""

    def check(self) -> None:
        self._network_size()

    def check_training(self, envs: int, is_new: bool) -> None:
        if self.constants.GRAD_WORKERS > self.constants.BATCH_SIZE:
            raise UserError(f"{self.constants.GRAD_WORKERS} gradient workers cannot share a batch. Raise BATCH_SIZE.")

    def _convolved(self) -> tuple[int, int, int]:
        return convolved(self.spec, self.constants.CONVS)

    def _dense(self, inputs: int, outputs: int = 1) -> tuple[int, int]:
        return dense(inputs, *self.constants.FCS, outputs)

    def _require_choice(self, name: str, *options: str) -> None:
        if self.constants[name] not in options:
            listed = " or ".join(map(repr, options))
            raise UserError(f"{name} is {self.constants[name]!r}, but for {self.constants.agent} it must be {listed}.")

    def _row_bytes(self) -> int:
        return self.spec.frame_bytes + 4 * self.spec.actions + ROW_BYTES

    def _stored_steps(self, loaded: State | None) -> float:
        """Rows of the replay by FINAL_STEP, were it endless."""
        return self.constants.FINAL_STEP + (loaded or {}).get("replay", {}).get("count", 0)

    def _storage(self, loaded: State | None) -> dict[str, float]:
        rows = min(self._stored_steps(loaded), self.constants.REPLAY_BUFFER_SIZE)
        return {"REPLAY_BUFFER_SIZE": rows * self._row_bytes()}

    def footprint(self, loaded: State | None = None) -> dict[str, float]:
        weights, activations = self._network_size()
        return {
            **self._storage(loaded),
            "the networks' size": 4 * WEIGHT_COPIES * weights,
            "BATCH_SIZE": 4 * ACTIVATION_COPIES * activations,
        }

    def reservations(self) -> dict[str, float]:
        return {"REPLAY_BUFFER_SIZE": self.constants.REPLAY_BUFFER_SIZE * self._row_bytes()}

    def learning_steps(self, envs: int) -> tuple[int, int]:
        return self.constants.LEARNING_START_STEP + envs, self.constants.UPDATE_INTERVAL

    def _require_replay_room(self, envs: int) -> None:
        needed = 2 * envs * (self.spec.window + 1)
        if needed > self.constants.REPLAY_BUFFER_SIZE:
            raise UserError(f"REPLAY_BUFFER_SIZE cannot hold a step of every environment. Raise it to {needed:,}.")
