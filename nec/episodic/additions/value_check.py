"""Logs the values that the agent predicted in a game beside the discounted returns that then came."""

from __future__ import annotations

from nec.core.averages import Averages
from nec.core.experience import Transition
from nec.core.options import Options
from nec.core.state import State
from nec.episodic.hooks import Addition


class ValueCheck(Addition):
    """Both are means over the steps of finished games. Past a time limit, the last prediction stands in."""

    key = "value_check"

    def __init__(self, options: Options, gamma: float, averages: Averages) -> None:
        self._options, self._gamma, self._averages = options, gamma, averages
        # By environment: the steps, their predictions, their returns so far, and the next reward's weight in those
        self._sums: list[list[float]] = []

    def observe(self, transition: Transition, ids: list[int]) -> None:
        if "q" not in transition.extras:  # a demonstration
            return
        self._sums += [[0, 0.0, 0.0, 0.0] for _ in range(len(ids) - len(self._sums))]
        for env, taken in enumerate(self._options.taken(transition.action).tolist()):
            value = sum(transition.extras["q"].item(env, option) for option in taken) / len(taken)
            steps, predicted, real, weight = (0, 0.0, 0.0, 0.0) if transition.first[env] else self._sums[env]
            weight = self._gamma * weight + 1
            steps, predicted, real = steps + 1, predicted + value, real + weight * transition.reward.item(env)
            if transition.terminal[env] or transition.last[env]:
                rest = 0 if transition.terminal[env] else self._gamma * weight * value
                self._averages.add("predicted_value", predicted, steps)
                self._averages.add("real_return", real + rest, steps)
                steps, predicted, real, weight = 0, 0.0, 0.0, 0.0
            self._sums[env] = [steps, predicted, real, weight]

    def get_state(self) -> State:
        return {"sums": [list(each) for each in self._sums]}

    def set_state(self, state: State) -> None:
        self._sums = [list(each) for each in state.get("sums", [])]
