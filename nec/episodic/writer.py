"""Takes steps to the memories and the replay once their returns are known."""

from __future__ import annotations

from collections import defaultdict
from typing import Callable, Iterable, NamedTuple, Sequence

import numpy as np

from nec.config import Constants
from nec.core.averages import Averages
from nec.core.experience import Transition, fingerprint
from nec.core.state import State
from nec.episodic.memory.dnd import DND, Entries
from nec.episodic.nstep import NStepQueue
from nec.episodic.replay import NECReplayBuffer

WRITE_BATCH = 32  # returns gathered before the memories are written, since each write has a fixed cost


class Visit(NamedTuple):
    action: int
    fingerprint: int
    key: np.ndarray
    step: int
    source: int  # its id in the replay


class Writer:
    def __init__(
        self, memories: Sequence[DND], replay: NECReplayBuffer, constants: Constants, averages: Averages
    ) -> None:
        self._memories, self._replay, self._averages = memories, replay, averages
        self._queues: dict[int, NStepQueue[Visit]] = defaultdict(lambda: NStepQueue(constants.N_STEP, constants.GAMMA))
        self._life_penalty = constants.LIFE_PENALTY
        self._reward_total, self._reward_count = 0.0, 0
        self._ready: list[tuple[Visit, float]] = []

    def observe(self, transition: Transition, step: int, value_of: Callable[[np.ndarray], float]) -> None:
        """`value_of` gives the max Q of an observation in which the agent did not act."""
        replay = self._replay
        values = transition.extras["q"].max(axis=1).tolist()
        for env, source in enumerate(replay.add(transition)):
            queue, slot = self._queues[env], source % replay.capacity
            reward = self._penalized(float(transition.reward[env]), transition.life_lost[env])
            replay.values[slot], replay.rewards[slot] = values[env], reward
            if transition.first[env]:
                self._ready += queue.abandon()
            observation, key = transition.observation[env], transition.extras["keys"][env]
            visit = Visit(int(transition.action[env]), fingerprint(observation), key, step + env + 1, source)
            self._ready += queue.push(visit, values[env], reward)
            if transition.terminal[env]:
                self._ready += queue.finish(0.0)
            elif transition.last[env]:
                value = value_of(transition.next_observation[env])
                replay.values[replay.following[slot] % replay.capacity] = value
                self._ready += queue.finish(value)

    def _penalized(self, reward: float, life_lost: bool) -> float:
        """A lost life costs a multiple of the typical reward, whatever the game's scale."""
        if reward:
            self._reward_total, self._reward_count = self._reward_total + abs(reward), self._reward_count + 1
        return reward - self._life_penalty * self._reward_total / max(self._reward_count, 1) if life_lost else reward

    @property
    def is_due(self) -> bool:
        return len(self._ready) >= WRITE_BATCH

    def write(self) -> None:
        if not self._ready:
            return
        (visits, returns), self._ready = zip(*self._ready), []
        columns = _columns(visits)
        entries = Entries(columns["fingerprint"], columns["key"], np.array(returns), columns["step"], columns["source"])
        self._replay.set_returns(entries.sources, entries.returns)
        revisits = 0
        for action in np.unique(columns["action"]):
            chosen = columns["action"] == action
            revisits += self._memories[action].write(Entries(*(column[chosen] for column in entries)))
        self._averages.add("revisit_rate", revisits, len(visits))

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
            "rewards": [self._reward_total, self._reward_count],
            "ready": _columns(visit for visit, _ in self._ready),
            "returns": np.array([target for _, target in self._ready]),
        }

    def set_state(self, state: State) -> None:
        self._reward_total, self._reward_count = state["rewards"]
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
