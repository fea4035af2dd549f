"""Explores more while no reward comes, since there is then nothing to exploit."""

from __future__ import annotations

import numpy as np

from nec.core.experience import Transition
from nec.core.rewards import TypicalReward
from nec.core.state import State
from nec.episodic.hooks import Addition
from nec.episodic.network import Estimate
from nec.episodic.policy import Odds


class Boredom(Addition):
    """Until the first reward, and again in an environment that has gone `patience` steps without one."""

    key = "boredom"

    def __init__(self, typical: TypicalReward, epsilon: float, patience: int | None) -> None:
        self._typical, self._epsilon, self._patience = typical, epsilon, patience or np.inf
        self._quiet = np.zeros(1, np.int64)  # by environment, or one for all

    def amend_odds(self, odds: Odds, estimate: Estimate) -> None:
        is_bored = (self._quiet > self._patience) | (not self._typical.times(1))
        odds.epsilon = np.maximum(odds.epsilon, self._epsilon * is_bored)

    def amend_transition(self, transition: Transition) -> Transition:
        self._quiet = (self._quiet + 1) * (transition.reward == 0)
        return transition

    def get_state(self) -> State:
        return {"quiet": self._quiet}

    def set_state(self, state: State) -> None:
        self._quiet = np.atleast_1d(state.get("quiet", 0))
