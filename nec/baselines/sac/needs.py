"""What both forms of SAC ask of their task, their constants and the machine."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from nec.baselines.gradient.needs import GradientNeeds
from nec.baselines.sac import constants as own
from nec.baselines.sac import recurrent_constants as recurrent
from nec.baselines.sac.heads import pays_survival
from nec.config import Kind
from nec.core.errors import UserError
from nec.core.state import State
from nec.replay.segment_file import read_segments
from nec.replay.segments import segment_columns

PASSES = 7  # of a dense network in one update


class SacNeeds(GradientNeeds):
    agent, declares = "nec.baselines.sac.agent:Sac", own.DECLARED

    @classmethod
    def presets(cls, kind: Kind) -> dict[str, dict[str, Any]]:
        return {"paper": cls.published(own.PAPER, own.PAPER_FOR_IMAGES if kind.images else {})}

    def check_training(self, envs: int, is_new: bool) -> None:
        super().check_training(envs, is_new)
        self._require_replay_room(envs)

    def _network_size(self) -> tuple[int, int]:
        conv_weights, conv_activations, width = self._convolved()
        weights, activations = self._dense(width + self.spec.actions, self.spec.actions)
        return conv_weights + 3 * weights, self.constants.BATCH_SIZE * (conv_activations + PASSES * activations)


class RecurrentSacNeeds(SacNeeds):
    agent, declares = "nec.baselines.sac.recurrent_agent:RecurrentSac", recurrent.DECLARED

    @classmethod
    def presets(cls, kind: Kind) -> dict[str, dict[str, Any]]:
        return {"paper": cls.published(recurrent.PAPER), "myo-walk": recurrent.MYO_WALK}

    def check(self) -> None:
        super().check()
        constants = self.constants
        self._require_choice("ACTOR_DISTRIBUTION", "gaussian", "bernoulli")
        if constants.N_STEP is None:
            raise UserError("N_STEP is None, but returns here end with their segment. Set it to SEGMENT_LEN or less.")
        if constants.MODEL_TYPE == "attention" and constants.RECURRENT_SIZE % constants.ATTENTION_HEADS:
            raise UserError("RECURRENT_SIZE is not a multiple of ATTENTION_HEADS. Change one of them.")
        weights = constants.Q_WEIGHTS
        if not constants.REWARD_FIELD and weights and (isinstance(weights, dict) or len(weights) > 1):
            raise UserError(
                f"Q_WEIGHTS is {weights}, but the reward is 1 component without a name. "
                "Set REWARD_FIELD to the field of info that holds its components."
            )
        if not constants.LOAD_PARTS:
            raise UserError("LOAD_PARTS is empty. Name at least one of 'actor', 'critics' and 'replay'.")

    def check_training(self, envs: int, is_new: bool) -> None:
        GradientNeeds.check_training(self, envs, is_new)  # its replay counts segments, which always fit
        constants = self.constants
        if constants.SEGMENT_FILE and is_new:
            count = len(
                read_segments(Path(constants.SEGMENT_FILE).expanduser(), self.spec, constants.SEGMENT_LEN)["length"]
            )
            if count > constants.REPLAY_BUFFER_SIZE:
                raise UserError(f"{constants.SEGMENT_FILE} has {count:,} segments. Raise REPLAY_BUFFER_SIZE to that.")

    def check_saved(self, run: State, agent: State) -> None:
        constants, saved = self.constants, run["constants"]
        components = ("the reward's components", run["spec"]["components"], list(self.spec.components))
        demands = {
            "critics": [
                components,
                ("ALIVE_BONUS or FALL_PENALTY set", pays_survival(saved), pays_survival(constants)),
            ],
            "replay": [components, ("SEGMENT_LEN", saved["SEGMENT_LEN"], constants.SEGMENT_LEN)] * ("replay" in agent),
        }
        for part in constants.LOAD_PARTS:
            for name, before, now in demands.get(part, ()):
                if before != now:
                    raise UserError(
                        f"the saved {part} had {name} = {before}, and this run has {now}. "
                        f"Put that back, or leave {part!r} out of LOAD_PARTS."
                    )

    def _state_size(self) -> int:
        constants, size = self.constants, self.constants.RECURRENT_SIZE
        sizes = {"feed_forward": 0, "recurrent": 2 * size, "attention": (constants.ATTENTION_WINDOW - 1) * (size + 1)}
        return self.spec.actions + 3 * sizes[constants.MODEL_TYPE]

    def _network_size(self) -> tuple[int, int]:
        weights, activations = super()._network_size()
        return weights + 24 * self.constants.RECURRENT_SIZE**2, activations * (self.constants.SEGMENT_LEN + 1)

    def _row_bytes(self) -> int:
        columns = segment_columns(self.spec, self.constants.SEGMENT_LEN, self._state_size()).values()
        return sum(int(np.prod(shape)) * np.dtype(dtype).itemsize for shape, dtype in columns)

    def _stored_steps(self, loaded: State | None) -> float:
        constants = self.constants
        stride = min(constants.SEGMENT_LEN // 2, constants.N_STEP_TRAIN)
        return super()._stored_steps(loaded) - constants.FINAL_STEP * (1 - 1 / stride)

    def learning_steps(self, envs: int) -> tuple[int, int]:
        start, interval = super().learning_steps(envs)
        return max(start, envs * self.constants.SEGMENT_LEN), interval
