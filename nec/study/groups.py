"""Pools the runs that differ in nothing but their seed."""

from __future__ import annotations

import functools
import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Mapping, Sequence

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
    scores: np.ndarray  # [seeds, steps]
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
    alike = defaultdict(list)
    for run in (run for run in runs if len(run.steps)):
        alike[json.dumps([run.task, run.label or "", run.agent, run.settings, run.protocol], sort_keys=True)].append(
            run
        )
    pools = [_one_per_seed(pool, notes) for key in sorted(alike) for pool in _without_conflicts(alike[key])]
    firsts = [max(pool, key=lambda run: len(run.facts)) for pool in pools]
    for task in sorted({run.task for run in firsts}):
        on_task = [run for run in firsts if run.task == task]
        differing = _differing([run.protocol for run in on_task]) + _conflicts([run.facts for run in on_task])
        if differing:
            notes.append(f"the runs on {task} differ in {', '.join(differing)}: those are not pooled.")
    groups = []
    for first, pool in zip(firsts, pools):
        label, steps = _label(first, firsts), functools.reduce(np.intersect1d, [run.steps for run in pool])
        codes = sorted({run.code or "not recorded" for run in pool})
        if len(codes) > 1:
            notes.append(f"{label} on {first.task} pools runs of different code: {', '.join(codes)}.")
        if len(steps):
            groups.append(_pooled(label, pool, steps))
        else:
            notes.append(f"the seeds of {label} on {first.task} share no evaluation step, and are left out.")
    return groups, notes


def _without_conflicts(runs: Sequence[Run]) -> list[list[Run]]:
    """A fact that a run has not recorded does not set it apart, unless it could belong to several pools."""
    by_facts = defaultdict(list)
    for run in runs:
        by_facts[json.dumps(run.facts, sort_keys=True)].append(run)
    pools: list[tuple[dict[str, str], list[Run]]] = []
    for _, same in sorted(by_facts.items(), key=lambda item: (-len(item[1][0].facts), item[0])):
        fitting = [pool for pool in pools if not _conflicts([pool[0], same[0].facts])]
        if len(fitting) == 1:
            fitting[0][0].update(same[0].facts)
            fitting[0][1].extend(same)
        else:
            pools.append((dict(same[0].facts), same))
    return [pool for _, pool in pools]


def _one_per_seed(runs: Sequence[Run], notes: list[str]) -> list[Run]:
    """Of twins, the one that was made last, or else the one that got furthest."""
    kept: dict[int, Run] = {}
    for run in sorted(runs, key=lambda run: (run.created, run.steps[-1]), reverse=True):
        twin = kept.setdefault(run.seed, run)
        if twin is not run:
            notes.append(f"{run.name} repeats the settings and seed of {twin.name}, and is left out.")
    return [kept[seed] for seed in sorted(kept)]


def _differing(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    names = dict.fromkeys(name for each in settings for name in each)
    return [name for name in names if any(each.get(name) != settings[0].get(name) for each in settings)]


def _conflicts(facts: Sequence[Mapping[str, str]]) -> list[str]:
    names = dict.fromkeys(name for each in facts for name in each)
    return [name for name in names if len({each[name] for each in facts if name in each}) > 1]


def _label(run: Run, firsts: Sequence[Run]) -> str:
    """Its label, or the agent and its preset. Then whatever else sets this group apart on its task."""
    on_task = [other for other in firsts if (other.task, other.label) == (run.task, run.label)]
    alike = [other for other in on_task if (other.agent, other.preset) == (run.agent, run.preset)]
    words = [f"{name}={run.settings.get(name)}" for name in _differing([other.settings for other in alike])]
    words += [
        f"{name}={run.protocol[name]}" for name in _differing([o.protocol for o in on_task]) if name in run.protocol
    ]
    words += [f"{name}={run.facts.get(name, 'unknown')}" for name in _conflicts([other.facts for other in on_task])]
    agent = [] if run.label and len(alike) == len(on_task) else [run.agent, run.preset]
    return " ".join(filter(None, [run.label, *agent, *words]))


def _pooled(label: str, runs: list[Run], steps: np.ndarray) -> Group:
    scores = np.array([run.scores[np.searchsorted(run.steps, steps)] for run in runs])
    seconds = np.median([run.seconds[np.searchsorted(run.steps, steps)] for run in runs], axis=0)
    return Group(label, runs, steps, seconds, scores, interquartile_mean(scores), *interval(scores))
