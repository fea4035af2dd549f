"""What an agent asks of its task, its constants and the machine. None of it needs TensorFlow."""

from __future__ import annotations

import abc

import numpy as np

from nec.config import Constants
from nec.core.errors import UserError
from nec.core.experience import Spec
from nec.core.state import State


class Needs(abc.ABC):
    def __init__(self, spec: Spec, constants: Constants) -> None:
        self.spec, self.constants = spec, constants

    @abc.abstractmethod
    def check(self) -> None:
        """Refuse constants that do not fit each other or the task."""

    def check_training(self, envs: int, is_new: bool) -> None:  # noqa: B027
        """Refuse what only training on this many environments cannot do."""

    def check_saved(self, run: State, agent: State) -> None:  # noqa: B027
        """Refuse a checkpoint that the agent could not take. Its structural constants are known to fit."""

    @abc.abstractmethod
    def footprint(self, loaded: State | None = None) -> dict[str, float]:
        """Bytes at FINAL_STEP, by the constant that lowers them. `loaded` is the agent that it starts from."""

    @abc.abstractmethod
    def reservations(self) -> dict[str, float]:
        """The largest single arrays. They take RAM only as they fill, but the system refuses one beyond its RAM."""

    @abc.abstractmethod
    def learning_steps(self, envs: int) -> tuple[int, int]:
        """A step by which learning is under way, and the steps from one update to the next."""

    def _require_order(self, smaller: str, larger: str) -> None:
        low, high = self.constants[smaller], self.constants[larger]
        if low > high:
            raise UserError(
                f"{smaller} ({low:,}) is larger than {larger} ({high:,}). Lower {smaller} or raise {larger}."
            )

    def _convolved(self, shrink: int = 1) -> tuple[int, int, int]:
        """The weights of CONVS, their activations for one observation, and the width of their output."""
        spec, convs = self.spec, self.constants.CONVS
        if convs and not spec.is_image:
            raise UserError("CONVS is set, but this environment's observations are not images. Use --set CONVS=[].")
        side, channels = spec.frame_shape[0] // shrink, spec.window * spec.frame_shape[-1]
        width = activations = int(np.prod(spec.observation_shape)) // (shrink**2 if spec.is_image else 1)
        weights = 0
        for number, (filters, kernel, stride) in enumerate(convs):
            if kernel > side:
                raise UserError(
                    f"CONVS does not fit the image: layer {number + 1} has a kernel of {kernel}, but its input is "
                    f"{side}x{side}. Use fewer layers, smaller kernels or strides, or larger images."
                )
            side = (side - kernel) // stride + 1
            weights, channels, width = weights + kernel**2 * channels * filters, filters, side**2 * filters
            activations += width
        return weights, activations, width

    def _dense(self, inputs: int, outputs: int = 1) -> tuple[int, int]:
        """The weights of FCS with a last layer on top, and their activations for one row."""
        widths = [inputs, *self.constants.FCS, outputs]
        return sum(before * width for before, width in zip(widths, widths[1:])), sum(widths[1:])
