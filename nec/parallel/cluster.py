"""Starts or joins Ray, and runs workers on it."""

from __future__ import annotations

import collections
import contextlib
import functools
import logging
import math
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

import cloudpickle
import psutil

from nec.core.errors import RunError, UserError, missing_extra
from nec.core.quiet import silenced
from nec.parallel.worker import Call, Host, Lost, Worker

PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or Ray turns 127.0.0.1 into this machine's public address
    "RAY_worker_niceness": "0",  # at Ray's own 15, a worker on a busy machine gets 3% of a core, and times out
}
LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 5
OBJECT_STORE_BYTES = 500_000_000

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
try:
    with silenced():
        import ray
except ImportError as error:
    raise missing_extra("running on workers", "ray", error) from error


@functools.lru_cache(maxsize=None)
def _home() -> tempfile.TemporaryDirectory:
    """One for this whole process, since Ray keeps the access token that it makes there."""
    home = tempfile.TemporaryDirectory(prefix="nec-ray-")
    Path(home.name, "ray_bootstrap_config.yaml").write_text("{}\n")
    return home


def private_environment() -> dict[str, str]:
    """Variables under which a new Ray talks to nothing but this machine.

    Even with usage reports off, Ray asks the clouds' metadata addresses where it runs, unless the home folder has
    a cluster's configuration. So it gets a home with an empty one.
    """
    token = Path.home() / ".ray" / "auth_token"
    own_token = {"RAY_AUTH_TOKEN_PATH": str(token)} if token.is_file() else {}
    return {**own_token, **os.environ, **PRIVATE, "HOME": _home().name, "NEC_HOME": str(Path.home())}


def connect(address: str | None, demands: Sequence[Mapping[str, float]], cleanup: contextlib.ExitStack) -> int:
    """Make room for workers with these reservations until `cleanup` ends, and return the number of CPUs."""
    cpus, gpus = (sum(demand[name] for demand in demands) for name in ("num_cpus", "num_gpus"))
    if not ray.is_initialized():  # a program that has started Ray itself keeps it
        if threading.current_thread() is threading.main_thread():
            cleanup.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))  # Ray replaces it
        if address:
            _join(address, cleanup)
        else:
            _start_local(math.ceil(cpus), cleanup)
    found, nodes = ray.cluster_resources(), sum(node["Alive"] for node in ray.nodes())
    has_cpus, has_gpus = found.get("CPU", 0), found.get("GPU", 0)
    offer = f"{has_cpus:g} CPUs and {has_gpus:g} GPUs"
    if cpus > has_cpus or gpus > has_gpus:
        raise UserError(
            f"the workers reserve {cpus:g} CPUs and {gpus:g} GPUs, but Ray has {offer}. "
            "Use fewer workers, or lower COL_WORKER_RESOURCES or GRAD_WORKER_RESOURCES."
        )
    unplaced = _unplaced(demands, [node["Resources"] for node in ray.nodes() if node["Alive"]])
    if unplaced:
        raise UserError(
            f"Ray has {offer} in all, but no node has room left for a worker of {unplaced['num_cpus']:g} CPUs and "
            f"{unplaced['num_gpus']:g} GPUs. Use fewer workers, or lower COL_WORKER_RESOURCES or GRAD_WORKER_RESOURCES."
        )
    print(
        f"Ray at {address or LOOPBACK}: {nodes} nodes with {offer}, and {found.get('memory', 0) / 1e9:.1f} GB of RAM."
    )
    return int(has_cpus)


def _unplaced(demands: Sequence[Mapping[str, float]], nodes: Sequence[Mapping[str, float]]) -> Mapping[str, float]:
    """A worker must fit one node. The first that does not, when the largest go first to the tightest fit."""
    free = [(node.get("GPU", 0), node.get("CPU", 0)) for node in nodes]
    for gpus, cpus in sorted(((each["num_gpus"], each["num_cpus"]) for each in demands), reverse=True):
        fitting = [room for room in free if room[0] >= gpus - 1e-9 and room[1] >= cpus - 1e-9]
        if not fitting:
            return {"num_cpus": cpus, "num_gpus": gpus}
        room = min(fitting)
        free[free.index(room)] = (room[0] - gpus, room[1] - cpus)
    return {}


def _init(cleanup: contextlib.ExitStack, **options: Any) -> None:
    """Ray lets workers import from the current folder. That may be a stranger's run, unless this process does too."""
    cleanup.callback(ray.shutdown)
    here = os.getcwd()
    if here not in map(os.path.abspath, sys.path[:2]):
        os.chdir(_home().name)
    try:
        with silenced():
            ray.init(logging_level=logging.ERROR, **options)
    finally:
        os.chdir(here)


def _keep_to_loopback(cleanup: contextlib.ExitStack) -> None:
    """What the variable in PRIVATE does for new processes. This one has read it already."""
    constants = ray._private.ray_constants
    cleanup.callback(setattr, constants, "ENABLE_RAY_CLUSTER", constants.ENABLE_RAY_CLUSTER)
    constants.ENABLE_RAY_CLUSTER = False


def _start_local(cpus: int, cleanup: contextlib.ExitStack) -> None:
    """Reservations only steer placement, so a local Ray offers as many CPUs as are asked for."""
    before, others = dict(os.environ), set(psutil.Process().children())
    after_shutdown = cleanup.enter_context(contextlib.ExitStack())
    _keep_to_loopback(cleanup)
    os.environ.update(private_environment())
    try:
        _init(
            cleanup,
            address="local",
            num_cpus=max(cpus, 1),
            include_dashboard=False,
            object_store_memory=OBJECT_STORE_BYTES,
            _node_ip_address=LOOPBACK,
        )
    except Exception as error:
        raise RunError(f"Ray did not start: {error!r}") from error
    finally:
        os.environ.clear()
        os.environ.update(before)
    started = [str(process.pid) for process in set(psutil.Process().children()) - others]
    words = [sys.executable, str(Path(__file__).with_name("reaper.py")), *started]
    after_shutdown.enter_context(subprocess.Popen(words, stdin=subprocess.PIPE, start_new_session=True))


def _join(address: str, cleanup: contextlib.ExitStack) -> None:
    """Ray itself would retry a dead address for minutes."""
    host, _, port = address.rpartition("//")[2].rpartition(":")
    try:
        if address != "auto":
            socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
        if host in (LOOPBACK, "localhost"):
            _keep_to_loopback(cleanup)
        _init(cleanup, address=address)
    except Exception as error:
        raise UserError(
            f"no Ray cluster answers at {address!r}: {error}. Give the HOST:PORT that `ray start` printed."
        ) from error


class _RayHost(Host):
    def __init__(self, build: bytes, folder: str, imports_from_it: bool) -> None:
        with contextlib.suppress(OSError):  # another node may not have it
            os.chdir(folder)
        sys.path += [folder] * imports_from_it
        super().__init__(cloudpickle.loads(build))
        if "NEC_HOME" in os.environ:
            os.environ["HOME"] = os.environ["NEC_HOME"]  # environments keep their data there


def start_actor(kind: type, *arguments: Any, **options: Any) -> Any:
    return ray.remote(kind).options(**options).remote(*arguments)


def result(ticket: Any, timeout: float | None) -> Any:
    try:
        return ray.get(ticket, timeout=timeout)
    except ray.exceptions.GetTimeoutError:
        raise Lost("did not answer within WORKER_TIMEOUT") from None
    except ray.exceptions.RayTaskError as error:
        raise RunError(f"a worker raised {error.cause!r}") from None
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise Lost(f"died ({cause})" if "Error: " in cause else "died") from None


def is_done(ticket: Any, timeout: float) -> bool:
    return bool(ray.wait([ticket], timeout=timeout)[0])


def kill(actor: Any) -> None:
    ray.kill(actor)


class RayWorker(Worker):
    def __init__(self, name: str, build: Callable[[], Any], timeout: float, resources: Mapping[str, float]) -> None:
        self._resources = resources
        super().__init__(name, build, timeout)

    def _start(self) -> None:
        arguments = cloudpickle.dumps(self._build), os.getcwd(), os.getcwd() in map(os.path.abspath, sys.path)
        self._actor = start_actor(_RayHost, *arguments, **self._resources)
        self._tickets: collections.deque[Any] = collections.deque()

    def _send(self, call: Call) -> None:
        self._tickets.append(self._actor.call.remote(*call))

    def _receive(self, timeout: float) -> Any:
        return result(self._tickets.popleft(), max(timeout, 1))  # an answer that is there takes a moment to fetch

    @classmethod
    def _ready(cls, workers: Sequence[RayWorker], timeout: float) -> list[RayWorker]:
        ready, _ = ray.wait([worker._tickets[0] for worker in workers], timeout=timeout)
        return [worker for worker in workers if worker._tickets[0] in ready]

    def close(self) -> None:
        kill(self._actor)
