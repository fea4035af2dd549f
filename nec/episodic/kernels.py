"""Kernels: how much a neighbour counts, by its distance."""

from __future__ import annotations

import abc
from typing import Any, ClassVar, Sequence

from nec.config.constant import Constant, Constants
from nec.core.errors import UserError

TINY = 1e-12


class Kernel(abc.ABC):
    declares: ClassVar[Sequence[Constant]] = ()

    def __init__(self, constants: Constants) -> None:
        self.constants = constants

    def check(self) -> None:  # noqa: B027
        """Raise UserError for constants that do not fit."""

    @abc.abstractmethod
    def similarity(self, distances: Any, mean_distance: Any) -> Any:
        """Weights of 0 or more, at any scale. The tensors are squared distances [..., p] and their mean [..., 1]."""


class Inverse(Kernel):
    """The paper's."""

    def similarity(self, distances: Any, mean_distance: Any) -> Any:
        return 1 / (distances + self.constants.DND_DELTA)


class Relative(Kernel):
    """Free of the keys' scale."""

    def similarity(self, distances: Any, mean_distance: Any) -> Any:
        return 1 / (distances / (mean_distance + TINY) + self.constants.DND_DELTA)


class Mean(Kernel):
    """MFEC's."""

    def check(self) -> None:
        if self.constants.KEY_NETWORK or self.constants.DND_LR:
            raise UserError(
                "DND_KERNEL 'mean' gives keys no gradient. "
                "Set KEY_NETWORK=False and DND_LR=0, or choose another kernel."
            )

    def similarity(self, distances: Any, mean_distance: Any) -> Any:
        return 1.0
