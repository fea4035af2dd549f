"""A lost life costs a multiple of the typical reward, whatever the game's scale."""

from __future__ import annotations

import numpy as np

from nec.core.experience import Transition
from nec.core.rewards import TypicalReward
from nec.episodic.hooks import Addition


class LifePenalty(Addition):
    """It also keeps the typical reward up to date, since that must count the rewards as they were before it."""

    def __init__(self, typical: TypicalReward, penalty: float) -> None:
        self._typical, self._penalty = typical, penalty

    def amend_transition(self, transition: Transition) -> Transition:
        rewards, lives_lost = transition.reward.tolist(), transition.life_lost.tolist()
        for env, reward in enumerate(rewards):
            self._typical.add([reward])
            if lives_lost[env]:
                rewards[env] -= self._typical.times(self._penalty)
        return transition._replace(reward=np.array(rewards)) if any(lives_lost) else transition
