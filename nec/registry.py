"""Agents, key parts and kernels by name. Each is imported when it is asked for.

A built-in name is short for a `module:Name`, so users' own classes come through the same door.
"""

from __future__ import annotations

import functools
import inspect
from typing import TYPE_CHECKING, Any, Mapping

from nec.config import Constants, Kind, Overrides
from nec.config.constant import Declared
from nec.config.needs import Needs
from nec.config.resolve import SAVED, constants_file, declarations, resolve
from nec.config.values import Rule
from nec.core.errors import UserError, unknown
from nec.core.imports import imported, is_import

if TYPE_CHECKING:
    from nec.core.agent import Agent
    from nec.core.experience import Spec

AGENTS = {
    "nec": "nec.episodic.needs:NecNeeds",
    "mfec": "nec.episodic.needs:MfecNeeds",
    "dqn": "nec.baselines.dqn.needs:DqnNeeds",
    "ppo": "nec.baselines.ppo.needs:PpoNeeds",
    "sac": "nec.baselines.sac.needs:SacNeeds",
    "recurrent-sac": "nec.baselines.sac.needs:RecurrentSacNeeds",
    "dreamer": "nec.baselines.dreamer.needs:DreamerNeeds",
    "dreamer-v2": "nec.baselines.dreamer.needs:DreamerV2Needs",
}
PROJECTIONS = {
    "gaussian": "nec.episodic.keys.projections:Gaussian",
    "orthogonal": "nec.episodic.keys.projections:Orthogonal",
    "smooth": "nec.episodic.keys.projections:Smooth",
    "things": "nec.episodic.keys.things:Things",
    "player": "nec.episodic.keys.player:AroundPlayer",
}
NETWORKS = {True: "nec.episodic.keys.layers:Layers"}
KERNELS = {
    "inverse": "nec.episodic.kernels:Inverse",
    "relative": "nec.episodic.kernels:Relative",
    "mean": "nec.episodic.kernels:Mean",
}
_given: dict[str, type] = {}  # classes that came as objects: a notebook's cannot be imported


def name_of(choice: Any, built_in: Mapping[Any, str]) -> Any:
    """The text that a run stores for a built-in name, a `module:Name` or a class. Raises ValueError."""
    if isinstance(choice, type):
        _given[f"{choice.__module__}:{choice.__qualname__}"] = choice
        choice = f"{choice.__module__}:{choice.__qualname__}"
    if isinstance(choice, str):
        choice = choice.strip() if is_import(choice) else choice.strip().lower()
    for name, home in built_in.items():
        if choice == home or (type(choice) is type(name) and choice == name):
            return name
    if not (is_import(choice) and all(choice.split(":"))):
        raise ValueError
    return choice


def _find(name: Any, built_in: Mapping[Any, str], *bases: type) -> Any:
    found = _given.get(name) or imported(built_in.get(name, name))
    if not (isinstance(found, type) and issubclass(found, bases)):
        raise UserError(f"{name} is not a nec.{bases[0].__name__}. Make it a subclass of that.")
    if inspect.isabstract(found):
        lacking = ", ".join(sorted(vars(found)["__abstractmethods__"]))
        raise UserError(f"{name} is not a whole {bases[0].__name__.lower()}: it lacks {lacking}. Add those methods.")
    return found


def part(base: type, built_in: Mapping[Any, str], *nothing: Any) -> Rule:
    """The rule of a constant that chooses a subclass of `base`. The values in `nothing` choose none."""
    return Rule(
        f"{', '.join(map(repr, [*built_in, *nothing]))}, a module:Name or a subclass of nec.{base.__name__}",
        lambda value: value if any(value is each for each in nothing) else name_of(value, built_in),
        lambda name: None if name in nothing else _find(name, built_in, base),
    )


def agent_name(agent: Any) -> str:
    try:
        return name_of(agent, AGENTS)
    except ValueError:
        hint = f"Choose from {', '.join(AGENTS)}, or give a subclass of nec.Agent, or its module:Name."
        raise unknown("agent", str(agent), AGENTS, hint) from None


def is_importable(name: Any) -> bool:
    """Whether another process would find an agent or a part by its name."""
    return not (is_import(name) and (name.startswith("__main__:") or "<" in name))


def needs_type(agent: str) -> type[Needs]:
    from nec.core.agent import Agent  # which imports NumPy, and --help does not wait for that

    found = _find(agent_name(agent), AGENTS, Agent, Needs)
    return found if issubclass(found, Needs) else _needs_of_agent(found)


@functools.lru_cache(maxsize=None)
def _needs_of_agent(agent: type[Agent]) -> type[Needs]:
    try:
        inspect.signature(agent if agent.__init__ is not object.__init__ else lambda: None).bind(*[None] * 4)
    except TypeError:
        raise UserError(
            f"the agent {agent.__name__} cannot be built. Give it __init__(self, spec, constants, seed, gpu)."
        ) from None
    base = agent.needs or Needs
    return type(agent.__name__, (base,), {"agent": agent, "declares": [*base.declares, *agent.declares]})


def declared_by(agent: str, values: Mapping[str, Any] | None = None) -> Declared:
    """The constants that an agent has, with those of the parts that `values` choose."""
    return declarations(needs_type(agent), values or {})


def constants_for(agent: str, kind: Kind, overrides: Overrides, saved: Mapping[str, Any] | None = None) -> Constants:
    """A constant that the agent does not have is refused, since it would be passed over in silence."""
    needs = needs_type(agent)
    if overrides.preset is not None and overrides.preset not in needs.presets(kind):
        raise _other_preset(overrides.preset, agent, kind)
    constants, declared = resolve(needs, kind, overrides, saved)
    constants.agent = agent_name(agent)
    for name in overrides.values.keys() - declared.keys():
        raise not_declared(name, overrides.sources.get(name, "--set"), {agent: declared})
    has_same_parts = all((saved or {}).get(name) == constants[name] for name in declared if declared[name].rule.find)
    for name in (saved or {}).keys() - declared.keys() if has_same_parts else ():
        raise UserError(f"{SAVED} have {name}, which {agent} does not. Is the run from a later release?")
    from_file, path = constants_file(kind)
    for name in from_file.keys() - declared.keys() - declared_by("nec", from_file).keys():
        raise not_declared(name, path, {"nec": declared_by("nec")})
    return constants


def new_constants(agent: str, kind: Kind, overrides: Overrides, saved: Mapping[str, Any] | None = None) -> Constants:
    """For a run that is not resumed: with what its constants imply for those that the user has not set."""
    implied = needs_type(agent).implied(constants_for(agent, kind, overrides, saved))
    unset = {name: implied[name] for name in implied.keys() - overrides.values.keys()}
    return constants_for(agent, kind, overrides.plus(unset, "--set"), saved)


def not_declared(name: str, source: str, chosen: Mapping[str, Declared]) -> UserError:
    """The error for a constant that none of the `chosen` agents has."""
    built_in = {agent: declared_by(agent) for agent in AGENTS}
    owners = ", ".join(agent for agent, declared in built_in.items() if name in declared)
    if owners:
        reason = next(filter(None, (needs_type(agent).lacks.get(name) for agent in chosen)), "")
        return UserError(
            f"{name} is a constant of {owners}, not of {', '.join(chosen)}. "
            + (reason or "Leave it out, or change --agent.")
        )
    known = [each for declared in (*built_in.values(), *chosen.values()) for each in declared]
    error = unknown("constant", name, known, "docs/constants.md and docs/agents.md lead to them all.")
    return UserError(f"{source}: {error}")


def _other_preset(preset: str, agent: str, kind: Kind) -> UserError:
    presets = {each: needs_type(each).presets(kind) for each in (*AGENTS, agent)}
    owners = " or ".join(each for each in presets if preset in presets[each])
    if owners:
        return UserError(f"the preset {preset} is not for {agent}. Use --agent {owners}.")
    return unknown("preset", preset, [name for names in presets.values() for name in names])


def needs_of(spec: Spec, constants: Constants) -> Needs:
    return needs_type(constants.agent)(spec, constants)


def make_agent(spec: Spec, constants: Constants, seed: int = 0, gpu: int | None = None, learns: bool = True) -> Agent:
    """The agent that the constants are for. One that only acts is quicker to build."""
    given = Overrides().plus(constants, "make_agent")  # they may have been assigned to since they were checked
    needs = needs_of(spec, constants_for(constants.agent, Kind.of(spec), given))
    needs.check_task()
    needs.check()
    return needs.build(seed, gpu, learns)
