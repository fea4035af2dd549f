"""PPO on Ray: `python -m benchmarks.workers [waiting] [modes]`.

`waiting`: samples per second from an environment that waits 20 ms a step. Run it on a quiet machine.
`modes`: CartPole under each kind of collectors and of gradient workers, on a cluster of two nodes.
"""

from __future__ import annotations

import argparse
import itertools
import os
import shutil
import subprocess
from typing import Any

import numpy as np

from benchmarks.common import NEC, ROOT, STUDIES, publish
from benchmarks.loopback import two_nodes
from nec.log import read_lines

WAITING = ["--env", "tests.toy_envs:Echo-v0", "--set", "ENV_KWARGS={'wait':0.02,'length':100}"]
KINDS = ("synchronous", "asynchronous")


def _run(name: str, *flags: str) -> dict[str, list[dict[str, Any]]]:
    folder = STUDIES / "workers" / name
    shutil.rmtree(folder, ignore_errors=True)
    subprocess.run([*NEC, "train", "--agent", "ppo", "--outdir", str(folder), *flags], check=True)
    return {log: read_lines(folder / f"{log}.json") for log in ("metrics", "evaluation")}


def waiting() -> dict[str, Any]:
    figures = {}
    for count in (1, 4):
        flags = ["--col-workers", str(count), "--steps", str(1024 * min(count, 2)), "--set", "EVAL_EPISODES=0"]
        last = _run(f"{count} waiting", *WAITING, *flags)["metrics"][-1]
        figures[f"steps_per_second with {count}"] = round(last["step"] / last["time"], 1)
    one, four = figures.values()
    return {**figures, "ratio": round(four / one, 2)}


def modes() -> dict[str, Any]:
    figures = {}
    with two_nodes() as address:
        for collectors, gradients in itertools.product(KINDS, KINDS):
            name = f"{collectors} collectors, {gradients} gradients"
            flags = [
                "--col-workers",
                "2",
                "--grad-workers",
                "2",
                "--envs",
                "8",
                "--cluster",
                address,
                "--steps",
                "40960",
            ]
            settings = [f"COL_COMMUNICATION={collectors}", f"GRAD_COMMUNICATION={gradients}", "EVAL_INTERVAL=10240"]
            settings += ["BATCH_SIZE=256", "LR=1e-3"]  # fewer and larger calls to the workers
            logs = _run(name, *flags, *(word for setting in settings for word in ("--set", setting)))
            figures[name] = {
                "evaluation": [[line["step"], line["reward"]] for line in logs["evaluation"]],
                "seconds": round(logs["metrics"][-1]["time"]),
                **{
                    lag: round(float(np.mean([line[lag] for line in logs["metrics"] if lag in line])), 1)
                    for lag in ("policy_lag", "gradient_lag")
                },
            }
    return figures


def main() -> None:
    parts = {"waiting": waiting, "modes": modes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    os.chdir(ROOT)
    for name in parser.parse_args().parts:
        publish(f"workers_{name}", parts[name]())


if __name__ == "__main__":
    main()
