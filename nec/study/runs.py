"""Reads run folders, including ones that are still being written."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from nec.config.files import read_constants
from nec.config.presets import SHARED
from nec.config.rules import INCIDENTAL
from nec.core.errors import UserError
from nec.storage.run_folder import RESULTS, is_run, read_description, run_name, under

TRAINING_POINTS = 20
RECENT_GAMES = 10
_SCORING = ("EVAL_EPSILON", "EVAL_MAX_STEPS", "EVAL_IDLE_STEPS")
_TASK = ("ENV_KWARGS", "ACTION_REPEAT", "TIME_LIMIT", "PIXELS")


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

    @property
    def is_atari(self) -> bool:
        return "frames_per_step" in self.protocol


def read_lines(path: Path) -> list[dict[str, Any]]:
    """A last line with no end is still being written, and is passed over."""
    if not path.is_file():
        return []
    *lines, unfinished = path.read_bytes().split(b"\n")
    rows = []
    for number, line in enumerate([*lines, unfinished], 1):
        try:
            rows += [json.loads(line)] if line.strip() else []
        except ValueError as error:
            if number <= len(lines):
                raise UserError(f"line {number} of {path} is not JSON. Repair it, or leave this run out.") from error
    return rows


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


def read_run(folder: Path) -> Run:
    description, constants = read_description(folder), {**SHARED, **read_constants(folder / "constants.json")}
    try:
        return _run(folder, description, constants)
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"the files in {folder} are not those of a run: {error!r}. Leave it out.") from error


def _run(folder: Path, description: dict[str, Any], constants: dict[str, Any]) -> Run:
    metrics = read_lines(folder / "metrics.json")
    timed_steps, times = ([0, *(line[name] for line in metrics)] for name in ("step", "time"))
    protocol = {**(description["atari_protocol"] or {}), **{name: constants[name] for name in _TASK}}
    if constants["EVAL_EPISODES"]:
        lines = read_lines(folder / "evaluation.json")
        steps, scores = (np.array([line[name] for line in lines], float) for name in ("step", "reward"))
        protocol.update({name: constants[name] for name in _SCORING}, scores="evaluation")
    else:
        steps, scores = training_curve(read_lines(folder / "train.json"), constants["FINAL_STEP"], timed_steps[-1])
        protocol.update(scores="training")
    settings = {name: value for name, value in constants.items() if name not in (*INCIDENTAL, *_SCORING, *_TASK)}
    settings.pop("STICKY_ACTIONS", None)
    return Run(
        name=str(run_name(folder)),
        task=protocol.pop("game", description["env"]),
        agent=description["agent"],
        preset=description["preset"],
        seed=description["seed"],
        target=description["reward_threshold"],
        settings={**settings, "envs": description["envs"], "load": description["load"]},
        protocol=protocol,
        is_finished=bool(len(steps) and steps[-1] >= constants["FINAL_STEP"]),
        steps=steps.astype(np.int64),
        scores=scores,
        seconds=np.interp(steps, timed_steps, times),
    )


def training_curve(games: list[dict[str, Any]], final_step: int, reached: int) -> tuple[np.ndarray, np.ndarray]:
    """For a run that does not evaluate: the mean of its latest games, at even intervals."""
    grid = np.unique(np.linspace(0, final_step, TRAINING_POINTS + 1).round())
    ended = np.searchsorted([game["step"] for game in games], grid, side="right")
    kept = (ended > 0) & (grid <= reached)
    scores = [np.mean([game["reward"] for game in games[max(0, end - RECENT_GAMES) : end]]) for end in ended[kept]]
    return grid[kept], np.array(scores)
