"""Trains a sweep's runs on a node of a Ray cluster, and keeps their folders here up to date.

The node mirrors this machine's paths under a temporary folder, so no disk has to be shared.
"""

from __future__ import annotations

import contextlib
import dataclasses
import os
import signal
import tempfile
import time
from pathlib import Path
from typing import IO, Any

from nec.config.loop import LOOP
from nec.core.files import replacing, write_json
from nec.core.stopping import Stop
from nec.log import event_files
from nec.parallel import cluster
from nec.parallel.worker import Lost
from nec.run.plan import open_source
from nec.run.request import Request
from nec.storage import run_folder
from nec.storage.checkpoints import checkpoint_files
from nec.study.worker import LOCK_WAIT, output_path, train_or_resume

BLOCK_BYTES = 32_000_000
POLL_SECONDS = 0.5
FETCH_SECONDS = 60  # between copies of a run under way
TIMEOUT = LOOP["WORKER_TIMEOUT"].default


class _Node:
    """The node's end. Its methods run on several threads, so it answers while it trains."""

    def __init__(self) -> None:
        self._folder, self._stop = tempfile.TemporaryDirectory(prefix="nec-"), Stop()
        self._open: dict[str, IO[bytes]] = {}

    def mirror(self, path: Any) -> str:
        return str(Path(self._folder.name, *Path(path).parts[1:]))

    def write(self, path: str, block: bytes) -> None:
        Path(self.mirror(path)).parent.mkdir(parents=True, exist_ok=True)
        with open(self.mirror(path), "ab") as file:
            file.write(block)

    def train(self, request: Request) -> str | None:
        paths: dict[str, Any] = {name: self.mirror(getattr(request, name)) for name in ("outdir", "logdir")}
        Path(paths["outdir"]).parent.mkdir(parents=True, exist_ok=True)
        load = request.load and self.mirror(request.load)
        return train_or_resume(dataclasses.replace(request, load=load, **paths), self._stop)

    def stop(self) -> None:
        self._stop.signal = signal.SIGTERM

    def open_files(self, places: list[str]) -> dict[str, tuple[int, int]]:
        """Each file's size and time. Checkpoints come first, so that the logs reach at least as far as they do."""
        self._close_files()
        for place in places:
            for path in _files(Path(self.mirror(place))):
                with contextlib.suppress(FileNotFoundError):  # pruned
                    self._open[str(Path(place, path.relative_to(self.mirror(place))))] = path.open("rb")
        stats = {name: os.fstat(file.fileno()) for name, file in self._open.items()}
        return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}

    def read(self, path: str, size: int) -> bytes:
        return self._open[path].read(size)

    def _close_files(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def clear(self) -> None:
        self._close_files()
        self._folder.cleanup()


def _files(place: Path) -> list[Path]:
    found = [path for path in place.rglob("*") if path.is_file()] if place.is_dir() else [place] * place.is_file()
    return sorted(
        (path for path in found if not (path.name.startswith(".") or path.is_symlink())),
        key=lambda path: path.suffix != ".ckpt",
    )


class ClusterWorker:
    """The sweep's end, with the methods of a local worker. Each run gets a new process on the cluster."""

    is_alive = True

    def __init__(self) -> None:
        self._is_stopping = False

    def _call(self, method: str, *arguments: Any) -> Any:
        return cluster.result(getattr(self._node, method).remote(*arguments), TIMEOUT)

    def train(self, request: Request) -> str | None:
        """What went wrong, if anything."""
        self._node = cluster.start_actor(_Node, num_cpus=1, max_concurrency=2)
        try:
            with contextlib.ExitStack() as cleanup:
                cleanup.callback(cluster.kill, self._node)
                cleanup.enter_context(run_folder.locked(Path(str(request.outdir)), LOCK_WAIT))
                return self._train(request, cleanup)
        except Lost as error:
            return f"its worker {error}"
        except Exception as error:  # whatever one run does, the others go on
            return str(error)

    def _train(self, request: Request, cleanup: contextlib.ExitStack) -> str | None:
        started = self._node.mirror.remote("/")
        while not cluster.is_done(started, POLL_SECONDS):  # it may have to wait for a CPU
            if self._is_stopping:
                return None
        places = [str(request.outdir), str(request.logdir), str(output_path(request))]
        if request.load:
            request = dataclasses.replace(request, load=str(open_source(request.load, cleanup).path.resolve()))
        for place in filter(None, [*places, request.load]):
            for path in _files(Path(place)):
                self._upload(path)
        ticket = self._node.train.remote(request)
        copied: dict[str, Any] = {}
        fetched = time.monotonic()
        while not cluster.is_done(ticket, POLL_SECONDS):
            if self._is_stopping:
                self._call("stop")
            elif time.monotonic() - fetched > FETCH_SECONDS:
                copied, fetched = self._fetch(places, copied, request), time.monotonic()
        problem = cluster.result(ticket, TIMEOUT)
        self._fetch(places, copied, request)
        self._call("clear")
        return problem

    def _upload(self, path: Path) -> None:
        with path.open("rb") as file:
            for _ in range(path.stat().st_size // BLOCK_BYTES + 1):
                self._call("write", str(path), file.read(BLOCK_BYTES))

    def _fetch(self, places: list[str], copied: dict[str, Any], request: Request) -> dict[str, Any]:
        """Logs before checkpoints, and run.json last: whenever this is killed, what is here can be resumed."""
        listing, folder = self._call("open_files", places), Path(places[0])
        for name in sorted(listing, key=lambda name: (name.endswith("run.json"), name.endswith(".ckpt"))):
            path, (size, _) = Path(name), listing[name]
            if copied.get(name) != listing[name]:
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as file:
                    for start in range(0, size, BLOCK_BYTES):
                        file.write(self._call("read", name, min(BLOCK_BYTES, size - start)))
        for path in [*checkpoint_files(folder / "checkpoints"), *event_files(Path(places[1]), "*")]:
            if str(path) not in listing:
                path.unlink()  # the run itself has pruned it, or cut it back
        if request.load and run_folder.is_run(folder):
            write_json(folder / "run.json", {**run_folder.read_description(folder), "load": request.load})
        return listing

    def stop(self) -> None:
        self._is_stopping = True

    def close(self) -> None:
        """Each run has ended its own process."""
