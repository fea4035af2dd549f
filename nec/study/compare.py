"""`nec compare`: a table, curves and CSV files from run folders."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Sequence

import numpy as np

from nec.core.errors import UserError, printable
from nec.core.files import check_writable
from nec.study.aggregates import STATISTICS
from nec.study.groups import Group, group_runs
from nec.study.over_tasks import aggregate_rows, write_over_tasks
from nec.study.plots import AXES, plot_curves, save
from nec.study.pools import pools_of, read_scales
from nec.study.runs import find_runs, read_run
from nec.study.statistics import human_normalized
from nec.study.tables import as_text, write_csv


def compare(folders: Sequence[str], out: Path | None, target: float | None = None, scales: Sequence[str] = ()) -> None:
    if out:
        check_writable(out, "--out")
    groups, notes = group_runs([read_run(folder) for folder in find_runs(folders)])
    if not groups:
        raise UserError(printable(" ".join(["there is nothing to compare yet:", *notes[:3]])))
    pools = pools_of(groups, read_scales(scales, [group.task for group in groups]), notes)
    aggregates = aggregate_rows(pools)
    summary = [summarize(group, target) for group in groups]
    print(as_text(summary))
    print("iqm: interquartile mean over seeds at the last step that all have reached; worst, best: single seeds there.")
    if any(not np.isnan(row["low"]) for row in summary):
        print("low, high: its 95% interval, where the seeds can support one.")
    if _by_pool(aggregates):
        print(f"\nOver tasks, with 95% bootstrap intervals:\n{as_text(_by_pool(aggregates))}")
    for note in notes:
        print(printable(f"Note: {note}"))
    if out:
        out.mkdir(parents=True, exist_ok=True)
        write_csv(out / "summary.csv", summary)
        write_csv(out / "runs.csv", _every_score(groups))
        for axis in AXES:
            save(plot_curves(groups, axis), out / axis)
        write_over_tasks(out, pools, aggregates)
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


def _by_pool(aggregates: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A row for each pool of several tasks, with a column for each statistic."""
    rows: dict[tuple, dict[str, Any]] = {}
    for each in (each for each in aggregates if each["tasks"] > 1):
        shared = {name: each[name] for name in ("label", "scores", "tasks", "seeds")}
        blank = {**shared, **dict.fromkeys(STATISTICS, "-"), "source": each["source"]}
        interval = "" if np.isnan(each["low"]) else f" ({each['low']:.3g} to {each['high']:.3g})"
        rows.setdefault(tuple(shared.values()), blank)[each["statistic"]] = f"{each['value']:.3f}{interval}"
    return list(rows.values())
