"""A process that trains a sweep's runs one after another, and so imports TensorFlow only once.

It answers each request with None, or with what went wrong. When the sweep stops or dies, it saves its run and exits.
"""

from __future__ import annotations

import contextlib
import dataclasses
import gc
import os
import queue
import signal
import sys
import threading
import traceback
from multiprocessing.connection import Connection
from pathlib import Path

from nec.core.errors import RunError, UserError
from nec.core.stopping import Stop
from nec.parallel.child import Child
from nec.run.request import Request
from nec.storage import run_folder

LOCK_WAIT = 60  # seconds for a killed sweep's worker to finish saving


class Worker:
    """The sweep's end of the process."""

    def __init__(self) -> None:
        self._child = Child(serve)

    @property
    def is_alive(self) -> bool:
        return self._child.process.poll() is None

    def train(self, request: Request) -> str | None:
        """What went wrong, if anything."""
        self._child.send(request)
        try:
            return self._child.pipe.recv()
        except (EOFError, OSError):
            return f"its process died with status {self._child.process.wait()}"

    def stop(self) -> None:
        self._child.send(None)

    def close(self) -> None:
        self._child.close()


def output_path(request: Request) -> Path:
    return Path(f"{request.outdir}.log")


def train_or_resume(request: Request, stop: Stop) -> str | None:
    """Sends this process's output to the run's log. Returns what went wrong, if anything."""
    from nec.run import experiment

    with output_path(request).open("ab") as output:
        os.dup2(output.fileno(), sys.stdout.fileno())
        os.dup2(output.fileno(), sys.stderr.fileno())
    folder = Path(str(request.outdir))
    try:
        # One lock from the look to the last save, since a killed sweep's worker may be starting this very run.
        with run_folder.locked(folder, LOCK_WAIT):
            if run_folder.is_run(folder):
                request = dataclasses.replace(request, resume=folder, load=None)
            if not stop.signal:
                experiment.train(request, stop, lock=contextlib.nullcontext)
    except Exception as error:  # whatever one run does, the others go on
        traceback.print_exc()
        return str(error) if isinstance(error, (RunError, UserError)) else repr(error)
    finally:
        sys.stdout.flush()
        gc.collect()  # the next run needs the RAM
    return None


def serve(pipe: Connection) -> None:
    requests: queue.Queue[Request | None] = queue.Queue()
    stop = Stop()

    def listen() -> None:
        with contextlib.suppress(EOFError, OSError):
            for request in iter(pipe.recv, None):
                requests.put(request)
        stop.signal = signal.SIGTERM
        requests.put(None)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        request = requests.get()
        problem = request and train_or_resume(request, stop)
        if stop.signal:
            return
        with contextlib.suppress(OSError):
            pipe.send(problem)
