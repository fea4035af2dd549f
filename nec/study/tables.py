"""Rows as aligned text and as CSV. Users' text stays text in both."""

from __future__ import annotations

import csv
import io
import math
from pathlib import Path
from typing import Any, Sequence

from nec.core.errors import printable
from nec.core.files import replacing


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _cell(value: Any) -> str:
    if _is_missing(value):
        return "-"
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return printable(str(value))


def as_text(rows: Sequence[dict[str, Any]]) -> str:
    """Columns with no value at all are left out."""
    columns = []
    for name in rows[0]:
        if not all(_is_missing(row[name]) for row in rows):
            cells = [name, *(_cell(row[name]) for row in rows)]
            align = str.ljust if isinstance(rows[0][name], str) else str.rjust
            columns.append([align(cell, max(map(len, cells))) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns))


def _spreadsheet_cell(value: Any) -> Any:
    if not isinstance(value, str):
        return "" if _is_missing(value) else value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text  # or it would be a formula


def write_csv(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([rows[0], *(map(_spreadsheet_cell, row.values()) for row in rows)])
    with replacing(path) as file:
        file.write(text.getvalue().encode())
