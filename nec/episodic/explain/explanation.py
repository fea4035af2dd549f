"""Why an action has its value: the remembered moments that it is an average of."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from nec.core.experience import Decision

if TYPE_CHECKING:
    from nec.episodic.agent import EpisodicAgent


@dataclass(frozen=True)
class Memory:
    weight: float  # its share of the action's value
    value: float  # the return stored for it
    step: int  # the training step of the latest visit
    visits: int
    observation: np.ndarray | None  # the newest frame that the agent saw then; None once the replay has dropped it


@dataclass(frozen=True)
class Explanation:
    """`values[action]` is the sum of weight * value over `memories`, which come heaviest first, and `rest`."""

    action: int  # counted from 0
    values: list[float]
    memories: list[Memory]

    @property
    def rest(self) -> float:
        """The part of the value that no memory stands behind, such as the head's."""
        return self.values[self.action] - sum(memory.weight * memory.value for memory in self.memories)


def explain(agent: EpisodicAgent, decision: Decision) -> Explanation:
    """For the first observation of a decision that the agent has just made."""
    action = int(decision.actions[0])
    rows, weights, values = (decision.extras[name][0, action] for name in ("rows", "weights", "values"))
    order = [number for number in np.argsort(-weights, kind="stable") if weights[number] > 0]
    ledger, replay = agent.memories[action].ledger, agent.replay
    sources = ledger.sources[rows[order]]
    memories = [
        Memory(
            float(weights[number]),
            float(values[number]),
            int(ledger.steps[rows[number]]),
            int(ledger.visits[rows[number]]),
            replay.frame(source),
        )
        for number, source in zip(order, sources.tolist())
    ]
    return Explanation(action, decision.extras["q"][0].tolist(), memories)
