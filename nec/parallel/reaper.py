"""Ends some processes and all their descendants once its input ends: `python reaper.py PID...`.

Ray's agents would outlive a killed run by minutes.
"""

from __future__ import annotations

import contextlib
import sys
import threading

import psutil

POLL_SECONDS = 1


def _watch(pids: list[int]) -> None:
    roots = [process for process in psutil.process_iter() if process.pid in pids]
    family, listener = set(roots), threading.Thread(target=sys.stdin.read)
    listener.start()
    while listener.is_alive():
        for root in roots:
            with contextlib.suppress(psutil.Error):
                family.update(root.children(recursive=True))
        listener.join(POLL_SECONDS)
    for process in family:
        with contextlib.suppress(psutil.Error):  # psutil notices if the number has gone to another process
            process.kill()


if __name__ == "__main__":
    _watch([int(word) for word in sys.argv[1:]])
