"""What episodic control asks of its task, its constants and the machine."""

from __future__ import annotations

import numpy as np

from nec.config.needs import Needs
from nec.core.errors import UserError
from nec.core.state import State

REPLAY_BYTES_PER_STEP = 33  # links, action, reward, return and value
LEDGER_BYTES_PER_ENTRY = 170  # mostly the Python dict from fingerprints to rows
INDEX_SLACK = 1.5  # a cell's storage grows by doubling
WEIGHT_COPIES = 9  # itself, its first value in the graph, two moments, and gradients in flight
ACTIVATION_COPIES = 4


def _memory_sizes(agent: State) -> list[int]:
    return [len(memory["values"]) for memory in agent["weights"]["memories"]]


class EpisodicNeeds(Needs):
    def check(self) -> None:
        constants = self.constants
        if self.spec.continuous:
            raise UserError(
                "this environment's actions are continuous, and episodic control keeps one memory per discrete "
                "action. Use --agent sac, or wrap the environment to offer a Discrete set of actions."
            )
        if constants.COL_COMMUNICATION != "lockstep":
            raise UserError(
                f"{constants.COL_COMMUNICATION} collectors would each need a copy of the memories, which episodic "
                "control never makes. Leave COL_COMMUNICATION at 'lockstep', where it acts for all environments."
            )
        self._check_encoder()
        self._require_order("DND_P", "DND_CAPACITY")
        self._require_order("BATCH_SIZE", "REPLAY_BUFFER_SIZE")
        if constants.DND_KERNEL == "mean" and (constants.KEY_NETWORK or constants.DND_LR):
            raise UserError(
                "DND_KERNEL 'mean' gives keys no gradient. "
                "Set KEY_NETWORK=False and DND_LR=0, or choose another kernel."
            )

    def _check_encoder(self) -> None:
        constants, is_image = self.constants, self.spec.is_image
        if not (constants.KEY_PROJECTION or constants.KEY_NETWORK):
            raise UserError("KEY_PROJECTION is None and KEY_NETWORK is False, which leaves no keys. Set one of them.")
        if is_image and constants.IMAGE_SIZE % constants.IMAGE_SHRINK:
            raise UserError(
                f"IMAGE_SIZE ({constants.IMAGE_SIZE}) is not a multiple of IMAGE_SHRINK. Change one of them."
            )
        if constants.KEY_NETWORK or not is_image:
            self._convolved(constants.IMAGE_SHRINK)
        if not is_image and constants.KEY_PROJECTION == "smooth":
            raise UserError("KEY_PROJECTION 'smooth' is for images. Use 'orthogonal' for this environment.")

    def check_training(self, envs: int, is_new: bool) -> None:
        """A step can be replayed only if it is still there when its return is known."""
        constants = self.constants
        needed = envs * ((constants.N_STEP or 0) + constants.STATE_WINDOW)
        if (constants.KEY_NETWORK or constants.DND_LR) and needed >= constants.REPLAY_BUFFER_SIZE:
            raise UserError(
                f"REPLAY_BUFFER_SIZE ({constants.REPLAY_BUFFER_SIZE:,}) would drop steps before their returns are "
                f"known. Raise it above {needed:,} (N_STEP plus STATE_WINDOW, times --envs), or lower N_STEP."
            )

    def check_saved(self, run: State, agent: State) -> None:
        largest = max(_memory_sizes(agent))
        if largest > self.constants.DND_CAPACITY:
            raise UserError(f"the saved agent has a memory of {largest:,} entries. Raise DND_CAPACITY to that.")

    def footprint(self, loaded: State | None = None) -> dict[str, float]:
        """Every step is taken to be a new state."""
        spec, constants = self.spec, self.constants
        key_size = constants.DND_KEY_SIZE
        entry = 4 * key_size + LEDGER_BYTES_PER_ENTRY
        if constants.DND_LR:
            entry += 2 * key_size
        if constants.DND_SEARCH == "auto":
            entry += INDEX_SLACK * (2 * key_size + 16)
        steps = constants.FINAL_STEP + (sum(_memory_sizes(loaded)) if loaded else 0)
        weights, activations = self._encoder_size()
        return {
            "DND_CAPACITY": min(steps, spec.actions * constants.DND_CAPACITY) * entry,
            "REPLAY_BUFFER_SIZE": min(steps, constants.REPLAY_BUFFER_SIZE) * (spec.frame_bytes + REPLAY_BYTES_PER_STEP),
            "CONVS or FCS": 4 * WEIGHT_COPIES * weights,
            "BATCH_SIZE": 4 * ACTIVATION_COPIES * constants.BATCH_SIZE * (activations + constants.DND_P * key_size),
        }

    def reservations(self) -> dict[str, float]:
        constants = self.constants
        return {
            "DND_CAPACITY": constants.DND_CAPACITY * max(4 * constants.DND_KEY_SIZE, 8),
            "REPLAY_BUFFER_SIZE": constants.REPLAY_BUFFER_SIZE * max(self.spec.frame_bytes, 8),
        }

    def learning_steps(self, envs: int) -> tuple[int, int]:
        constants = self.constants  # returns must be flowing into the replay
        return max(constants.LEARNING_START_STEP, 2 * envs * (constants.N_STEP or 100)), constants.UPDATE_INTERVAL

    def _encoder_size(self) -> tuple[int, int]:
        """Its weights, and its activations for one observation."""
        spec, constants = self.spec, self.constants
        inputs = int(np.prod(spec.observation_shape)) // (constants.IMAGE_SHRINK**2 if spec.is_image else 1)
        fixed = inputs * constants.DND_KEY_SIZE // 2 if constants.KEY_PROJECTION in ("gaussian", "orthogonal") else 0
        if not constants.KEY_NETWORK:
            return fixed, inputs
        conv_weights, conv_activations, width = self._convolved(constants.IMAGE_SHRINK)
        dense_weights, dense_activations = self._dense(width, constants.DND_KEY_SIZE)
        return fixed + conv_weights + dense_weights, conv_activations + dense_activations
