"""A part of a key. KEY_PROJECTION names the fixed one, KEY_NETWORK the learned one, and a key is their sum."""

from __future__ import annotations

import abc
import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar, Sequence

from nec.config.constant import Constant, Constants
from nec.core.experience import Spec, Transition
from nec.core.state import State

if TYPE_CHECKING:
    import numpy as np

    from nec.graph.parameters import Parameters

PERCEPT = "percept"  # what the sight makes of an observation


class Keys(abc.ABC):
    """It is also made to check a run before TensorFlow is imported, so the built-in ones import that in `build`."""

    declares: ClassVar[Sequence[Constant]] = ()
    takes_bytes: ClassVar[bool] = False  # whether pixels that are not standardized stay uint8, or run from 0 to 1
    has_sight: ClassVar[bool] = False  # whether the encoder makes percepts, from which its `features` are built
    version = 0  # count it up when all keys change at once, and the stored ones are encoded again

    def __init__(self, spec: Spec, constants: Constants) -> None:
        self.spec, self.constants = spec, constants

    @property
    def reads_features(self) -> bool:
        """Whether `build` gets those features, where there is a sight."""
        return self.has_sight

    def check(self) -> None:  # noqa: B027
        """Raise UserError for a task or constants that do not fit."""

    def size(self) -> tuple[int, int]:
        """For the estimate of RAM: its weights, and its activations for one observation."""
        return 0, 0

    def prepare(self, observations: np.ndarray) -> Any:
        """From raw observations [N, STATE_WINDOW, ...] to an array, or a tuple of them, with N rows each.

        It must change nothing. A part without its own gets standardized vectors, or shrunk images, as floats.
        """
        raise NotImplementedError

    def observe(self, transition: Transition) -> None:  # noqa: B027
        """The place to learn in NumPy, from each step of the training environments."""

    @abc.abstractmethod
    def build(self, inputs: Any, parameters: Parameters) -> Any:
        """[N, DND_KEY_SIZE] from the prepared tensors. Weights from `parameters` are saved, and may be trained."""

    def get_state(self) -> State:
        """What `observe` has learned, as arrays and JSON values."""
        return {}

    def set_state(self, state: State) -> None:  # noqa: B027
        """Takes what `get_state` gave."""


def shrunk(spec: Spec, constants: Constants) -> Spec:
    """The task as a part without its own `prepare` sees it."""
    if not spec.is_image:
        return spec
    side, _, channels = spec.frame_shape
    return dataclasses.replace(spec, frame_shape=(*[side // constants.IMAGE_SHRINK] * 2, channels))
