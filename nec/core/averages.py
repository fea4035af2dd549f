"""Means of metrics between two reports."""

from __future__ import annotations

from nec.core.state import State


class Averages:
    def __init__(self) -> None:
        self._sums: dict[str, list[float]] = {}

    def add(self, name: str, total: float, count: float = 1) -> None:
        sums = self._sums.setdefault(name, [0.0, 0.0])
        sums[0] += float(total)
        sums[1] += count

    def take(self) -> dict[str, float]:
        sums, self._sums = self._sums, {}
        return {name: total / count for name, (total, count) in sums.items()}

    def get_state(self) -> State:
        return {name: list(sums) for name, sums in self._sums.items()}

    def set_state(self, state: State) -> None:
        self._sums = {name: list(sums) for name, sums in state.items()}
