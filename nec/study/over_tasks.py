"""The tables and figures of `nec compare` that sum up all tasks."""

from __future__ import annotations

import functools
import itertools
import textwrap
from pathlib import Path
from typing import Any, Sequence

import numpy as np
from matplotlib.figure import Figure

from nec.study.aggregates import STATISTICS, bootstrapped, improvement, profile
from nec.study.plots import COLOURS, LINE_STYLES, literal, save
from nec.study.pools import Pool
from nec.study.tables import write_csv

Rows = Sequence[dict]
OF_MEANS = ("median", "mean")  # the others need every run
TITLES = {"median": "median", "iqm": "IQM", "mean": "mean", "optimality_gap": "optimality gap"}
THRESHOLDS = 41
MOST_POOLS = 12  # in a profile, and in pairs
ROW_INCHES, LABEL_LETTERS, PUBLISHED_COLOUR = 0.34, 44, "#777777"


def aggregate_rows(pools: Sequence[Pool]) -> list[dict[str, Any]]:
    return [
        {
            "label": pool.label,
            "statistic": name,
            **{field: float(each) for field, each in bootstrapped(statistic, pool.scores)._asdict().items()},
            "scores": pool.unit,
            "tasks": len(pool.tasks),
            "seeds": None if pool.source else len(pool.scores),
            "source": pool.source,
        }
        for pool in pools
        for name, statistic in STATISTICS.items()
        if name in OF_MEANS or not pool.source
    ]


def improvement_rows(pools: Sequence[Pool]) -> list[dict[str, Any]]:
    rows = []
    for one, other in itertools.combinations(pools, 2):
        tasks = [task for task in one.tasks if task in other.tasks]
        if tasks and one.unit == other.unit:
            chance = bootstrapped(improvement, one.on(tasks), other.on(tasks))._asdict()
            numbers = {field: float(each) for field, each in chance.items()}
            rows.append({"label": one.label, "over": other.label, **numbers, "tasks": len(tasks)})
    return rows


def write_over_tasks(out: Path, pools: Sequence[Pool], aggregates: Rows) -> None:
    own = sorted((pool for pool in pools if not pool.source), key=lambda pool: -len(pool.tasks))[:MOST_POOLS]
    colours = dict(zip((pool.label for pool in pools if not pool.source), itertools.cycle(COLOURS)))
    write_csv(out / "aggregates.csv", aggregates)
    save(_aggregates_figure(aggregates, colours), out / "aggregates")
    save(_profiles_figure(own, colours), out / "profiles")
    chances = improvement_rows(own)
    if chances:
        write_csv(out / "improvement.csv", chances)
        save(_improvement_figure(chances, colours), out / "improvement")


def _dot_panels(names: Sequence[str], columns: int) -> tuple[Figure, list[Any]]:
    """Panels side by side, with a row for each name."""
    names = [textwrap.fill(literal(name), LABEL_LETTERS) for name in names]
    margin = 0.3 + 0.085 * max(len(line) for name in names for line in name.splitlines())
    width = margin + max(2.4 * columns, 5)
    height = min(1.1 + ROW_INCHES * len(names) * max(name.count("\n") / 2 + 1 for name in names), 200)
    figure = Figure(figsize=(width, height))
    figure.subplots_adjust(margin / width, 0.7 / height, 1 - 0.25 / width, 1 - 0.35 / height, 0.15)
    panels = [figure.add_subplot(1, columns, number + 1) for number in range(columns)]
    for number, panel in enumerate(panels):
        panel.set(ylim=(len(names) - 0.5, -0.5), yticks=range(len(names)), yticklabels=[] if number else names)
        panel.locator_params(axis="x", nbins=4)
        panel.grid(axis="x", alpha=0.25)
    return figure, panels


def _dot(panel: Any, place: int, row: dict[str, Any], colour: str) -> None:
    panel.plot([row["low"], row["high"]], [place] * 2, color=colour, linewidth=7, alpha=0.4, solid_capstyle="butt")
    panel.plot(row["value"], place, "o", color=colour)


def _aggregates_figure(rows: Rows, colours: dict[str, str]) -> Figure:
    def name(row: dict[str, Any]) -> str:
        source = f" ({row['source']})" if row["source"] else ""
        return f"{row['label']}{source}, {row['tasks']} task{'s' * (row['tasks'] > 1)}"

    names = list(dict.fromkeys(map(name, rows)))
    figure, panels = _dot_panels(names, len(TITLES))
    for panel, (statistic, title) in zip(panels, TITLES.items()):
        panel.set_title(title, y=1.0)
        for row in (row for row in rows if row["statistic"] == statistic):
            _dot(panel, names.index(name(row)), row, PUBLISHED_COLOUR if row["source"] else colours[row["label"]])
    units = " or ".join(dict.fromkeys(row["scores"] for row in rows))
    middle = (figure.subplotpars.left + figure.subplotpars.right) / 2
    figure.text(middle, 0.12 / figure.get_figheight(), f"{units} score; bars: 95% bootstrap interval", ha="center")
    return figure


def _improvement_figure(rows: Rows, colours: dict[str, str]) -> Figure:
    figure, (panel,) = _dot_panels([f"{row['label']} over {row['over']}" for row in rows], 1)
    panel.axvline(0.5, color=PUBLISHED_COLOUR, linewidth=0.8)
    panel.set(xlim=(-0.03, 1.03), xticks=np.linspace(0, 1, 5), xlabel="probability of improvement; bars: 95% interval")
    for place, row in enumerate(rows):
        _dot(panel, place, row, colours[row["label"]])
    return figure


def _profiles_figure(pools: Sequence[Pool], colours: dict[str, str]) -> Figure:
    units = list(dict.fromkeys(pool.unit for pool in pools))
    figure = Figure(figsize=(6.0 * len(units), 4.0))
    figure.subplots_adjust(0.13 / len(units), 0.14, 0.98, 0.96)
    for number, unit in enumerate(units):
        panel, shown = figure.add_subplot(1, len(units), number + 1), [pool for pool in pools if pool.unit == unit]
        scores = np.concatenate([pool.scores.ravel() for pool in shown])
        spare = 0.02 * (np.ptp(scores) or 1)
        thresholds, lines = np.linspace(scores.min() - spare, scores.max() + spare, THRESHOLDS), []
        for place, pool in enumerate(shown):
            share, low, high = bootstrapped(functools.partial(profile, thresholds=thresholds), pool.scores)
            lines += panel.plot(thresholds, share, LINE_STYLES[place // len(COLOURS)], color=colours[pool.label])
            panel.fill_between(thresholds, low, high, color=colours[pool.label], alpha=0.15, linewidth=0)
        panel.set(xlabel=f"{unit} score", ylabel="share of runs above it", ylim=(-0.02, 1.02))
        panel.grid(alpha=0.25)
        panel.legend(lines, [textwrap.fill(literal(pool.label), LABEL_LETTERS) for pool in shown], frameon=False)
    return figure
