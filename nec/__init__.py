"""Neural Episodic Control. `docs/python.md` describes these names."""

from __future__ import annotations

import importlib
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that `nec --help` waits for no library.
_HOMES = {
    "Agent": "nec.core.agent",
    "ConstantExplorer": "nec.core.explorer",
    "EnvWrapper": "nec.env.wrapper",
    "Evaluator": "nec.trainer.evaluator",
    "JsonLogger": "nec.log",
    "LinearDecayExplorer": "nec.core.explorer",
    "NECReplayBuffer": "nec.episodic.replay",
    "Policy": "nec.api",
    "Recorder": "nec.trainer.recorder",
    "RunError": "nec.core.errors",
    "TfBoardLogger": "nec.log",
    "Trainer": "nec.trainer.trainer",
    "UserError": "nec.core.errors",
    "default_constants": "nec.api",
    "dump_constants": "nec.log",
    "load": "nec.api",
    "make_agent": "nec.registry",
    "train": "nec.api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nec' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
