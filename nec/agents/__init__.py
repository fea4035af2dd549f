"""The agents, by name."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nec.agents.episodic.agent import EpisodicAgent
    from nec.config import Constants
    from nec.experience import Spec


def make_agent(spec: Spec, constants: Constants, seed: int = 0, gpu: int | None = None) -> EpisodicAgent:
    """NEC and MFEC are one implementation under two sets of constants. This call imports TensorFlow."""
    from nec.agents.episodic.agent import EpisodicAgent

    return EpisodicAgent(spec, constants, seed, gpu)
