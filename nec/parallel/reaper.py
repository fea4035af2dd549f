"""Ends some processes and all their descendants once its input ends: `python reaper.py PID...`.

Ray's agents would outlive a killed run by minutes.
"""

from __future__ import annotations

import contextlib
import select
import sys

import psutil

POLL_SECONDS = 1


def _watch(pids: list[int]) -> None:
    roots = [process for process in psutil.process_iter() if process.pid in pids]
    family, is_over = set(roots), False
    while not is_over:
        for root in roots:
            with contextlib.suppress(psutil.Error):
                family.update(root.children(recursive=True))
        is_over = bool(select.select([sys.stdin], [], [], POLL_SECONDS)[0])
    for process in family:
        with contextlib.suppress(psutil.Error):  # psutil notices if the number has gone to another process
            process.kill()


if __name__ == "__main__":
    _watch([int(word) for word in sys.argv[1:]])
