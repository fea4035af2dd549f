"""The growth of a process over the Optuna study of docs/tuning.md, with 20 trials: `python -m benchmarks.many_runs`."""

from __future__ import annotations

import os
import re
import tempfile
from typing import Any

import psutil

from benchmarks.common import ROOT, publish
from nec.cli import limit_threads

TRIALS, SETTLED = 20, 3


def main() -> None:
    limit_threads()
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/tuning.md").read_text(), re.DOTALL)
    process, sizes, threads = psutil.Process(), [], []

    def measure(*_: Any) -> None:
        sizes.append(process.memory_info().rss)
        threads.append(process.num_threads())

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        exec(example.replace("n_trials=4", f"n_trials={TRIALS}, callbacks=[measure]"), {"measure": measure})
        os.chdir(ROOT)
    growth = max(sizes[SETTLED:]) / sizes[SETTLED - 1] - 1
    publish("many_runs", {"growth": round(growth, 4), "bytes": sizes, "threads": threads})


if __name__ == "__main__":
    main()
