"""Explores more for as long as no reward has come, since there is nothing to exploit yet."""

from __future__ import annotations

import numpy as np

from nec.core.rewards import TypicalReward
from nec.episodic.hooks import Addition
from nec.episodic.network import Estimate
from nec.episodic.policy import Odds


class UntilFirstReward(Addition):
    def __init__(self, typical: TypicalReward, epsilon: float) -> None:
        self._typical, self._epsilon = typical, epsilon

    def amend_odds(self, odds: Odds, estimate: Estimate) -> None:
        if not self._typical.times(1):
            odds.epsilon = np.maximum(odds.epsilon, self._epsilon)
