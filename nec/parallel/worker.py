"""An object in another process, which is replaced if it dies."""

from __future__ import annotations

import abc
import collections
import os
import sys
import time
from typing import Any, Callable, Mapping, Sequence, Tuple, TypeVar

from nec.core.errors import RunError, UserError

RESTARTS = 3  # for one answer
START_SECONDS = 120  # beyond the timeout, to import libraries and build a graph
Call = Tuple[str, Tuple[Any, ...]]
AnyWorker = TypeVar("AnyWorker", bound="Worker")


class Lost(Exception):
    """The process has died, or does not answer."""


class Host:
    """The worker's end. An error travels back as a value, so that it is not taken for a death."""

    def __init__(self, build: Callable[[], Any]) -> None:
        self._build, self._object = build, None

    def call(self, method: str, arguments: Sequence[Any]) -> tuple[Any, Exception | None]:
        try:
            if self._object is None:
                self._object = self._build()
            return os.getpid() if method == "pid" else getattr(self._object, method)(*arguments), None
        except (RunError, UserError) as error:
            return None, type(error)(str(error))
        except Exception as error:
            return None, RunError(f"a worker raised {error!r}")


class Worker(abc.ABC):
    """Answers come in the order of the questions. A replacement gets `recovery()`, then what was still unanswered."""

    def __init__(self, name: str, build: Callable[[], Any], timeout: float) -> None:
        self.name, self._build, self._timeout = name, build, timeout
        self.recovery: Callable[[], Sequence[Call]] = tuple
        self._unanswered: collections.deque[Call] = collections.deque()
        self._heard = time.monotonic()
        self._start()

    @abc.abstractmethod
    def _start(self) -> None: ...

    @abc.abstractmethod
    def _send(self, call: Call) -> None:
        """Never waits for the answer, and never fails for a dead process."""

    @abc.abstractmethod
    def _receive(self, timeout: float) -> tuple[Any, Exception | None]:
        """Raises Lost."""

    @classmethod
    @abc.abstractmethod
    def _ready(cls, workers: Sequence[Any], timeout: float) -> list[Any]:
        """Those that have answered or died, as soon as there is one."""

    @abc.abstractmethod
    def close(self) -> None: ...

    @property
    def is_busy(self) -> bool:
        return bool(self._unanswered)

    def ask(self, method: str, *arguments: Any) -> None:
        if not self._unanswered:
            self._heard = time.monotonic()
        self._unanswered.append((method, arguments))
        self._send((method, arguments))

    def _patience(self) -> float:
        allowed = self._timeout + START_SECONDS * (self._unanswered[0][0] == "pid")
        return max(self._heard + allowed - time.monotonic(), 0)

    def answer(self) -> Any:
        for attempt in range(RESTARTS + 1):
            try:
                if attempt:
                    self._replace()
                value = _unpacked(self._receive(self._patience()))
            except Lost as error:
                if attempt == RESTARTS:
                    raise RunError(
                        f"{self.name} {error}, and so did {RESTARTS} replacements. "
                        "--resume goes on from the last checkpoint"
                    ) from None
                print(f"Warning: {self.name} {error}. Starting another.", file=sys.stderr, flush=True)
            else:
                self._unanswered.popleft()
                self._heard = time.monotonic()
                return value

    def _replace(self) -> None:
        self.close()
        self._start()
        for call in [("pid", ()), *self.recovery()]:
            self._send(call)
            _unpacked(self._receive(self._timeout + START_SECONDS))
        for call in self._unanswered:
            self._send(call)
        self._heard = time.monotonic()


def gpu_for(resources: Mapping[str, float]) -> int | None:
    """As for --gpu. A worker that has reserved none stays off those that it can see."""
    return None if resources["num_gpus"] else -1


def _unpacked(reply: tuple[Any, Exception | None]) -> Any:
    value, error = reply
    if error:
        raise error
    return value


def next_to_answer(workers: Sequence[AnyWorker]) -> AnyWorker:
    """Of those that are busy: the earliest that has answered or died, or else one whose time is up."""
    busy = [worker for worker in workers if worker.is_busy]
    overdue = min(busy, key=Worker._patience)
    return next(iter(overdue._ready(busy, overdue._patience())), overdue)
