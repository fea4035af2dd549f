"""Which constants each agent has, with their defaults and presets."""

from __future__ import annotations

import types
from typing import Any, NamedTuple

from nec.config.defaults import dreamer, episodic, gradient, ppo, recurrent_sac, sac, shared
from nec.core.errors import UserError, unknown

_FILES = {
    "nec": [],
    "mfec": [],
    "ppo": [gradient, ppo],
    "sac": [gradient, sac],
    "recurrent-sac": [gradient, sac, recurrent_sac],
    "dreamer": [gradient, dreamer],
    "dreamer-v2": [gradient, dreamer],
}
_VARIANTS: dict[str, dict[str, Any]] = {"mfec": episodic.mfec, "dreamer-v2": dreamer.version_2}
AGENTS = tuple(_FILES)
EPISODIC_AGENTS = ("nec", "mfec")
PRESETS = {"paper": AGENTS, "myo-walk": ("recurrent-sac",)}


class Kind(NamedTuple):
    """All that defaults may depend on."""

    images: bool
    continuous: bool = False


def constants_in(module: types.ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if name.isupper()}


SHARED = constants_in(shared)


def check_names(agent: str, preset: str | None) -> None:
    if agent not in AGENTS:
        raise unknown("agent", agent, AGENTS)
    if preset is not None and preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)


def agent_constants(agent: str, kind: Kind) -> dict[str, Any]:
    """What an agent adds to the constants file, or changes in it."""
    values = {}
    for module in _FILES[agent]:
        values.update(constants_in(module))
    for module in _FILES[agent] if kind.images else ():
        values.update(module.for_images)
    values.update(_VARIANTS.get(agent, {}))
    if agent == "dreamer-v2" and kind == Kind(images=False, continuous=True):
        values.update(dreamer.version_2_for_continuous_vectors)
    return values


def preset_constants(agent: str, preset: str | None, kind: Kind) -> dict[str, Any]:
    if preset is None:
        return {}
    if agent not in PRESETS[preset]:
        raise UserError(f"the preset {preset} is not for {agent}. Use --agent {' or '.join(PRESETS[preset])}.")
    if preset == "myo-walk":
        return recurrent_sac.myo_walk
    if agent == "mfec":
        return episodic.mfec
    if dreamer in _FILES[agent]:
        published = dreamer.paper if agent == "dreamer" else dreamer.paper_2
        return {**published, **({} if kind.continuous else dreamer.paper_for_discrete)}
    module = [episodic, *_FILES[agent]][-1]
    return {**module.paper, **(getattr(module, "paper_for_images", {}) if kind.images else {})}
