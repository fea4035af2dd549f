"""What a user asks of `nec train`."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any, Callable, Sequence

from nec.config import Overrides
from nec.config.values import TEXT, checked_value, number, whole
from nec.core.errors import UserError
from nec.registry import agent_name

SHORTHANDS = {
    "steps": "FINAL_STEP",
    "col_workers": "COL_WORKERS",
    "grad_workers": "GRAD_WORKERS",
    "demonstrations": "DEMONSTRATIONS",
}
_RULES = {
    "label": TEXT,
    "seed": whole(0, 2**63 - 1),
    "envs": whole(1, 1024),
    "gpu": whole(-1, 63),
    "max_time": number(0, 1e9),
    "stop_at": number(-1e30, 1e30),
}


@dataclass
class Request:
    """One field per flag. None leaves the choice to the loaded run, or else to the default."""

    env: Any = None  # an id or, from Python, an environment or a function that makes one
    agent: Any = None  # a name or, from Python, a class, which becomes its name
    label: str | None = None
    outdir: str | os.PathLike | None = None
    logdir: str | os.PathLike | None = None
    seed: int | None = None
    max_time: float | None = None
    stop_at: float | None = None
    callbacks: Sequence[Callable[[Any], Any]] = ()
    envs: int | None = None
    gpu: int | None = None
    overrides: Overrides = field(default_factory=Overrides)
    load: str | os.PathLike | None = None
    resume: str | os.PathLike | None = None
    demo: bool = False
    explain: bool = False
    record: bool = False
    render: bool = False
    eval_render: bool = False
    profile: bool = False
    segments: str | os.PathLike | None = None
    cluster: str | None = None
    command: str | None = None  # as it was typed, for run.json

    def __post_init__(self) -> None:
        for name, rule in _RULES.items():
            if getattr(self, name) is not None:
                setattr(self, name, checked_value(f"--{name.replace('_', '-')}", rule, getattr(self, name)))
        for name in ("env", "outdir", "logdir", "load", "resume", "segments", "cluster"):
            if getattr(self, name) == "":
                raise UserError(f"--{name} is empty. Give it a value, or leave it out.")
        if self.agent is not None:
            self.agent = agent_name(self.agent)
        for broken, message in (
            (self.demo and not self.load, "--demo needs an agent to play with. Add --load RUN."),
            (self.explain and not self.demo, "--explain is for demos. Add --demo --load RUN."),
            (self.segments and not self.demo, "--segments keeps a demo's games. Add --demo --load RUN."),
            (
                not (isinstance(self.callbacks, (list, tuple)) and all(map(callable, self.callbacks))),
                "callbacks must be a list of functions, such as callbacks=[print].",
            ),
            (self.demo and self.stop_at is not None, "--stop-at ends training. Leave out --demo, or --stop-at."),
            (
                self.demo and self.overrides.sources.get("DEMONSTRATIONS") == "--demonstrations",
                "--demo only plays. To take in --demonstrations first, train with --steps 0.",
            ),
            (self.demo and self.cluster, "a demo plays in this process. Leave out --cluster."),
            (self.demo and self.profile, "--profile measures training. Leave out --demo, or --profile."),
            (
                self.resume and self.load,
                "--resume goes on with a run, and --load starts a new one. Choose one.",
            ),
        ):
            if broken:
                raise UserError(message)
