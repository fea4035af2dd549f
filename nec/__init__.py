"""Neural Episodic Control. `docs/python.md` describes these names."""

from __future__ import annotations

import importlib
from typing import Any

__version__ = "0.9.1"

# Imported on first use, so that `nec --help` waits for no library.
_HOMES = {
    "Addition": "nec.episodic.hooks",
    "Agent": "nec.core.agent",
    "Constant": "nec.config.constant",
    "ConstantExplorer": "nec.core.explorer",
    "DND": "nec.episodic.memory.standalone",
    "Decision": "nec.core.experience",
    "EnvWrapper": "nec.env.wrapper",
    "Evaluator": "nec.trainer.evaluator",
    "Event": "nec.trainer.trainer",
    "FLAG": "nec.config.values",
    "INCIDENTAL": "nec.config.constant",
    "JsonLogger": "nec.log",
    "Kernel": "nec.episodic.kernels",
    "Keys": "nec.episodic.keys.part",
    "LinearDecayExplorer": "nec.core.explorer",
    "NECReplayBuffer": "nec.episodic.replay",
    "Nec": "nec.episodic.assemble",
    "Needs": "nec.config.needs",
    "Policy": "nec.run.policy",
    "Recorder": "nec.trainer.recorder",
    "RunError": "nec.core.errors",
    "STRUCTURAL": "nec.config.constant",
    "TfBoardLogger": "nec.log",
    "Trainer": "nec.trainer.trainer",
    "UserError": "nec.core.errors",
    "choice": "nec.config.values",
    "default_constants": "nec.api",
    "dump_constants": "nec.log",
    "list_of": "nec.config.values",
    "load": "nec.api",
    "make_agent": "nec.registry",
    "number": "nec.config.values",
    "optional": "nec.config.values",
    "tf": "nec.graph.tensorflow",
    "train": "nec.api",
    "whole": "nec.config.values",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nec' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
