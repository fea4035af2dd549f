"""Learns from the signed root of a reward's size in typical rewards, so that one jackpot does not drown the rest."""

from __future__ import annotations

import numpy as np

from nec.core.experience import Transition
from nec.core.rewards import TypicalReward
from nec.core.state import State
from nec.episodic.hooks import Addition


class RootRewards(Addition):
    key = "root_rewards"

    def __init__(self) -> None:
        self._typical = TypicalReward()

    def amend_transition(self, transition: Transition) -> Transition:
        rewards = transition.reward
        if not rewards.any():
            return transition
        self._typical.add(rewards.tolist())
        return transition._replace(reward=np.sign(rewards) * np.sqrt(np.abs(rewards) / self._typical.times(1)))

    def get_weights(self) -> State:
        return {"typical": self._typical.get_state()}  # the unit of the values

    def set_weights(self, weights: State) -> None:
        self._typical.set_state(weights["typical"])
