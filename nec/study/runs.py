"""Reads run folders, including ones that are still being written."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from nec import registry
from nec.config.common import EVAL_EPSILON
from nec.config.constant import INCIDENTAL, PROTOCOL, tagged
from nec.config.loop import LOOP
from nec.config.resolve import with_earlier_values
from nec.core.errors import UserError
from nec.core.state import State
from nec.log import read_lines
from nec.storage.checkpoints import record_of
from nec.storage.run_folder import RESULTS, is_run, run_name, under

TRAINING_POINTS = 20
RECENT_GAMES = 10
_OF_PLUG_INS = {**LOOP, "EVAL_EPSILON": EVAL_EPSILON.using(before=0.0)}
# What runs without a recorded task are named after, when that says nothing about it
_ANONYMOUS = re.compile(
    r"<lambda>|partial|TimeLimit|OrderEnforcing|PassiveEnvChecker|.*(Observation|Reward|Action|Wrapper)"
)


@dataclass
class Run:
    name: str
    task: str
    agent: str
    preset: str | None
    seed: int
    target: float | None  # the score at which Gym calls the task solved
    settings: dict[str, Any]
    protocol: dict[str, Any]  # what a score means
    is_finished: bool
    steps: np.ndarray
    scores: np.ndarray
    seconds: np.ndarray
    label: str | None = None
    created: str = ""
    code: str | None = None
    facts: dict[str, str] = field(default_factory=dict)  # of its task, inputs and code, as far as they are recorded

    @property
    def is_atari(self) -> bool:
        return "frames_per_step" in self.protocol


def find_runs(names: Sequence[str]) -> list[Path]:
    """The runs in and below the named folders, each once."""
    found: dict[Path, Path] = {}
    for name in names:
        folder = under(Path(), name) if under(Path(), name).exists() else under(RESULTS, name)
        if folder.is_file():
            continue  # a pattern such as results/study/* matches the runs' .log files too
        if not folder.is_dir():
            raise UserError(f"there is no folder {name}. Give the folder of a run or of a sweep.")
        for run in [folder] if is_run(folder) else sorted(path.parent for path in folder.rglob("run.json")):
            found.setdefault(run.resolve(), run)
    if not found:
        raise UserError(f"there is no run in {', '.join(names)}. Give the folder of a run or of a sweep.")
    return list(found.values())


def code_name(revision: State | None) -> str:
    """Short, and the same for commits that change no source."""
    return (
        revision["source"][:7] + (revision["own_code"] and f"-{revision['own_code'][-7:]}") if revision else "unknown"
    )


def read_run(folder: Path) -> Run:
    try:
        return _run(folder, record_of(folder))
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"the files in {folder} are not those of a run: {error!r}. Leave it out.") from error


def _run(folder: Path, record: State) -> Run:
    # A plug-in is never imported here, so its constants are plain data.
    declared = registry.declared_by(record["agent"]) if record["agent"] in registry.AGENTS else _OF_PLUG_INS
    constants = with_earlier_values(record["constants"], declared)
    metrics = read_lines(folder / "metrics.json")
    timed_steps, times = ([0, *(line[name] for line in metrics)] for name in ("step", "time"))
    of_protocol = tagged(declared, PROTOCOL)
    is_evaluated = bool(constants["EVAL_EPISODES"])
    protocol = {
        **(record["atari_protocol"] or {}),
        **{name: constants[name] for name in of_protocol if is_evaluated or not name.startswith("EVAL_")},
        "scores": "evaluation" if is_evaluated else "training",
    }
    if is_evaluated:
        lines = read_lines(folder / "evaluation.json")
        steps, scores = (np.array([line[name] for line in lines], float) for name in ("step", "reward"))
    else:
        steps, scores = training_curve(read_lines(folder / "train.json"), constants["FINAL_STEP"], timed_steps[-1])
    apart = {*of_protocol, *tagged(declared, INCIDENTAL), "STICKY_ACTIONS"}
    settings = {name: value for name, value in constants.items() if name not in apart}
    name, label, revisions = str(run_name(folder)), record.get("label"), record.get("revisions", [None])
    code = "+".join(dict.fromkeys(map(code_name, revisions))) if revisions[0] else None
    facts = {**record.get("task", {}).get("settings", {}), **record.get("inputs", {})}
    if not record.get("env_is_id", True):
        facts["spaces"] = str([record["spec"][field] for field in ("frame_shape", "actions")])
        if "task" not in record and not label and _ANONYMOUS.fullmatch(record["env"]):
            facts["unidentified task of"] = name
    return Run(
        name=name,
        task=protocol.pop("game", record["env"]),
        agent=record["agent"],
        preset=record["preset"],
        seed=record["seed"],
        target=record["reward_threshold"],
        settings={**settings, "envs": record["envs"], "load": record["load"]},
        protocol=protocol,
        is_finished=bool(len(steps) and steps[-1] >= constants["FINAL_STEP"]),
        steps=steps.astype(np.int64),
        scores=scores,
        seconds=np.interp(steps, timed_steps, times),
        label=label and str(label),
        created=record.get("created", ""),
        code=code,
        facts={**facts, "code": code} if code and not label else facts,  # one label vouches for several revisions
    )


def training_curve(games: list[dict[str, Any]], final_step: int, reached: int) -> tuple[np.ndarray, np.ndarray]:
    """For a run that does not evaluate: the mean of its latest games, at even intervals."""
    grid = np.unique(np.linspace(0, final_step, TRAINING_POINTS + 1).round())
    ended = np.searchsorted([game["step"] for game in games], grid, side="right")
    kept = (ended > 0) & (grid <= reached)
    scores = [np.mean([game["reward"] for game in games[max(0, end - RECENT_GAMES) : end]]) for end in ended[kept]]
    return grid[kept], np.array(scores)
