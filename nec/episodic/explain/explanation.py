"""Why an action has its value: the remembered moments that it is an average of."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from nec.core.errors import UserError
from nec.core.experience import LEGAL, Decision

if TYPE_CHECKING:
    from nec.episodic.agent import EpisodicAgent


@dataclass(frozen=True)
class Memory:
    weight: float  # its share of the action's value
    value: float  # the return stored for it, less the head's value of its state if that is the baseline
    step: int  # the training step of the latest visit; 0 for what was shown or added
    visits: int
    observation: np.ndarray | None  # the newest frame that the agent saw then; None once the replay has dropped it
    game: int | None  # of that visit, from 1 for the oldest in the replay
    action: int  # the one that was taken then, which may be kin to the one explained


@dataclass(frozen=True)
class Explanation:
    """`values[action]` is the sum of weight * value over `memories`, which come heaviest first, and `rest`."""

    action: int  # counted from 0
    values: list[float]
    memories: list[Memory]
    head: float  # the part of `rest` that the head has added
    legal: list[bool]
    runner_up: Explanation | None = None  # the same for the best other legal action

    @property
    def of_memories(self) -> float:
        return sum(memory.weight * memory.value for memory in self.memories)

    @property
    def rest(self) -> float:
        """The part of the value that no memory stands behind: the head's, less any caution after demonstrations."""
        return self.values[self.action] - self.of_memories

    @property
    def memory_share(self) -> float:
        return sum(memory.weight for memory in self.memories)

    def by_game(self) -> list[tuple[Memory, float]]:
        """Each game's heaviest memory, with the weight of all from that game. The heaviest game comes first."""
        games: dict[int, tuple[Memory, float]] = {}
        for number, memory in enumerate(self.memories):
            heaviest, weight = games.get(memory.game or -number, (memory, 0.0))
            games[memory.game or -number] = heaviest, weight + memory.weight
        return sorted(games.values(), key=lambda each: -each[1])

    def why_not(self, name: str = "the runner-up") -> str:
        """A sentence on what put the action ahead of the runner-up."""
        other = self.runner_up
        if other is None:
            return "No other action was legal."
        lead = self.values[self.action] - self.values[other.action]
        if lead <= 0:
            return (
                f"It tied with {name}, and luck chose."
                if lead == 0
                else f"It was a random action: {name} is worth more."
            )
        parts = {"memories": self.of_memories - other.of_memories, "the head": self.head - other.head}
        parts["caution or other additions"] = lead - sum(parts.values())
        told = [
            f"{part:+.3g} from {source}"
            for source, part in parts.items()
            if abs(part) > 1e-3 * lead + 1e-5 * abs(self.rest - lead)
        ]
        return f"It leads {name} by {lead:.3g}: {', '.join(told)}."


def explain(agent: EpisodicAgent, decision: Decision, dimension: int | None = None) -> Explanation:
    """For the first observation of a decision that the agent has just made."""
    options, seen = agent.options, decision.extras
    aside: Any = seen["aside"]
    q, legal = seen["q"][0], aside[LEGAL][0] if LEGAL in aside else np.ones(options.size, bool)
    groups = np.repeat(np.arange(len(options.factors) or 1), options.factors or options.size)
    pairs = []
    for taken in options.taken(decision.actions)[0].tolist():
        others = [each for each in np.flatnonzero(legal & (groups == groups[taken])).tolist() if each != taken]
        pairs.append((taken, max(others, key=lambda each: q[each], default=None)))
    if dimension is not None and dimension not in range(len(pairs)):
        raise UserError(
            f"there is no dimension {dimension!r}. Those that are chosen apart run from 0 to {len(pairs) - 1}."
        )
    clearest = max(pairs, key=lambda pair: -np.inf if pair[1] is None else q[pair[0]] - q[pair[1]])
    action, other = clearest if dimension is None else pairs[dimension]

    def of(option: int, runner_up: Explanation | None = None) -> Explanation:
        shares = (np.arange(options.size) == option).astype(np.float32)
        for addition in agent.additions:
            addition.amend_sources(shares, option, seen)
        memories = _memories(agent, seen["rows"][0], seen["weights"][0] * shares[:, None], seen["values"][0])
        return Explanation(option, q.tolist(), memories, float(seen["added"][0, option]), legal.tolist(), runner_up)

    return of(action, None if other is None else of(other))


def _memories(agent: EpisodicAgent, rows: np.ndarray, weights: np.ndarray, values: np.ndarray) -> list[Memory]:
    """The arrays are [actions, p]."""
    replay, memories = agent.replay, []
    for at in sorted(zip(*np.nonzero(weights > 0)), key=lambda at: -weights[at]):
        ledger, row = agent.memories[at[0]].ledger, rows[at]
        frame = replay.frame(int(ledger.sources[row]))
        game = None if frame is None else int(replay.games()[replay.slots(ledger.sources[row])])
        stored = float(weights[at]), float(values[at]), int(ledger.steps[row]), int(ledger.visits[row])
        memories.append(Memory(*stored, frame, game, int(at[0])))
    return memories
