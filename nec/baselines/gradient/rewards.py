"""What is done to rewards before they are learned from. Logged scores stay raw."""

from __future__ import annotations

import math
from typing import Callable

import numpy as np

CLIPPINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {"identity": np.asarray, "sign": np.sign, "tanh": np.tanh}


class Moments:
    """The mean and variance of all numbers seen."""

    def __init__(self) -> None:
        self._count, self.mean, self.variance = 0, 0.0, 0.0

    def add(self, numbers: np.ndarray) -> None:
        if len(numbers):
            self._count += len(numbers)
            share, shift = len(numbers) / self._count, float(numbers.mean()) - self.mean
            self.variance += share * (float(numbers.var()) - self.variance + (1 - share) * shift**2)
            self.mean += share * shift

    @property
    def root_mean_square(self) -> float:
        return math.sqrt(self.variance + self.mean**2)

    def get_state(self) -> list[float]:
        return [self._count, self.mean, self.variance]

    def set_state(self, state: list) -> None:
        self._count, self.mean, self.variance = state
