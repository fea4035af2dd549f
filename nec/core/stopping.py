"""Reasons to stop a run early, at a moment when it can be saved."""

from __future__ import annotations

import contextlib
import signal
import threading
import time
from typing import Any, Iterator


class Stop:
    """Call it to learn whether to stop."""

    def __init__(self) -> None:
        self.signal: int | None = None
        self._deadline: float | None = None

    def __call__(self) -> bool:
        return self.signal is not None or (self._deadline is not None and time.monotonic() >= self._deadline)

    def after(self, seconds: float | None) -> None:
        self._deadline = None if seconds is None else time.monotonic() + seconds

    @contextlib.contextmanager
    def on_signals(self) -> Iterator[None]:
        """SIGINT and SIGTERM ask for a stop. A second Ctrl-C does not wait, in case an environment hangs."""

        def note(number: int, _frame: Any) -> None:
            if number == signal.SIGINT == self.signal:
                raise KeyboardInterrupt
            self.signal = self.signal or number

        can_handle = threading.current_thread() is threading.main_thread()
        previous = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM) if can_handle}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
