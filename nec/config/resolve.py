"""Combines the sources of constants."""

from __future__ import annotations

import importlib.util
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Mapping

from nec.config.files import read_constants
from nec.config.presets import AGENTS, EPISODIC_AGENTS, SHARED, Kind, agent_constants, check_names, preset_constants
from nec.config.rules import FILE_RULES, LOOP, Constants, checked
from nec.core.errors import UserError


@dataclass(frozen=True)
class Overrides:
    """What the user asked for: a preset, then checked values from --constants and --set."""

    preset: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)


def file_defaults(for_images: bool) -> dict[str, Any]:
    module = importlib.util.find_spec("atari_constants" if for_images else "box_constants")
    assert module is not None and module.origin is not None
    values = read_constants(Path(module.origin))
    missing = [name for name in FILE_RULES if name not in values]
    if missing:
        raise UserError(f"{module.origin} must define every constant. Add {', '.join(missing)}, or rename the file.")
    check_belonging(values, "nec")
    return values


def names_of(agent: str) -> set[str]:
    """The constants that an agent has."""
    return {*(FILE_RULES if agent in EPISODIC_AGENTS else LOOP), *SHARED, *agent_constants(agent, Kind(images=False))}


def check_belonging(values: Mapping[str, Any], *agents: str) -> None:
    """A constant that none of the agents has would be passed over in silence."""
    for name in sorted(values.keys() - {name for agent in agents for name in names_of(agent)}):
        if name == "GRAD_WORKERS":
            raise UserError(
                "gradient workers would each need a copy of the memories, which episodic control never makes. "
                "Leave out --grad-workers; --col-workers spreads its environments."
            )
        owners = ", ".join(agent for agent in AGENTS if name in names_of(agent))
        raise UserError(
            f"{name} is a constant of {owners}, not of {', '.join(agents)}. Leave it out, or change --agent."
        )


def resolve_constants(
    agent: str, kind: Kind, overrides: Overrides, saved: Mapping[str, Any] | None = None
) -> Constants:
    """Later sources win: the constants file, the agent's own, a loaded run's, the preset, the user's values."""
    check_names(agent, overrides.preset)
    check_belonging({**(saved or {}), **overrides.values}, agent)
    names, constants = names_of(agent), Constants()
    constants.agent = agent
    from_file = {name: value for name, value in file_defaults(kind.images).items() if name in names}
    for values in (
        {**from_file, **SHARED, **from_file},  # the file's first, for the reader of constants.json
        agent_constants(agent, kind),
        saved or {},
        preset_constants(agent, overrides.preset, kind),
    ):
        constants.update(checked(values, "the run's constants"))
    constants.update(overrides.values)
    return constants
