"""The memories hold only what a return has above the head's value of its state, R - V(s).

Each action's neighbours lie in other states, and the differences between those would drown that between the actions.
`head_returns.py` keeps the stored baselines current.
"""

from __future__ import annotations

import numpy as np

from nec.core.experience import LEGAL, Transition
from nec.core.options import Options
from nec.episodic.hooks import Addition
from nec.episodic.network import Estimate
from nec.episodic.replay import NECReplayBuffer


class Baseline(Addition):
    """`share` is the head's, whose part of a value an estimate has as `added`."""

    def __init__(self, options: Options, replay: NECReplayBuffer, share: float) -> None:
        self._options, self._replay, self._share = options, replay, share
        self.values = replay.add_column("baselines")

    def amend_estimate(self, estimate: Estimate) -> None:
        """The memories' share gets the baseline back."""
        best = self._options.best_values(estimate.added, estimate.aside.get(LEGAL))
        missing = best[:, None] * (1 / self._share - 1)
        estimate.q[:] += missing
        estimate.added[:] += missing

    def observe(self, transition: Transition, ids: list[int]) -> None:
        if "added" in transition.extras:  # a demonstration has none
            values = self._options.best_values(transition.extras["added"], transition.aside.get(LEGAL))
            self.values[self._replay.slots(np.array(ids))] = values

    def amend_stored(self, ids: np.ndarray, returns: np.ndarray) -> np.ndarray:
        return returns - self.values[self._replay.slots(ids)]
