"""`nec compare`: a table, curves and CSV files from run folders."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from nec.core.errors import UserError, printable
from nec.core.files import check_writable
from nec.study.groups import Group, group_runs
from nec.study.plots import AXES, plot_curves
from nec.study.runs import find_runs, read_run
from nec.study.statistics import human_normalized
from nec.study.tables import as_text, write_csv


def compare(folders: Sequence[str], out: Path | None, target: float | None = None) -> None:
    if out:
        check_writable(out, "--out")
    groups, notes = group_runs([read_run(folder) for folder in find_runs(folders)])
    if not groups:
        raise UserError(printable(" ".join(["there is nothing to compare yet:", *notes[:3]])))
    summary = [summarize(group, target) for group in groups]
    print(as_text(summary))
    print("iqm: interquartile mean over seeds at the last step that all have reached; worst, best: single seeds there.")
    if any(not np.isnan(row["low"]) for row in summary):
        print("low, high: its 95% interval, where the seeds can support one.")
    for line in [*_medians_over_games(groups, summary), *(f"Note: {note}" for note in notes)]:
        print(printable(line))
    if out:
        out.mkdir(parents=True, exist_ok=True)
        write_csv(out / "summary.csv", summary)
        write_csv(out / "runs.csv", _every_score(groups))
        for axis in AXES:
            plot_curves(groups, axis, [out / f"{axis}.png", out / f"{axis}.svg"])
        print(f"Plots and CSV files: {out}")


def summarize(group: Group, target: float | None) -> dict[str, Any]:
    target = group.runs[0].target if target is None else target
    reached = None if target is None else group.first_reaching(target)
    score = float(group.mean[-1])
    return {
        "task": group.task,
        "group": group.label,
        "seeds": len(group.runs),
        "unfinished": sum(not run.is_finished for run in group.runs) or None,
        "step": int(group.steps[-1]),
        "iqm": score,
        "low": float(group.low[-1]),
        "high": float(group.high[-1]),
        "worst": float(group.scores[:, -1].min()),
        "best": float(group.scores[:, -1].max()),
        "human_normalized": human_normalized(group.task, score) if group.runs[0].is_atari else None,
        "seconds": float(group.seconds[-1]),
        "target": target,
        "steps_to_target": None if reached is None else int(group.steps[reached]),
        "seconds_to_target": None if reached is None else float(group.seconds[reached]),
    }


def _every_score(groups: Sequence[Group]) -> list[dict[str, Any]]:
    return [
        {
            "task": run.task,
            "group": group.label,
            "run": run.name,
            "seed": run.seed,
            "code": run.code,
            "step": step,
            "seconds": seconds,
            "score": score,
        }
        for group in groups
        for run in group.runs
        for step, seconds, score in zip(run.steps.tolist(), run.seconds.tolist(), run.scores.tolist())
    ]


def _medians_over_games(groups: Sequence[Group], summary: Sequence[dict[str, Any]]) -> list[str]:
    """Games are pooled only under the same settings and protocol, and at the same step."""
    pools = defaultdict(list)
    for group, row in zip(groups, summary):
        run = group.runs[0]
        if row["human_normalized"] is not None:
            alike = [run.label, run.agent, run.settings, run.protocol, run.facts, row["step"]]
            pools[json.dumps(alike, sort_keys=True)].append(row)
    return [
        f"{rows[0]['group']}: median human-normalized score {np.median([row['human_normalized'] for row in rows]):.3f} "
        f"over {', '.join(row['task'] for row in rows)}"
        for rows in pools.values()
        if len(rows) > 1
    ]
