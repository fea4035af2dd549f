"""A Ray cluster of two nodes on this machine, from `ray start`."""

from __future__ import annotations

import contextlib
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Iterator

import psutil

from benchmarks.common import ROOT
from nec.parallel.cluster import OBJECT_STORE_BYTES, private_environment

START_SECONDS = 120
HEAD, SECOND = "127.0.0.2", "127.0.0.3"  # in a cluster, Ray takes 127.0.0.1 to mean the public address


@contextlib.contextmanager
def two_nodes(cpus_each: int = 2) -> Iterator[str]:
    """Its address. `ray stop` would end every Ray on the machine, so only these processes are ended."""
    with socket.socket() as probe:
        probe.bind((HEAD, 0))
        port = probe.getsockname()[1]
    ray = str(Path(sys.executable).with_name("ray"))
    subprocess.run([ray, "get-auth-token", "--generate"], capture_output=True)  # older versions have no tokens
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as cleanup:
        variables = {**private_environment(), "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"}
        del variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"]  # or Ray allows one node only
        head = ["--head", f"--port={port}", "--include-dashboard=false", f"--node-ip-address={HEAD}"]
        for role in (head, [f"--address={HEAD}:{port}", f"--node-ip-address={SECOND}"]):
            log = Path(scratch, "start.log")
            words = [ray, "start", "--block", *role]
            words += [f"--num-cpus={cpus_each}", "--num-gpus=0"]
            words += [f"--object-store-memory={OBJECT_STORE_BYTES}", "--min-worker-port=0", "--max-worker-port=0"]
            node = psutil.Popen(
                words, env=variables, stdout=cleanup.enter_context(log.open("w")), stderr=subprocess.STDOUT
            )
            cleanup.callback(_end, node)
            deadline = time.monotonic() + START_SECONDS
            while "Ray runtime started" not in log.read_text():
                if node.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"ray start failed: {log.read_text()}")
                time.sleep(0.2)
            log.unlink()
        yield f"{HEAD}:{port}"


def _end(node: psutil.Popen) -> None:
    family = [node, *node.children(recursive=True)] if node.poll() is None else []
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(family, 5)
