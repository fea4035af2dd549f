"""A worker in a child process of this one."""

from __future__ import annotations

import contextlib
import multiprocessing.connection
import os
import signal
import threading
import time
from typing import Any, Sequence

from nec.parallel.child import Child
from nec.parallel.worker import Call, Host, Lost, Worker

CLOSING_SECONDS = 5


class ProcessWorker(Worker):
    def _start(self) -> None:
        self._child = Child(serve)
        self._child.send(self._build)

    def _send(self, call: Call) -> None:
        self._child.send(call)

    def _receive(self, timeout: float) -> Any:
        try:
            if not self._child.pipe.poll(timeout):
                self._child.process.kill()
                raise Lost("did not answer within WORKER_TIMEOUT")
            return self._child.pipe.recv()
        except (EOFError, OSError):
            raise Lost("died") from None

    @classmethod
    def _ready(cls, workers: Sequence[ProcessWorker], timeout: float) -> list[ProcessWorker]:
        ready = multiprocessing.connection.wait([worker._child.pipe for worker in workers], timeout)
        return [worker for worker in workers if worker._child.pipe in ready]

    def close(self) -> None:
        self._send(("close", ()))
        self._child.close(CLOSING_SECONDS)


def _die_with_parent(parent: int) -> None:
    """Even from within a step that never ends."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGKILL)


def serve(pipe: multiprocessing.connection.Connection) -> None:
    threading.Thread(target=_die_with_parent, args=[os.getppid()], daemon=True).start()
    with contextlib.suppress(EOFError, OSError):
        host = Host(pipe.recv())
        while True:
            pipe.send(host.call(*pipe.recv()))
