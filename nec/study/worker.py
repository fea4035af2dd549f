"""A process that trains a sweep's runs one after another, and so imports TensorFlow only once.

It reads a request per line and answers with a line: null, or what went wrong. When its input ends, because the
sweep has stopped or died, it saves its run and exits.
"""

from __future__ import annotations

import contextlib
import dataclasses
import gc
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import traceback
from pathlib import Path

import nec
from nec.config import Overrides
from nec.core.errors import RunError, UserError
from nec.core.stopping import Stop
from nec.run.request import Request
from nec.storage import run_folder

LOCK_WAIT = 60  # seconds for a killed sweep's worker to finish saving


class Worker:
    """The sweep's end of the process."""

    def __init__(self) -> None:
        paths = [str(Path(nec.__file__).parent.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def train(self, request: Request) -> str | None:
        """What went wrong, if anything."""
        assert self._process.stdin and self._process.stdout
        with contextlib.suppress(OSError, ValueError):  # it has died, or has been told to stop
            self._process.stdin.write(json.dumps(dataclasses.asdict(request)).encode() + b"\n")
            self._process.stdin.flush()
        answer = self._process.stdout.readline()
        return json.loads(answer) if answer else f"its process died with status {self._process.wait()}"

    def stop(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def close(self) -> None:
        self.stop()
        self._process.wait()
        assert self._process.stdout
        self._process.stdout.close()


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
        if folder.is_dir():
            run_folder.lock(folder, LOCK_WAIT).release()
        if run_folder.is_run(folder):
            request = dataclasses.replace(request, resume=folder, load=None)
        experiment.train(request, stop)
    except Exception as error:  # whatever one run does, the others go on
        traceback.print_exc()
        return str(error) if isinstance(error, (RunError, UserError)) else repr(error)
    finally:
        sys.stdout.flush()
        gc.collect()  # the next run needs the RAM
    return None


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the sweep decides
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    requests = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    lines: queue.Queue[bytes] = queue.Queue()
    stop = Stop()

    def read() -> None:
        for line in requests:
            lines.put(line)
        stop.signal = signal.SIGTERM
        lines.put(b"")

    threading.Thread(target=read, daemon=True).start()
    for line in iter(lines.get, b""):
        fields = json.loads(line)
        problem = train_or_resume(Request(**{**fields, "overrides": Overrides(**fields["overrides"])}), stop)
        if stop.signal:
            return
        with contextlib.suppress(BrokenPipeError):
            answers.write(json.dumps(problem).encode() + b"\n")


if __name__ == "__main__":
    _serve()
