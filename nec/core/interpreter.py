"""Starts another Python that imports what this one does."""

from __future__ import annotations

import os
import sys


def python_running(code: str) -> list[str]:
    """The command's words. By itself, Python would import from the current folder, which may be a stranger's run."""
    return [sys.executable, "-c", f"import sys; sys.path[:] = {[*map(os.path.abspath, sys.path)]!a}; {code}"]
