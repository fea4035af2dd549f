"""Where a part that the paper does not have may step in. `additions/` has those of the defaults."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Sequence

import numpy as np

from nec.core.experience import Arrays, Transition
from nec.core.state import State

if TYPE_CHECKING:
    from nec.episodic.memory.answer import Neighbours
    from nec.episodic.network import Estimate, Values
    from nec.episodic.policy import Choice, Odds
    from nec.graph.descent import Feeds
    from nec.graph.session import Session


class Addition:
    """Override only the hooks that you need. Those for acting may change their arguments, and nothing else."""

    key = ""  # where the agent's state has its own; several may share one
    is_resting = False  # while it is, `amend_values` must change nothing, and acting may skip its ops

    def __init_subclass__(cls) -> None:
        if not cls.key and {"get_state", "get_weights"} & set(vars(cls)):
            cls.key = cls.__name__  # or what it has learned would be lost in silence

    def amend_values(self, values: Values) -> Values:
        """In the graph of acting, so that a step stays one call."""
        return values

    def amend_estimate(self, estimate: Estimate) -> None:
        """Change the values on which the agent acts, and from which returns bootstrap."""

    def amend_sources(self, shares: np.ndarray, action: int, seen: Arrays) -> None:
        """For the explanation of a decision's `extras`: how much each action's memory says of this one's value."""

    def initial_carry(self, count: int) -> Arrays:
        return {}

    def amend_odds(self, odds: Odds, estimate: Estimate) -> None:
        """In training, before an action is drawn."""

    def amend_choice(self, choice: Choice, rng: np.random.Generator) -> None:
        """After it is drawn, also in evaluation."""

    def amend_transition(self, transition: Transition) -> Transition:
        """Before a step is stored, to change its reward or to take note of it."""
        return transition

    def observe(self, transition: Transition, ids: list[int]) -> None:
        """After it is stored, under these ids of the replay."""

    def amend_stored(self, ids: np.ndarray, returns: np.ndarray) -> np.ndarray:
        """What is written for these steps of the replay, and is the loss's target. Renewals do not pass here."""
        return returns

    def bind(self, session: Session) -> None:
        """For one that has built ops of its own in the network's graph."""

    def amend_neighbours(self, neighbours: Neighbours, feeds: Feeds) -> Neighbours:
        """In the graph of the loss, before they answer."""
        return neighbours

    def amend_presence(self, is_present: Any, rows: Any, feeds: Feeds) -> Any:
        """In the graph of the loss: which of the neighbours' `rows` may answer."""
        return is_present

    def amend_error(self, error: Any, feeds: Feeds) -> Any:
        """In the graph: Q(s, a) - R for each replayed step."""
        return error

    def amend_loss(self, loss: Any, feeds: Feeds) -> Any:
        """In the graph, to add a term."""
        return loss

    def amend_batch(self, batch: dict[str, Any], observations: np.ndarray, actions: np.ndarray) -> None:
        """Give a value to each feed that the hooks in the graph have made."""

    def run_if_due(self) -> None:
        """Between two updates, the one moment at which the memories may change."""

    def before_demonstrations(self) -> None:
        """Their steps are about to pass through `amend_transition` and `observe`."""

    def after_demonstrations(self, returns: np.ndarray) -> None:
        """They have, and their keys are about to be made."""

    def inherit(self, state: State) -> None:
        """Go on from another run's agent, which may have nothing but "weights"."""

    def get_weights(self) -> State:
        """What acting needs. It is saved apart from the state."""
        return {}

    def set_weights(self, weights: State) -> None:
        """Takes what `get_weights` gave."""

    def get_state(self) -> State:
        return {}

    def set_state(self, state: State) -> None:
        """Takes what is under `key`."""

    def close(self) -> None:
        """Before the session closes."""


def hooks(additions: Sequence[Any], name: str) -> list[Callable[..., Any]]:
    """The methods of this name that do something, in order."""
    idle = getattr(Addition, name, None)
    return [getattr(each, name) for each in additions if getattr(type(each), name, idle) is not idle]
