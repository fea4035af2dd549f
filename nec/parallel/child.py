"""A new Python with a pipe to it: TensorFlow's threads do not survive a fork, and a script may have no main guard."""

from __future__ import annotations

import contextlib
import multiprocessing.connection
import subprocess
from typing import Any, Callable

import cloudpickle

from nec.core.interpreter import python_running


class Child:
    """Runs `serve(pipe)`. It is in a session of its own, since Ctrl-C is for the parent to act on."""

    def __init__(self, serve: Callable[[multiprocessing.connection.Connection], None]) -> None:
        self.pipe, far_end = multiprocessing.Pipe()
        code = (
            f"from multiprocessing.connection import Connection; import {serve.__module__} as module; "
            f"module.{serve.__name__}(Connection({far_end.fileno()}))"
        )
        self.process = subprocess.Popen(
            python_running(code), pass_fds=[far_end.fileno()], stdin=subprocess.DEVNULL, start_new_session=True
        )
        far_end.close()

    def send(self, message: Any) -> None:
        """Never fails for a dead process: that shows when its answer is due."""
        with contextlib.suppress(OSError):
            self.pipe.send_bytes(cloudpickle.dumps(message, protocol=4))  # the newest that Python 3.7 reads

    def close(self, patience: float | None = None) -> None:
        self.pipe.close()
        try:
            self.process.wait(patience)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
