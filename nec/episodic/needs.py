"""What episodic control asks of its task, its constants and the machine."""

from __future__ import annotations

from typing import Any, ClassVar, Mapping

from nec.config.constant import Kind, by_name
from nec.config.needs import Needs
from nec.config.sizes import convolved, dense
from nec.config.values import MAX_STEPS
from nec.core.errors import UserError
from nec.core.state import State
from nec.episodic import constants as own
from nec.episodic.kernels import Kernel
from nec.episodic.keys.part import Keys
from nec.episodic.sight import percept

REPLAY_BYTES_PER_STEP = 45  # links, action, reward, return, baseline, value and fingerprint
HEAD_BYTES_PER_STEP = 5  # its target
LEDGER_BYTES_PER_ENTRY = 170  # mostly the Python dict from fingerprints to rows
INDEX_SLACK = 1.5  # a cell's storage grows by doubling
WEIGHT_COPIES = 9  # itself, its first value in the graph, two moments, and gradients in flight
ACTIVATION_COPIES = 4
NEIGHBOUR_BYTES, RENEWAL_BYTES = 9, 40  # in a refresh: per neighbour, and per step and action
MEMORY_BYTES = 1e6  # of one memory's functions in the graph, which are compiled at their first call


def _memory_sizes(agent: State) -> list[int]:
    return [len(memory["values"]) for memory in agent["weights"]["memories"]]


class NecNeeds(Needs):
    agent, declares, explains = "nec.episodic.assemble:Nec", own.DECLARED, True
    honours_masks = takes_factors = takes_vector = True
    lacks: ClassVar[Mapping[str, str]] = {
        "GRAD_WORKERS": "Gradient workers would each need a copy of the memories, which episodic control never makes. "
        "Leave out --grad-workers; --col-workers spreads its environments.",
    }

    @classmethod
    def presets(cls, kind: Kind) -> dict[str, dict[str, Any]]:
        paper = cls.published(own.PAPER, own.PAPER_FOR_IMAGES if kind.images else {})
        return {"paper": paper, "screen": cls.published(own.SCREEN)}

    @classmethod
    def variant(cls, kind: Kind) -> dict[str, Any]:
        return dict(own.GRID) if kind.grid else {}

    @classmethod
    def implied(cls, constants: Mapping[str, Any]) -> dict[str, Any]:
        fixed = {} if constants["KEY_PROJECTION"] or constants["KEY_NETWORK"] else {"KEY_PROJECTION": "orthogonal"}
        return {**fixed, **(own.SHOWN if constants["DEMONSTRATIONS"] else {})}

    @classmethod
    def continued(cls, constants: Mapping[str, Any], saved: State) -> dict[str, Any]:
        """Epsilon's schedule has only the steps that it had left, and keys stay put if the old ones cannot follow."""
        start = max(constants["EXPLORATION_START_STEP"] - saved["step"], 0)
        end = max(constants["EXPLORATION_START_STEP"] + constants["EXPLORATION_DURATION"] - saved["step"], 0)
        changes = {"EXPLORATION_START_STEP": start, "EXPLORATION_DURATION": end - start}
        if constants["REFRESH_RATE"] and "replay" not in saved["agent"]:
            changes.update(LEARNING_START_STEP=MAX_STEPS, STANDARDIZE_STEPS=1)
        return changes

    def _part(self, name: str, *arguments: Any) -> Any:
        find = by_name(self.declares)[name].rule.find
        chosen = find and find(self.constants[name])
        return chosen and chosen(*arguments, self.constants)

    def key_parts(self) -> tuple[Keys | None, Keys | None]:
        """The fixed one and the learned one, which is left out where the emphasis is all that learns."""
        constants = self.constants
        has_no_layers = constants.KEY_NETWORK is True and not (constants.CONVS or constants.FCS)
        learned = None if self.learns_emphasis and has_no_layers else self._part("KEY_NETWORK", self.spec)
        return self._part("KEY_PROJECTION", self.spec), learned

    @property
    def learns_emphasis(self) -> bool:
        return bool(self.constants.KEY_EMPHASIS and self.constants.KEY_NETWORK and self.wants_screens)

    @property
    def has_baseline(self) -> bool:
        """The head must always count, and nothing but the head may renew values or take them for returns."""
        constants = self.constants
        rivals = self.renews_values, constants.Q_HEAD_DOUBT, constants.SEEK_NOVELTY, constants.DND_OWN_VALUE
        renews = constants.Q_HEAD_SHARE and constants.Q_HEAD_RENEWAL is not None
        return bool(constants.Q_HEAD_BASELINE and renews and not any(rivals))

    def kernel(self) -> Kernel:
        return self._part("DND_KERNEL")

    @property
    def renews_values(self) -> bool:
        return bool(self.constants.REFRESH_RATE) and self.constants.REFRESH_LAMBDA is not None

    @property
    def wants_screens(self) -> bool:
        return self.constants.KEY_PROJECTION == "things"

    @property
    def emulators(self) -> int:
        """With a sight, half of a single step is overhead. More than four would save little."""
        return 4 if self.wants_screens else 1

    def check(self) -> None:
        self._require_discrete()
        self._check_encoder()
        self._require_order("DND_P", "DND_CAPACITY")
        self._require_order("BATCH_SIZE", "REPLAY_BUFFER_SIZE")
        self.kernel().check()

    def _check_encoder(self) -> None:
        constants, is_image = self.constants, self.spec.is_image
        if not (constants.KEY_PROJECTION or constants.KEY_NETWORK):
            raise UserError("KEY_PROJECTION is None and KEY_NETWORK is False, which leaves no keys. Set one of them.")
        if is_image and constants.IMAGE_SIZE % constants.IMAGE_SHRINK:
            raise UserError(
                f"IMAGE_SIZE ({constants.IMAGE_SIZE}) is not a multiple of IMAGE_SHRINK. Change one of them."
            )
        if not is_image:
            convolved(self.spec, constants.CONVS)
        for part in filter(None, self.key_parts()):
            part.check()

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
        step_bytes = spec.frame_bytes + REPLAY_BYTES_PER_STEP + 8 * spec.vector + spec.masked * spec.actions
        step_bytes += HEAD_BYTES_PER_STEP * bool(constants.Q_HEAD_SHARE)
        if self.wants_screens:
            step_bytes += percept.size_of(spec.frame_shape[2])
        weights, activations = map(sum, zip(*(part.size() for part in filter(None, self.key_parts()))))
        renewed = min(steps, constants.REPLAY_BUFFER_SIZE, constants.REFRESH_CHUNK) if self.renews_values else 0
        return {
            "DND_CAPACITY": min(steps * (len(spec.factors) or 1), spec.actions * constants.DND_CAPACITY) * entry,
            "REPLAY_BUFFER_SIZE": min(steps, constants.REPLAY_BUFFER_SIZE) * step_bytes,
            "REFRESH_CHUNK": renewed * spec.actions * (NEIGHBOUR_BYTES * constants.DND_P + RENEWAL_BYTES),
            "the number of actions": spec.actions * MEMORY_BYTES,
            "CONVS or FCS": 4 * WEIGHT_COPIES * weights,
            "Q_HEAD_FCS": 4 * WEIGHT_COPIES * self._head_weights(),
            "BATCH_SIZE": 4 * ACTIVATION_COPIES * constants.BATCH_SIZE * (activations + constants.DND_P * key_size),
        }

    def _head_weights(self) -> int:
        spec, constants = self.spec, self.constants
        inputs = spec.window * spec.frame_shape[0]
        if spec.is_image:
            inputs = percept.size_of(spec.frame_shape[2]) if self.wants_screens else constants.DND_KEY_SIZE
        return dense(inputs, *constants.Q_HEAD_FCS, 1 + spec.actions)[0] * bool(constants.Q_HEAD_SHARE)

    def reservations(self) -> dict[str, float]:
        constants = self.constants
        return {
            "DND_CAPACITY": constants.DND_CAPACITY * max(4 * constants.DND_KEY_SIZE, 8 * self.spec.actions),
            "REPLAY_BUFFER_SIZE": constants.REPLAY_BUFFER_SIZE * max(self.spec.frame_bytes, 8),
        }

    def learning_steps(self, envs: int) -> tuple[int, int]:
        constants = self.constants  # returns must be flowing into the replay
        return max(constants.LEARNING_START_STEP, 2 * envs * (constants.N_STEP or 100)), constants.UPDATE_INTERVAL


class MfecNeeds(NecNeeds):
    """Model-Free Episodic Control is NEC under other constants."""

    @classmethod
    def variant(cls, kind: Kind) -> dict[str, Any]:
        return cls.published(own.MFEC, own.MFEC_FOR_IMAGES if kind.images else own.MFEC_FOR_VECTORS)

    @classmethod
    def presets(cls, kind: Kind) -> dict[str, dict[str, Any]]:
        return {"paper": cls.variant(kind)}
