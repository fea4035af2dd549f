"""The steps since the last update, and their advantages."""

from __future__ import annotations

import math

import numpy as np

from nec.baselines.gradient.rewards import Moments
from nec.core.experience import Arrays, Transition
from nec.core.state import State

REWARD_LIMIT = 10.0  # deviations of the return


class Rollout:
    def __init__(self) -> None:
        self._steps: list[Arrays] = []
        self.size, self.is_cut_off = 0, False

    def add(self, transition: Transition) -> None:
        self._steps.append(
            {
                "env": np.array(transition.env_numbers),
                "first": transition.first,
                "reward": transition.reward,
                "next_observation": transition.next_observation,
                "terminal": transition.terminal,
                "last": transition.last,
                **transition.extras,
            }
        )
        self.size += len(transition.reward)
        self.is_cut_off = transition.cut_off

    def _joined(self) -> Arrays:
        return {name: np.concatenate([step[name] for step in self._steps]) for name in self._steps[0]}

    def take(self) -> Arrays:
        """One environment's steps after another's. "is_end" marks each whose successor is not the next row."""
        rows = self._joined()
        self._steps, self.size, self.is_cut_off = [], 0, False
        order = np.argsort(rows["env"], kind="stable")
        rows = {name: column[order] for name, column in rows.items()}
        is_followed = np.append((np.diff(rows["env"]) == 0) & ~rows["first"][1:], False)
        return {**rows, "is_end": rows["last"] | ~is_followed}

    def get_state(self) -> State:
        return self._joined() if self._steps else {}

    def set_state(self, state: State) -> None:
        self._steps, self.size = ([dict(state)], len(state["env"])) if state else ([], 0)


def advantages(
    rewards: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    terminal: np.ndarray,
    is_end: np.ndarray,
    gamma: float,
    trace: float,
) -> np.ndarray:
    """GAE. A time limit or the rollout's end cuts the trace, but only a terminal step does not bootstrap."""
    assert rewards.shape == values.shape == next_values.shape == terminal.shape == is_end.shape == (len(rewards),)
    deltas = rewards + gamma * ~terminal * next_values - values
    decays = gamma * trace * ~(terminal | is_end)
    result = [0.0]
    for delta, decay in zip(deltas[::-1].tolist(), decays[::-1].tolist()):
        result.append(delta + decay * result[-1])
    return np.array(result[:0:-1])


class RewardScale:
    """Divides rewards by the running deviation of the discounted sum of those before them."""

    def __init__(self, gamma: float) -> None:
        self._gamma, self.moments = gamma, Moments()
        self._sums: dict[int, float] = {}  # by environment

    def __call__(self, rewards: np.ndarray, envs: np.ndarray, first: np.ndarray) -> np.ndarray:
        sums = []
        for reward, env, is_first in zip(rewards.tolist(), envs.tolist(), first.tolist()):
            self._sums[env] = reward + (0 if is_first else self._gamma * self._sums.get(env, 0))
            sums.append(self._sums[env])
        self.moments.add(np.array(sums))
        deviation = math.sqrt(self.moments.variance) or self.moments.root_mean_square or 1
        return np.clip(rewards / deviation, -REWARD_LIMIT, REWARD_LIMIT)

    def get_state(self) -> list:
        return sorted(self._sums.items())

    def set_state(self, state: list) -> None:
        self._sums = dict(state)
