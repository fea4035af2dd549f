"""Seeks rare states for as long as rewards say nothing, and tries every action in a state that recurs."""

from __future__ import annotations

import numpy as np

from nec.core.experience import Transition
from nec.core.state import State
from nec.episodic.additions.renewal import Renewal
from nec.episodic.hooks import Addition
from nec.episodic.learner import Learner
from nec.episodic.memory.memories import Memories
from nec.episodic.network import Estimate
from nec.episodic.policy import Odds
from nec.episodic.writer import Writer

ENOUGH_SIGNALS = 5  # one lucky reward is too little to find it again
RARE_REWARD_SHARE = 1e-3  # of a reward that comes among zeros: the bonus must not outweigh it
RECURRING_EPSILON = 0.05


class Novelty(Addition):
    key = "refresh"  # which pays its bonus

    def __init__(self, memories: Memories, writer: Writer, learner: Learner, is_on: bool) -> None:
        self._memories, self._writer, self._learner, self._is_on = memories, writer, learner, is_on
        self._first_reward: float | None = None
        self._rare_reward = 1.0  # the size of the first that is not 0, or a guess until then
        self._signals = 0 if is_on else ENOUGH_SIGNALS

    @property
    def is_seeking(self) -> bool:
        return self._signals < ENOUGH_SIGNALS

    def amend_odds(self, odds: Odds, estimate: Estimate) -> None:
        if not self._is_on:
            return
        rows = self._memories.rows_of(estimate.states)
        if rows.max() >= 0:
            recurs = rows.max(axis=1) >= 0
            odds.goes_first = odds.goes_first | (recurs[:, None] & (rows < 0))
            if self.is_seeking:  # which would otherwise end in a loop at the rarest of these states
                odds.epsilon = np.where(recurs, np.maximum(odds.epsilon, RECURRING_EPSILON), odds.epsilon)

    def amend_transition(self, transition: Transition) -> Transition:
        if self.is_seeking:
            if self._first_reward is None:
                self._first_reward = float(transition.reward[0])
            if self._first_reward == self._signals == 0 and transition.reward.any():
                self._learn_unit(transition)
            # To end is to get 0 for ever after. Until a reward differs from the rest, all policies look alike.
            ends_rewards = transition.terminal & (self._first_reward != 0)
            self._signals += int((ends_rewards | (transition.reward != self._first_reward)).sum())
        return transition

    def _learn_unit(self, transition: Transition) -> None:
        """All values so far are bonuses in a guessed unit, and the first reward tells the true one."""
        self._rare_reward = float(np.abs(transition.reward).max())
        self._learner.wait()
        self._writer.scale_values(self._rare_reward)
        transition.extras["q"] = transition.extras["q"] * self._rare_reward

    def amend_renewal(self, renewal: Renewal) -> None:
        """A bonus of mean 0 for rare steps. Later refreshes wash it out of the values again.

        A state that recurs adds no entry, so its neighbours never come nearer, and its visits have to count instead.
        """
        visits = np.maximum(renewal.visits, 1)
        distances = np.sqrt(renewal.square_distances).mean(axis=1) / np.sqrt(visits, dtype=np.float32)
        if self.is_seeking and distances.any():
            unit = abs(self._first_reward or 0) or RARE_REWARD_SHARE * self._rare_reward
            renewal.bonuses += unit * (distances / distances.mean() - 1)

    def before_demonstrations(self) -> None:
        self._signals = ENOUGH_SIGNALS

    def inherit(self, state: State) -> None:
        """A new search would write its bonuses over what the other run has learned."""
        if self._is_on and self.key in state:
            self.set_state(state[self.key])
        else:
            self._signals = ENOUGH_SIGNALS

    def get_state(self) -> State:
        return {"first_reward": self._first_reward, "rare_reward": self._rare_reward, "signals": self._signals}

    def set_state(self, state: State) -> None:
        self._first_reward, self._signals = state["first_reward"], state["signals"]
        self._rare_reward = state.get("rare_reward", 1.0)
