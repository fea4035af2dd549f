"""Training and acting from Python. docs/python.md has examples."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import signal
from pathlib import Path
from typing import Any

from nec.config import Constants, Kind, Overrides
from nec.core.errors import unknown
from nec.core.experience import Spec
from nec.core.seeds import globals_preserved
from nec.core.stopping import Stop
from nec.registry import agent_name, new_constants
from nec.run import experiment
from nec.run.plan import new_plan, open_source
from nec.run.policy import Policy
from nec.run.request import SHORTHANDS, Request

_TRAINING_OPTIONS = {field.name for field in dataclasses.fields(Request)} - {
    "env",
    "overrides",
    "demo",
    "explain",
    "segments",
    "command",
}


def train(env: Any = None, *, preset: str | None = None, **options: Any) -> Path:
    """Do what `nec train` does, and return the run's folder.

    `env` is an id, an environment (which is copied) or a function that makes one. Options in lower case are
    flags, and those in upper case are constants.
    """
    constants = {name: options.pop(name) for name in list(options) if name.isupper()}
    short = {name: options.pop(flag, None) for flag, name in SHORTHANDS.items()}
    constants.update({name: value for name, value in short.items() if value is not None})
    for name in options.keys() - _TRAINING_OPTIONS:
        raise unknown("option", name, [*_TRAINING_OPTIONS, *SHORTHANDS], "Constants are written in upper case.")
    stop = Stop()
    with globals_preserved():
        request = Request(env, overrides=Overrides(preset).plus(constants, "nec.train"), **options)
        folder = experiment.train(request, stop)
    if stop.signal == signal.SIGINT:
        raise KeyboardInterrupt
    if stop.signal:
        os.kill(os.getpid(), stop.signal)  # now that the run is saved, let the signal do what it would have
    return folder


def default_constants(spec: Spec, agent: Any = "nec", preset: str | None = None, **changes: Any) -> Constants:
    """The constants for a task, to build an agent with `make_agent`."""
    values = {"STATE_WINDOW": spec.window, **({"IMAGE_SIZE": spec.frame_shape[0]} if spec.is_image else {}), **changes}
    overrides = Overrides(preset).plus(values, "nec.default_constants")
    return new_constants(agent_name(agent), Kind.of(spec), overrides)


def load(
    run: str | os.PathLike,
    env: Any = None,
    *,
    agent: Any = None,
    seed: int = 0,
    gpu: int | None = None,
    **constants: Any,
) -> Policy:
    """A saved agent, from a run's name, its folder or one checkpoint. `env` defaults to the run's.

    A module that the run has used must be named again: as `env`, as `agent` or in its constant.
    """
    with contextlib.ExitStack() as cleanup:
        request = Request(env, agent, seed=seed, gpu=gpu, overrides=Overrides().plus(constants, "nec.load"))
        return Policy(new_plan(request, open_source(run, cleanup)), request.gpu)
