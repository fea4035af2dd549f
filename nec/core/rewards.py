"""The typical size of a task's rewards, by which learning is freed from their unit."""

from __future__ import annotations

from typing import Iterable, Sequence


class TypicalReward:
    """The mean size of those that are not 0."""

    def __init__(self) -> None:
        self._total, self._count = 0.0, 0

    def add(self, rewards: Iterable[float]) -> None:
        for reward in filter(None, rewards):
            self._total, self._count = self._total + abs(reward), self._count + 1

    def times(self, factor: float) -> float:
        return factor * self._total / max(self._count, 1)

    def scale_into(self, limits: Sequence[float] | None) -> float:
        """The factor that brings it within the limits: exactly 1 if it is there already."""
        size = self.times(1)
        return min(max(size, limits[0]), limits[1]) / size if limits and size else 1.0

    def get_state(self) -> list[float]:
        return [self._total, self._count]

    def set_state(self, state: list) -> None:
        self._total, self._count = state
