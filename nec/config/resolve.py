"""Combines the sources of constants, and checks that the result makes sense."""

from __future__ import annotations

import importlib.util
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Mapping

from nec.config.files import read_constants
from nec.config.presets import agent_constants, check_names, preset_constants
from nec.config.rules import RULES, Constants, checked
from nec.errors import UserError


@dataclass(frozen=True)
class Overrides:
    """What the user asked for: a preset, then checked values from --constants and --set."""

    preset: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)


def file_defaults(for_images: bool) -> dict[str, Any]:
    module = importlib.util.find_spec("atari_constants" if for_images else "box_constants")
    assert module is not None and module.origin is not None
    values = read_constants(Path(module.origin))
    missing = [name for name in RULES if name not in values]
    if missing:
        raise UserError(f"{module.origin} must define every constant. Add {', '.join(missing)}, or rename the file.")
    return values


def resolve_constants(
    agent: str, for_images: bool, overrides: Overrides, saved: Mapping[str, Any] | None = None
) -> Constants:
    """Later sources win: the constants file, the agent's own, a loaded run's, the preset, the user's values."""
    check_names(agent, overrides.preset)
    constants = Constants(file_defaults(for_images))
    for values in (
        agent_constants(agent),
        saved or {},
        preset_constants(agent, overrides.preset, for_images),
    ):
        constants.update(checked(values, "the run's constants"))
    constants.update(overrides.values)
    _check_encoder(constants, for_images)
    _check_memory(constants)
    return constants


def convolved_side(constants: Constants) -> int:
    """The side of the last convolution's output."""
    side = constants.IMAGE_SIZE // constants.IMAGE_SHRINK
    for number, (_, kernel, stride) in enumerate(constants.CONVS):
        if kernel > side:
            raise UserError(
                f"CONVS does not fit the image: layer {number + 1} has a kernel of {kernel}, but its input is "
                f"{side}x{side}. Use fewer layers, smaller kernels or strides, or lower IMAGE_SHRINK."
            )
        side = (side - kernel) // stride + 1
    return side


def _check_encoder(constants: Constants, for_images: bool) -> None:
    if not (constants.KEY_PROJECTION or constants.KEY_NETWORK):
        raise UserError("KEY_PROJECTION is None and KEY_NETWORK is False, which leaves no keys. Set one of them.")
    if for_images and constants.IMAGE_SIZE % constants.IMAGE_SHRINK:
        raise UserError(f"IMAGE_SIZE ({constants.IMAGE_SIZE}) is not a multiple of IMAGE_SHRINK. Change one of them.")
    if for_images and constants.KEY_NETWORK:
        convolved_side(constants)
    if not for_images and constants.CONVS:
        raise UserError("CONVS is set, but this environment's observations are not images. Use --set CONVS=[].")
    if not for_images and constants.KEY_PROJECTION == "smooth":
        raise UserError("KEY_PROJECTION 'smooth' is for images. Use 'orthogonal' for this environment.")


def _check_memory(constants: Constants) -> None:
    for smaller, larger in (("DND_P", "DND_CAPACITY"), ("BATCH_SIZE", "REPLAY_BUFFER_SIZE")):
        if constants[smaller] > constants[larger]:
            raise UserError(
                f"{smaller} ({constants[smaller]:,}) is larger than {larger} ({constants[larger]:,}). "
                f"Lower {smaller} or raise {larger}."
            )
    if constants.DND_KERNEL == "mean" and (constants.KEY_NETWORK or constants.DND_LR):
        raise UserError(
            "DND_KERNEL 'mean' gives keys no gradient. Set KEY_NETWORK=False and DND_LR=0, or choose another kernel."
        )


def check_replay_size(constants: Constants, envs: int) -> None:
    """A step can be replayed only if it is still there when its return is known."""
    needed = envs * ((constants.N_STEP or 0) + constants.STATE_WINDOW)
    if (constants.KEY_NETWORK or constants.DND_LR) and needed >= constants.REPLAY_BUFFER_SIZE:
        raise UserError(
            f"REPLAY_BUFFER_SIZE ({constants.REPLAY_BUFFER_SIZE:,}) would drop steps before their returns are known. "
            f"Raise it above {needed:,} (N_STEP plus STATE_WINDOW, times --envs), or lower N_STEP."
        )
