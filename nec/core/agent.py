"""The interface between the loop and every agent."""

from __future__ import annotations

import abc
from typing import TYPE_CHECKING, Any, ClassVar, Sequence

import numpy as np

from nec.core.experience import Arrays, Decision, Transition
from nec.core.state import State

if TYPE_CHECKING:
    from nec.config.constant import Constant
    from nec.config.needs import Needs


class Agent(abc.ABC):
    """Acts, observes and updates. Anything per game lives in the carry, which the caller holds.

    A run builds it as `cls(spec, constants, seed, gpu)`.
    """

    declares: ClassVar[Sequence[Constant]] = ()  # its own constants
    needs: ClassVar[type[Needs] | None] = None  # its checks, presets and estimate of RAM
    session: Any = None  # a Session if it has a graph, for TensorBoard's graph and the profiler
    version = 0  # how many gradient steps the weights have taken, for agents that workers hold copies of

    def devices(self) -> State:
        """Where each part of the agent really lives."""
        return {}

    def initial_carry(self, count: int) -> Arrays:
        """The carry for `count` games."""
        return {}

    @abc.abstractmethod
    def act(
        self,
        observation: np.ndarray,
        first: np.ndarray,
        carry: Arrays,
        step: int,
        rng: np.random.Generator,
        training: bool,
    ) -> Decision:
        """Choose an action for each observation. Changes nothing in the agent, so evaluating is harmless.

        The carry also has what came aside from the frames, such as the "legal" actions.
        """

    def take_in(self, games: Sequence[Sequence[Transition]]) -> None:
        """Learn from demonstrations, before the first step. For an agent that declares DEMONSTRATIONS."""
        raise NotImplementedError

    def prepare(self) -> bool:
        """Do a small piece of the learning that comes before the first step. False if none is left."""
        return False

    @abc.abstractmethod
    def observe(self, transition: Transition, step: int) -> None:
        """Take in one step of every training environment, made after `step` earlier agent steps."""

    def update(self, step: int) -> None:  # noqa: B027
        """Run the learning that is due once `step` agent steps have been made."""

    def take_metrics(self) -> dict[str, float]:
        """Losses and statistics since the last call."""
        return {}

    def pictures(self, step: int) -> Arrays:
        """RGB images and videos of what the agent has learned, by name. Changes nothing in the agent."""
        return {}

    def sample_keys(self) -> Arrays:
        """Some "keys" for TensorBoard's projector, perhaps their "pictures", and columns that describe them."""
        return {}

    @abc.abstractmethod
    def get_weights(self) -> State:
        """What acting needs."""

    @abc.abstractmethod
    def set_weights(self, weights: State) -> None: ...

    def inherit(self, state: State) -> None:
        """Start from another run's state, which may have nothing but "weights"."""
        self.set_weights(state["weights"])

    def get_state(self) -> State:
        """Everything that an exact resume needs, with `get_weights()` under "weights"."""
        return {"weights": self.get_weights()}

    def set_state(self, state: State) -> None:
        self.set_weights(state["weights"])

    def close(self) -> None:  # noqa: B027
        """Release threads and the graph."""
