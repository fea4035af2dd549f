"""Pools the runs that differ in nothing but their seed."""

from __future__ import annotations

import functools
import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Sequence

import numpy as np

from nec.study.runs import Run
from nec.study.statistics import interquartile_mean, interval


@dataclass
class Group:
    """Curves over the steps that every seed has reached."""

    label: str
    runs: list[Run]
    steps: np.ndarray
    seconds: np.ndarray  # the median over seeds
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def task(self) -> str:
        return self.runs[0].task

    def first_reaching(self, score: float) -> int | None:
        """The position of the first point at or above `score`."""
        reached = np.flatnonzero(self.mean >= score)
        return int(reached[0]) if len(reached) else None


def group_runs(runs: Sequence[Run]) -> tuple[list[Group], list[str]]:
    """The groups, and notes on what was left out or kept apart."""
    notes = [f"{run.name} has no score yet, and is left out." for run in runs if not len(run.steps)]
    pools: dict[str, dict[int, Run]] = defaultdict(dict)
    for run in sorted((run for run in runs if len(run.steps)), key=lambda run: -run.steps[-1]):
        key = json.dumps([run.task, run.agent, run.settings, run.protocol], sort_keys=True)
        twin = pools[key].setdefault(run.seed, run)
        if twin is not run:
            notes.append(f"{run.name} repeats the settings and seed of {twin.name}, and is counted once.")
    members = [[pool[seed] for seed in sorted(pool)] for _, pool in sorted(pools.items())]
    firsts = [pool[0] for pool in members]
    for task in sorted({run.task for run in firsts}):
        differing = _differing([run.protocol for run in firsts if run.task == task])
        if differing:
            notes.append(f"the protocols of {task} differ in {', '.join(differing)}: those runs are not pooled.")
    groups = []
    for pool in members:
        label, steps = _label(pool[0], firsts), functools.reduce(np.intersect1d, [run.steps for run in pool])
        if len(steps):
            groups.append(_pooled(label, pool, steps))
        else:
            notes.append(f"the seeds of {label} on {pool[0].task} share no evaluation step, and are left out.")
    return groups, notes


def _differing(settings: Sequence[dict[str, Any]]) -> list[str]:
    names = dict.fromkeys(name for each in settings for name in each)
    return [name for name in names if any(each.get(name) != settings[0].get(name) for each in settings)]


def _label(run: Run, firsts: Sequence[Run]) -> str:
    """The agent and its preset, then whatever else sets this group apart on its task."""
    on_task = [other for other in firsts if other.task == run.task]
    alike = [other for other in on_task if (other.agent, other.preset) == (run.agent, run.preset)]
    words = [f"{name}={run.settings.get(name)}" for name in _differing([other.settings for other in alike])]
    words += [
        f"{name}={run.protocol[name]}" for name in _differing([o.protocol for o in on_task]) if name in run.protocol
    ]
    return " ".join([run.agent, *filter(None, [run.preset]), *words])


def _pooled(label: str, runs: list[Run], steps: np.ndarray) -> Group:
    scores = np.array([run.scores[np.searchsorted(run.steps, steps)] for run in runs])
    seconds = np.median([run.seconds[np.searchsorted(run.steps, steps)] for run in runs], axis=0)
    return Group(label, runs, steps, seconds, interquartile_mean(scores), *interval(scores))
