"""A whole Atari run beside one with the defaults of 0.2.0: `python -m benchmarks.beside_release [GAME ...]`.

The two run at the same time, so that both bear the same load. Ours is also seed 1 of the suite `atari100k`.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.common import ROOT, STUDIES, provenance, publish_rows, unpacked
from benchmarks.suites import ATARI_100K
from nec.log import read_lines

RELEASE = "6561c63"
GAMES = ["Jamesbond"]  # it has the most actions that a game can have, which cost the present defaults most


def _start(tree: Path, game: str, folder: Path) -> subprocess.Popen[bytes]:
    words = [sys.executable, str(tree / "train.py"), "--env", game, "--seed", "1", *ATARI_100K.split()]
    variables = {**os.environ, "PYTHONPATH": str(tree)}
    return subprocess.Popen([*words, "--outdir", str(folder)], cwd=tree, env=variables, stdout=subprocess.DEVNULL)


def _cost(process: subprocess.Popen[bytes], folder: Path) -> dict[str, Any]:
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The run in {folder} has failed. If it was there already, delete it.")
    return {
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime),
        "peak_gigabytes": round(usage.ru_maxrss * 1024 / 1e9, 2),
        "score": read_lines(folder / "evaluation.json")[-1]["reward"],
    }


def measure(game: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as cleanup:
        trees = {"ours": ROOT, RELEASE: unpacked(RELEASE, Path(scratch, "tree"))}
        folders = {"ours": STUDIES / "atari100k" / "default" / f"{game}_nec_seed1", RELEASE: Path(scratch, "run")}
        processes = {side: _start(trees[side], game, folders[side]) for side in trees}
        for process in processes.values():
            cleanup.callback(process.kill)  # or one would outlive the other's failure
        return {side: _cost(processes[side], folders[side]) for side in trees}


if __name__ == "__main__":
    for name in sys.argv[1:] or GAMES:
        publish_rows("beside_release", {name: {**measure(name), **provenance()}})
