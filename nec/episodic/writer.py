"""Takes steps to the memories and the replay once their returns are known."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Callable, Iterable, NamedTuple, Sequence

import numpy as np

from nec.core.averages import Averages
from nec.core.experience import Transition
from nec.core.options import Options
from nec.core.rewards import TypicalReward
from nec.core.state import State
from nec.episodic.hooks import Addition, hooks
from nec.episodic.memory.dnd import Entries
from nec.episodic.memory.memories import Memories
from nec.episodic.nstep import NStepQueue
from nec.episodic.replay import NECReplayBuffer

WRITE_BATCH = 32  # returns gathered before the memories are written, since each write has a fixed cost


class Visit(NamedTuple):
    action: Any  # a number, or one for each factor
    fingerprint: int
    key: np.ndarray
    step: int
    source: int  # its id in the replay


class Writer:
    def __init__(
        self,
        options: Options,
        memories: Memories,
        replay: NECReplayBuffer,
        n_step: int | None,
        gamma: float,
        averages: Averages,
    ) -> None:
        self._options, self._memories, self._replay, self._averages = options, memories, replay, averages
        self._queues: dict[int, NStepQueue[Visit]] = defaultdict(lambda: NStepQueue(n_step, gamma))
        self._ready: list[tuple[Visit, float]] = []
        self.typical_reward = TypicalReward()  # saved here, for whatever needs the task's unit
        self._amend_stored: list[Callable[..., np.ndarray]] = []

    def amend_with(self, additions: Sequence[Addition]) -> None:
        self._amend_stored = hooks(additions, "amend_stored")

    def observe(
        self,
        transition: Transition,
        step: int,
        states: Any,
        keys: np.ndarray,
        values: np.ndarray,
        value_of: Callable[[Transition, int], float],
    ) -> list[int]:
        """Returns the steps' ids. `values` are their max Q, and `value_of` gives that of a game's last observation."""
        replay = self._replay
        ids = replay.add(transition, states)
        for env, source in enumerate(ids):
            queue, slot, value = self._queues[env], source % replay.capacity, float(values[env])
            replay.values[slot] = value
            if transition.first[env]:
                self._ready += queue.abandon()
            visit = Visit(transition.action[env].tolist(), states[env], keys[env], step + env + 1, source)
            self._ready += queue.push(visit, value, float(transition.reward[env]))
            if transition.terminal[env]:
                self._ready += queue.finish(0.0)
            elif transition.last[env]:
                value = value_of(transition, env)
                replay.values[replay.following[slot] % replay.capacity] = value
                self._ready += queue.finish(value)
        return ids

    @property
    def is_due(self) -> bool:
        return len(self._ready) >= WRITE_BATCH

    def write(self) -> None:
        if not self._ready:
            return
        (visits, returns), self._ready = zip(*self._ready), []
        columns = _columns(visits)
        self._replay.set_returns(columns["source"], np.array(returns))
        values = np.array(returns)
        for amend in self._amend_stored:
            values = amend(columns["source"], values)
        entries = Entries(columns["fingerprint"], columns["key"], values, columns["step"], columns["source"])
        taken = self._options.taken(columns["action"])
        self._averages.add("revisit_rate", self._memories.write(taken, entries), taken.size)

    def scale_values(self, factor: float) -> None:
        """Change the unit of all values and returns, written or not."""
        for memory in self._memories:
            memory.scale_values(factor)
        for column in (self._replay.values, self._replay.returns):
            column[: len(self._replay)] *= factor
        for queue in self._queues.values():
            queue.last_value *= factor
        self._ready = [(visit, factor * target) for visit, target in self._ready]

    def inherit(self, state: State) -> None:
        self.typical_reward.set_state(state["rewards"])

    def get_state(self) -> State:
        return {
            "queues": [
                {
                    "visits": _columns(queue.items),
                    "rewards": np.array(queue.rewards),
                    "last_value": queue.last_value,
                }
                for queue in self._queues.values()
            ],
            "rewards": self.typical_reward.get_state(),
            "ready": _columns(visit for visit, _ in self._ready),
            "returns": np.array([target for _, target in self._ready]),
        }

    def set_state(self, state: State) -> None:
        self.inherit(state)
        self._queues.clear()
        for env, saved in enumerate(state["queues"]):
            queue = self._queues[env]
            queue.items.extend(_visits(saved["visits"]))
            queue.rewards.extend(saved["rewards"].tolist())
            queue.last_value = saved["last_value"]
        self._ready = list(zip(_visits(state["ready"]), state["returns"].tolist()))


def _columns(visits: Iterable[Visit]) -> dict[str, np.ndarray]:
    return {name: np.array(column) for name, column in zip(Visit._fields, zip(*visits))}


def _visits(columns: dict[str, np.ndarray]) -> list[Visit]:
    return [Visit(*fields) for fields in zip(*(columns[name] for name in Visit._fields))] if columns else []
