"""What Dreamer asks of its constants and the machine."""

from __future__ import annotations

from typing import Any

import numpy as np

from nec.baselines.dreamer import constants as own
from nec.baselines.gradient.needs import GradientNeeds
from nec.config import Kind
from nec.core.errors import UserError
from nec.core.state import State

SMALLEST_IMAGE = 8


class DreamerNeeds(GradientNeeds):
    agent, declares = "nec.baselines.dreamer.agent:Dreamer", own.DECLARED
    paper = own.PAPER

    @classmethod
    def presets(cls, kind: Kind) -> dict[str, dict[str, Any]]:
        return {"paper": cls.published(cls.paper, {} if kind.continuous else own.PAPER_FOR_DISCRETE)}

    def check(self) -> None:
        constants = self.constants
        self._require_choice("ACTOR_DISTRIBUTION", "tanh_normal", "truncated_normal")
        if self.spec.is_image and constants.IMAGE_SIZE < SMALLEST_IMAGE:
            raise UserError(
                f"IMAGE_SIZE is {constants.IMAGE_SIZE}, too small to convolve. Raise it to {SMALLEST_IMAGE}."
            )
        if constants.DYN_DISCRETE == 1:
            raise UserError(
                "DYN_DISCRETE is 1, and a latent of one class holds nothing. Raise it, or use 0 for Gaussians."
            )
        if not set(constants.GRAD_HEADS) - ({"discount"} if not constants.PRED_DISCOUNT else set()):
            raise UserError("GRAD_HEADS names no head that the model has, so nothing would shape the latents. Add one.")
        if constants.EXPL_BEHAVIOR == "plan2explore" and constants.DISAG_OFFSET >= constants.SEQUENCE_LENGTH:
            raise UserError("DISAG_OFFSET reaches past a sequence. Lower it below SEQUENCE_LENGTH.")

    def check_training(self, envs: int, is_new: bool) -> None:
        super().check_training(envs, is_new)
        self._require_replay_room(envs)

    def check_saved(self, run: State, agent: State) -> None:
        saved = run["constants"]
        for name in ("DISAG_TARGET", "DISAG_ACTION_COND") if saved["EXPL_BEHAVIOR"] == "plan2explore" else ():
            if saved[name] != self.constants[name]:
                raise UserError(f"the saved ensemble was trained with {name} = {saved[name]!r}. Leave it as it was.")

    def _network_size(self) -> tuple[int, int]:
        constants, frame = self.constants, int(np.prod(self.spec.frame_shape))
        stoch = constants.DYN_STOCH * (constants.DYN_DISCRETE or 2)
        deter, hidden = constants.DYN_DETER, constants.DYN_HIDDEN
        head_weights, head_activations = self._dense(stoch + deter)
        embedding, coder_weights, coder_activations = head_activations, 2 * self._dense(frame)[0], frame
        if self.spec.is_image:
            embedding = constants.CNN_DEPTH * constants.IMAGE_SIZE**2 // 128
            coder_weights, coder_activations = 4000 * constants.CNN_DEPTH**2, 90 * embedding
        behaviors, members = (2, constants.DISAG_MODELS) if constants.EXPL_BEHAVIOR == "plan2explore" else (1, 0)
        heads = 2 + 2 * behaviors + members
        weights = coder_weights + heads * head_weights + 3 * deter * (deter + hidden) + hidden * (3 * stoch + embedding)
        rows = constants.BATCH_SIZE * constants.SEQUENCE_LENGTH
        imagined = constants.IMAG_HORIZON * min(constants.IMAG_STARTS or rows, rows)
        per_imagined = behaviors * (2 * stoch + 3 * deter) + heads * head_activations // 3
        return weights, rows * coder_activations + imagined * per_imagined


class DreamerV2Needs(DreamerNeeds):
    declares, paper = own.DECLARED_2, own.PAPER_2

    @classmethod
    def variant(cls, kind: Kind) -> dict[str, Any]:
        # As in its first release. A few classes are too coarse for fine control from a few features.
        return {"DYN_DISCRETE": 0} if kind == Kind(images=False, continuous=True) else {}
