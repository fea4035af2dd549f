"""What the benchmarks share."""

from __future__ import annotations

import json
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results"
IMAGES = ROOT / "docs" / "images"
STUDIES = ROOT / "results" / "benchmarks"
NEC = [sys.executable, "-m", "nec"]
_VERSIONS = """
import json, platform, subprocess, sys
listing = subprocess.check_output([sys.executable, "-m", "pip", "list", "--format=json", "--disable-pip-version-check"])
wanted = "tensorflow numpy faiss-cpu gym gymnasium ale-py ray torch stable-baselines3 myosuite dm-control".split()
found = {each["name"].lower().replace("_", "-"): each["version"] for each in json.loads(listing)}
print(json.dumps({"python": platform.python_version(), **{name: found[name] for name in wanted if name in found}}))
"""


def hardware() -> str:
    from nec.study.sweep import cores

    description = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    model = re.search(r"model name\s*: (.*)", description)
    return f"{cores()} cores of {model.group(1) if model else platform.processor()}"


def provenance(python: str | Path = sys.executable) -> dict[str, Any]:
    """The commit of this checkout, and the versions that an interpreter has."""
    from nec.core.revision import revision

    found = subprocess.run([str(python), "-c", _VERSIONS], capture_output=True, text=True, check=True).stdout
    return {"commit": revision()["commit"], "hardware": hardware(), "versions": json.loads(found)}


def unpacked(commit: str, folder: Path) -> Path:
    """A new folder with the tree of that commit."""
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True).stdout
    folder.mkdir()
    subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
    return folder


def kept(name: str) -> dict[str, Any]:
    path = RESULTS / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def publish(name: str, figures: dict[str, Any]) -> None:
    """Print the figures of one measurement, and keep them in benchmarks/results/."""
    _write(name, {**provenance(), **figures})


def publish_rows(name: str, rows: dict[str, dict[str, Any]]) -> None:
    """For rows that are measured apart, each with its own commit and versions. Those that are not given stay."""
    assert all({"commit", "versions"} <= set(row) for row in rows.values())
    _write(name, dict(sorted({**kept(name), **rows}.items())))


def _write(name: str, figures: dict[str, Any]) -> None:
    from nec.core.files import write_json

    RESULTS.mkdir(exist_ok=True)
    write_json(RESULTS / f"{name}.json", figures)
    for key, value in figures.items():
        print(f"{key}: {json.dumps(value)}")
