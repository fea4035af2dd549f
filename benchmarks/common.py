"""What the benchmarks share."""

from __future__ import annotations

import json
import platform
import re
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results"
IMAGES = ROOT / "docs" / "images"
STUDIES = ROOT / "results" / "benchmarks"
NEC = [sys.executable, "-m", "nec"]


def hardware() -> str:
    from nec.study.sweep import cores

    description = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    model = re.search(r"model name\s*: (.*)", description)
    return f"{cores()} cores of {model.group(1) if model else platform.processor()}"


def publish(name: str, figures: dict[str, Any]) -> None:
    """Print the figures, and keep them in benchmarks/results/."""
    from nec.core.files import write_json

    figures = {"hardware": hardware(), "python": platform.python_version(), **figures}
    RESULTS.mkdir(exist_ok=True)
    write_json(RESULTS / f"{name}.json", figures)
    for key, value in figures.items():
        print(f"{key}: {json.dumps(value)}")
