"""A worker in a child process of this one."""

from __future__ import annotations

import contextlib
import multiprocessing.connection
import os
import signal
import subprocess
import sys
import threading
import time
from typing import Any, Sequence

import cloudpickle

from nec.parallel.worker import Call, Host, Lost, Worker

CLOSING_SECONDS = 5


class ProcessWorker(Worker):
    """A new interpreter: TensorFlow's threads do not survive a fork, and a user's script may have no main guard."""

    def _start(self) -> None:
        self._pipe, far_end = multiprocessing.Pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, str(far_end.fileno())],
            pass_fds=[far_end.fileno()],
            stdin=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is for the run, which still needs its workers while it stops
        )
        far_end.close()
        self._send_any(self._build)

    def _send_any(self, message: Any) -> None:
        with contextlib.suppress(OSError):
            self._pipe.send_bytes(cloudpickle.dumps(message, protocol=4))  # the newest that Python 3.7 reads

    def _send(self, call: Call) -> None:
        self._send_any(call)

    def _receive(self, timeout: float) -> Any:
        try:
            if not self._pipe.poll(timeout):
                self._process.kill()
                raise Lost("did not answer within WORKER_TIMEOUT")
            return self._pipe.recv()
        except (EOFError, OSError):
            raise Lost("died") from None

    @classmethod
    def _ready(cls, workers: Sequence[ProcessWorker], timeout: float) -> list[ProcessWorker]:
        ready = multiprocessing.connection.wait([worker._pipe for worker in workers], timeout)
        return [worker for worker in workers if worker._pipe in ready]

    def close(self) -> None:
        self._send(("close", ()))
        self._pipe.close()
        try:
            self._process.wait(CLOSING_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _die_with_parent(parent: int) -> None:
    """Even from within a step that never ends."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGKILL)


def _serve(pipe: multiprocessing.connection.Connection) -> None:
    threading.Thread(target=_die_with_parent, args=[os.getppid()], daemon=True).start()
    with contextlib.suppress(EOFError, OSError):
        host = Host(pipe.recv())
        while True:
            pipe.send(host.call(*pipe.recv()))


if __name__ == "__main__":
    _serve(multiprocessing.connection.Connection(int(sys.argv[1])))
