"""What saving and loading a million entries cost: `python -m benchmarks.checkpoints`.

The yardsticks are one synced write of the same bytes from RAM, and one read of them into RAM. Loads are timed
from the disk, as after a crash, and from the system's cache.
"""

from __future__ import annotations

import contextlib
import os
import statistics
import tempfile
import threading
import time
from pathlib import Path
from typing import Callable

import psutil

import nec
from benchmarks.common import ROOT, publish
from benchmarks.filled_agent import fill
from benchmarks.real_keys import GAME, paper_constants
from nec.storage.checkpoint import Checkpoint, write_checkpoint

ENTRIES = 1_000_000
REPEATS = 3


def _seconds_and_peak(work: Callable[[], object]) -> tuple[float, int]:
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.01):
            samples.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    done.set()
    watcher.join()
    return seconds, max(*samples, process.memory_info().rss)


def _forget(path: Path) -> None:
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _plain_write(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        os.fsync(file.fileno())


def measure(folder: Path) -> dict[str, float]:
    spec, path, copy = nec.EnvWrapper(GAME, 4).spec, folder / "one.ckpt", folder / "copy"
    rss, figures = psutil.Process().memory_info, {}
    with contextlib.closing(nec.make_agent(spec, paper_constants(), gpu=-1)) as agent:
        fill(agent, ENTRIES)
        held = rss().rss
        figures["save"], peak = _seconds_and_peak(lambda: write_checkpoint(path, agent.get_state()))
        figures["save_extra_ram"] = peak / held - 1
    data = path.read_bytes()
    figures["gigabytes"] = len(data) / 1e9
    figures["plain_write"], _ = _seconds_and_peak(lambda: _plain_write(copy, data))
    data = b""
    for source, prepare in (("disk", _forget), ("cache", Path.read_bytes)):
        prepare(path)
        figures[f"plain_read_{source}"], _ = _seconds_and_peak(path.read_bytes)
        with contextlib.closing(nec.make_agent(spec, paper_constants(), gpu=-1)) as agent:
            prepare(path)
            figures[f"load_{source}"], peak = _seconds_and_peak(lambda: agent.set_state(Checkpoint(path).content))
            figures["load_extra_ram"] = peak / rss().rss - 1
    for written in (path, copy):
        written.unlink()
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory(dir=ROOT / ".cache") as folder:
        repeats = [measure(Path(folder)) for _ in range(REPEATS)]
    ratios = {
        f"{ours}_over_{plain}": round(statistics.median(each[ours] / each[plain] for each in repeats), 2)
        for ours, plain in (
            ("save", "plain_write"),
            ("load_disk", "plain_read_disk"),
            ("load_cache", "plain_read_cache"),
        )
    }
    publish("checkpoints", {**ratios, **{name: [round(each[name], 3) for each in repeats] for name in repeats[0]}})


if __name__ == "__main__":
    main()
