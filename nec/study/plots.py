"""Learning curves, one panel per task."""

from __future__ import annotations

import math
import textwrap
from pathlib import Path
from typing import Sequence

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from nec.core.errors import printable
from nec.core.files import replacing
from nec.study.groups import Group

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
LINE_STYLES = ("-", "--", ":", "-.")
MOST_DRAWN_SEEDS = 7
PANEL_INCHES = (5.0, 3.4)
LEGEND_LINE_INCHES = 0.21
FORMATS = ("png", "svg", "pdf")
AXES = {"steps": "agent steps", "time": "seconds of training"}


def literal(text: str) -> str:
    return printable(text).replace("$", r"\$")  # or Matplotlib would read mathematics


def plot_curves(groups: Sequence[Group], axis: str) -> Figure:
    """Plot against `axis`, "steps" or "time". Margins are set by hand, as automatic layout draws everything twice."""
    tasks, labels = (list(dict.fromkeys(getattr(group, name) for group in groups)) for name in ("task", "label"))
    columns = len(tasks) if len(tasks) <= 3 else math.ceil(math.sqrt(len(tasks)))
    rows = math.ceil(len(tasks) / columns)
    width = max(columns * PANEL_INCHES[0], 6.5)
    entries = [textwrap.fill(literal(label), int(11 * width)) for label in labels]
    legend_columns = max(1, min(int(11 * width) // (max(map(len, entries)) + 10), len(entries)))
    legend_lines = math.ceil(sum(entry.count("\n") + 1 for entry in entries) / legend_columns)
    legend_height = 0.5 + LEGEND_LINE_INCHES * legend_lines
    height = rows * PANEL_INCHES[1] + legend_height
    figure = Figure(figsize=(width, height))
    figure.subplots_adjust(
        0.85 / width, (legend_height + 0.55) / height, 1 - 0.25 / width, 1 - 0.4 / height, 0.25, 0.45
    )
    lines = {}
    for number, task in enumerate(tasks):
        panel = figure.add_subplot(rows, columns, number + 1)
        for group in (group for group in groups if group.task == task):
            style, colour = divmod(labels.index(group.label), len(COLOURS))
            x = group.steps if axis == "steps" else group.seconds
            dashes = LINE_STYLES[style % len(LINE_STYLES)]
            (lines[group.label],) = panel.plot(x, group.mean, dashes, color=COLOURS[colour], marker="o", markersize=3)
            if len(group.runs) > MOST_DRAWN_SEEDS:
                panel.fill_between(x, group.low, group.high, color=COLOURS[colour], alpha=0.15, linewidth=0)
                panel.vlines(x[-1], group.low[-1], group.high[-1], COLOURS[colour], alpha=0.4)
            elif len(group.runs) > 1:
                panel.plot(x, group.scores.T, ".-", color=COLOURS[colour], alpha=0.25, linewidth=0.6, markersize=2)
        panel.set_title(literal(task), y=1.0)
        panel.set(xlabel=AXES[axis], ylabel="score", xlim=(0, None))
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.locator_params(nbins=5)
        panel.grid(alpha=0.25)
    counts = [len(group.runs) for group in groups]
    title = "interquartile mean over seeds" + "; thin lines: each seed" * any(1 < n <= MOST_DRAWN_SEEDS for n in counts)
    title += "; bands: 95% interval" * (max(counts) > MOST_DRAWN_SEEDS)
    handles = [lines[label] for label in labels]
    figure.legend(handles, entries, loc="lower center", ncol=legend_columns, frameon=False, title=title)
    return figure


def save(figure: Figure, stem: Path, formats: Sequence[str] = FORMATS) -> None:
    # Text stays text, and TrueType is what publishers ask for.
    with matplotlib.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
        for kind in formats:
            with replacing(stem.with_suffix(f".{kind}")) as file:
                figure.savefig(file, format=kind, dpi=110)
