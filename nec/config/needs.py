"""What an agent asks of its task, its constants and the machine. None of it needs TensorFlow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, ClassVar, Mapping, Sequence

from nec.config.constant import Constant, Constants, Kind, by_name, earlier_values
from nec.core.errors import UserError
from nec.core.imports import imported

if TYPE_CHECKING:
    from nec.core.agent import Agent
    from nec.core.experience import Spec
    from nec.core.state import State


class Needs:
    """As it stands, it suits an agent that takes any task and needs no RAM to speak of."""

    agent: ClassVar[str | Callable[..., Agent]]  # its class, or that one's `module:Name`
    declares: ClassVar[Sequence[Constant]] = ()  # beside the loop's
    lacks: ClassVar[Mapping[str, str]] = {}  # why it does not have some constant of other agents
    explains: ClassVar[bool] = False  # whether memories stand behind its decisions
    has_copies: ClassVar[bool] = False  # whether workers can act with copies of it
    honours_masks: ClassVar[bool] = False  # whether it keeps to the legal actions in its carry
    takes_factors: ClassVar[bool] = False  # whether it chooses each dimension of a large action space apart
    takes_vector: ClassVar[bool] = False  # whether it takes a vector beside an image; otherwise both are flattened

    def __init__(self, spec: Spec, constants: Constants) -> None:
        self.spec, self.constants = spec, constants

    @classmethod
    def variant(cls, kind: Kind) -> dict[str, Any]:
        """Defaults that win over the declared ones, for an agent that is another under other constants."""
        return {}

    @classmethod
    def presets(cls, kind: Kind) -> dict[str, dict[str, Any]]:
        return {}

    @classmethod
    def published(cls, *values: Mapping[str, Any]) -> dict[str, Any]:
        """A paper's values. It knows nothing of the constants that were added later, so those are as `before`."""
        named = {name: value for each in values for name, value in each.items()}
        return {**earlier_values(by_name(cls.declares).values()), "GRID_SURROUNDINGS": False, **named}

    @classmethod
    def continued(cls, constants: Mapping[str, Any], saved: State) -> dict[str, Any]:
        """What changes in a run's constants for one that goes on from its checkpoint `saved`, with --load."""
        return {}

    @classmethod
    def implied(cls, constants: Mapping[str, Any]) -> dict[str, Any]:
        """What a new run's constants imply for others, unless the user has set those."""
        return {}

    def build(self, seed: int, gpu: int | None, learns: bool) -> Agent:
        return self._agent_type()(self.spec, self.constants, seed, gpu)

    @classmethod
    def _agent_type(cls) -> Callable[..., Agent]:
        return imported(cls.agent) if isinstance(cls.agent, str) else cls.agent

    @property
    def wants_screens(self) -> bool:
        """Whether it also looks at images at their own size."""
        return False

    @property
    def emulators(self) -> int:
        """How many Atari games it plays at once, unless --envs says. Other tasks may not bear being made many times."""
        return 1

    def check_task(self) -> None:
        agent = self.constants.agent
        if self.spec.masked and not self.honours_masks:
            raise UserError(
                f"this environment masks illegal actions, and {agent} cannot keep to a mask. Use --agent nec, dqn or "
                "ppo, or add --set ACTION_MASKS=False to let it try any action."
            )
        if self.spec.factors and not self.takes_factors:
            raise UserError(
                f"this task has {self.spec.describe()}, and {agent} would have to list every combination. "
                "Use --agent nec, or wrap the environment to offer fewer actions."
            )

    def check(self) -> None:
        """Refuse constants that do not fit each other or the task."""

    def check_training(self, envs: int, is_new: bool) -> None:
        """Refuse what only training on this many environments cannot do."""

    def check_saved(self, run: State, agent: State) -> None:
        """Refuse a checkpoint that the agent could not take. Its structural constants are known to fit."""

    def footprint(self, loaded: State | None = None) -> dict[str, float]:
        """Bytes at FINAL_STEP, by the constant that lowers them. `loaded` is the agent that it starts from."""
        return {}

    def reservations(self) -> dict[str, float]:
        """The largest single arrays. They take RAM only as they fill, but the system refuses one beyond its RAM."""
        return {}

    def learning_steps(self, envs: int) -> tuple[int, int]:
        """A step by which learning is under way, and the steps from one update to the next."""
        return 0, envs

    def _require_discrete(self) -> None:
        if self.spec.continuous:
            raise UserError(
                f"these actions are continuous, and {self.constants.agent} needs a few levels of each. "
                "Give EnvWrapper action_levels=5."
            )

    def _require_order(self, smaller: str, larger: str) -> None:
        low, high = self.constants[smaller], self.constants[larger]
        if low > high:
            raise UserError(
                f"{smaller} ({low:,}) is larger than {larger} ({high:,}). Lower {smaller} or raise {larger}."
            )
