"""Training and acting from Python. docs/python.md has examples."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import signal
from pathlib import Path
from typing import Any

import numpy as np

from nec.config import Constants, Kind, Overrides
from nec.core.errors import UserError, unknown
from nec.core.experience import Decision, Spec
from nec.core.seeds import Stream, generator, globals_preserved
from nec.core.stopping import Stop
from nec.env.actions import actions_of
from nec.env.frames import FrameStack
from nec.env.protocol import make_task
from nec.episodic.explain.explanation import Explanation, explain
from nec.registry import agent_name, constants_for
from nec.run import experiment
from nec.run.demo import check_explainable, load_agent
from nec.run.plan import Plan, new_plan, open_source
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
    return constants_for(agent_name(agent), Kind(spec.is_image, spec.continuous), overrides)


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


class Policy:
    """Acts in your own loop, on the environment's own observations and actions."""

    def __init__(self, plan: Plan, gpu: int | None) -> None:
        self.env = make_task(plan.env, plan.constants)
        self._to_own, self._plan = actions_of(self.env.action_space), plan
        self.agent: Any = load_agent(plan, gpu, with_replay=True)
        self._stack = FrameStack(self.env.observation_space, plan.spec.window, plan.constants.IMAGE_SIZE, plan.reading)
        self._rng = generator(plan.seed, Stream.EVALUATION_ACTING)
        self.reset()

    def reset(self) -> None:
        """Call this when a new game begins, so that frames of the last one are forgotten."""
        self._decision: Decision | None = None

    def act(self, observation: Any) -> Any:
        previous = self._decision
        try:
            stacked = self._stack.push(observation) if previous else self._stack.start(observation)
        except ValueError as error:
            raise UserError(f"{error}. Give observations like those of `policy.env`.") from error
        carry = previous.carry if previous else self.agent.initial_carry(1)
        self._decision = self.agent.act(stacked[None], np.array([not previous]), carry, 0, self._rng, training=False)
        return self._to_own(self._decision.actions[0])

    def explain(self) -> Explanation:
        """The values and memories behind the latest action."""
        check_explainable(self._plan)
        if self._decision is None:
            raise UserError("there is no decision to explain yet. Call act() first.")
        return explain(self.agent, self._decision)

    def close(self) -> None:
        self.agent.close()
        self.env.close()
