"""Gathers an agent's groups on several tasks into one matrix of scores."""

from __future__ import annotations

import collections
import csv
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Sequence

import numpy as np

from nec.core.errors import UserError, unknown
from nec.study.groups import Group
from nec.study.statistics import reference_scores

HUMAN, SCALED, RAW = "human-normalized", "scaled", "raw"
PUBLISHED_STEP = 100_000
SOURCES = {
    "DER": "van Hasselt et al. 2019",
    "DrQ(eps)": "runs of Agarwal et al. 2021",
    "SPR": "runs of Agarwal et al. 2021",
    "DreamerV3": "Hafner et al. 2023",
    "BBF": "Schwarzer et al. 2023",
    "EfficientZero": "Ye et al. 2021",
}
_OF_LENGTH = ("FINAL_STEP", "EVAL_INTERVAL", "EVAL_EPISODES")


@dataclass
class Pool:
    label: str
    unit: str
    tasks: list[str]
    scores: np.ndarray  # [seeds, tasks]
    source: str | None = None  # of a published agent, whose one row is its means

    def on(self, tasks: Sequence[str]) -> np.ndarray:
        return self.scores[:, [self.tasks.index(task) for task in tasks]]


def read_scales(texts: Sequence[str], tasks: Sequence[str]) -> dict[str, tuple[float, float]]:
    scales = {}
    for text in texts:
        task, _, numbers = (part.strip() for part in text.rpartition("="))
        try:
            low, high = map(float, numbers.split(","))
        except ValueError:
            low = high = 0.0
        if not (task and low < high and math.isfinite(high - low)):
            raise UserError(f"--scale {text!r} is not a task with two rising numbers. Write it as CartPole-v1=20,500.")
        if task not in tasks:
            raise UserError(f"--scale: {unknown('task', task, tasks)}")
        scales[task] = low, high
    return scales


def pools_of(groups: Sequence[Group], scales: Mapping[str, tuple[float, float]], notes: list[str]) -> list[Pool]:
    """Atari games are pooled only under the same settings and protocol, and at the same step."""
    alike = collections.defaultdict(list)
    for group in groups:
        run = group.runs[0]
        unit = SCALED if run.task in scales else HUMAN if run.is_atari and run.task in reference_scores() else RAW
        settings = {name: value for name, value in run.settings.items() if name not in _OF_LENGTH}
        key: list[Any] = [settings, run.protocol, run.facts, int(group.steps[-1])]
        if unit != HUMAN:
            key = [group.label, None if run.label else settings]  # a label vouches for what differs between tasks
        alike[unit, json.dumps([run.label, run.agent, key], sort_keys=True)].append(group)
    pools: list[Pool] = []
    published: dict[tuple[str, ...], list[Pool]] = {}
    for (unit, _), members in alike.items():
        pools.append(_pooled(members, unit, scales, [pool.label for pool in pools], notes))
        first = members[0]
        if unit == HUMAN and first.steps[-1] == PUBLISHED_STEP and not first.runs[0].protocol["sticky_actions"]:
            published[tuple(pools[-1].tasks)] = _published(pools[-1].tasks)
    return pools + [pool for each in published.values() for pool in each]


def _pooled(
    groups: Sequence[Group], unit: str, scales: Mapping[str, tuple[float, float]], taken: list[str], notes: list[str]
) -> Pool:
    label, seeds = max((group.label for group in groups), key=len), min(len(group.runs) for group in groups)
    tasks = [group.task for group in groups]
    if label in taken:
        label = f"{label} on {tasks[0]}{' and others' * (len(tasks) > 1)} at {groups[0].steps[-1]:,}"
    if any(len(group.runs) > seeds for group in groups):
        notes.append(f"the aggregates of {label} take the first {seeds} seeds of each task, since one has no more.")
    if unit == RAW and len(tasks) > 1:
        notes.append(f"the aggregates of {label} are over raw scores. Put its tasks on one scale with --scale.")
    ends = {HUMAN: reference_scores(), SCALED: scales, RAW: dict.fromkeys(tasks, (0.0, 1.0))}[unit]
    low, high = np.array([ends[task] for task in tasks]).T
    return Pool(
        label, unit, tasks, (np.column_stack([group.scores[:seeds, -1] for group in groups]) - low) / (high - low)
    )


def _published(games: list[str]) -> list[Pool]:
    """On the same games, if those are all among the 26."""
    with Path(__file__).with_name("atari100k.csv").open(newline="") as file:
        rows = {row["game"]: row for row in csv.DictReader(file)}
    if not set(games) <= set(rows):
        return []
    random, human = np.array([reference_scores()[game] for game in games]).T
    means = {agent: np.array([[float(rows[game][agent]) for game in games]]) for agent in SOURCES}
    return [Pool(agent, HUMAN, games, (means[agent] - random) / (human - random), SOURCES[agent]) for agent in SOURCES]
