"""The agents, by name. Each is imported when it is asked for."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nec.config import Constants
    from nec.config.needs import Needs
    from nec.core.agent import Agent
    from nec.core.experience import Spec

_EPISODIC = ("episodic.agent.EpisodicAgent", "episodic.needs.EpisodicNeeds")
_DREAMER = ("baselines.dreamer.agent.Dreamer", "baselines.dreamer.needs.DreamerNeeds")
_CLASSES = {
    "nec": _EPISODIC,
    "mfec": _EPISODIC,
    "ppo": ("baselines.ppo.agent.Ppo", "baselines.ppo.needs.PpoNeeds"),
    "sac": ("baselines.sac.agent.Sac", "baselines.sac.needs.SacNeeds"),
    "recurrent-sac": ("baselines.sac.recurrent_agent.RecurrentSac", "baselines.sac.needs.RecurrentSacNeeds"),
    "dreamer": _DREAMER,
    "dreamer-v2": _DREAMER,
}


def _imported(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"nec.{module}"), name)


def needs_of(spec: Spec, constants: Constants) -> Needs:
    return _imported(_CLASSES[constants.agent][1])(spec, constants)


def make_agent(spec: Spec, constants: Constants, seed: int = 0, gpu: int | None = None, learns: bool = True) -> Agent:
    """The agent that the constants are for. One that only acts is quicker to build. This call imports TensorFlow."""
    needs_of(spec, constants).check()
    classes = _CLASSES[constants.agent]
    options = {} if classes is _EPISODIC else {"learns": learns}
    return _imported(classes[0])(spec, constants, seed, gpu, **options)
