"""Dreamer's predictions, exploration and published sizes: `python -m benchmarks.world_model [PART ...]`."""

from __future__ import annotations

import argparse
import contextlib
import multiprocessing
import os
import resource
import time
from typing import Any

from PIL import Image

import nec
from benchmarks.common import IMAGES, ROOT, STUDIES, publish
from nec.cli import limit_threads
from nec.cli import main as command
from nec.config import Overrides
from nec.log import read_lines
from nec.run.plan import new_plan, open_source
from nec.run.request import Request
from nec.study.runs import find_runs

DOT = "--agent dreamer --env nec/Dot-v0 --steps 20000 --set IMAGE_SIZE=32 --set CNN_DEPTH=8"
DOT += " --set EXPL_BEHAVIOR=random"  # a good actor would show the model little but the middle
MAZE = "--agent dreamer-v2 --env nec/Maze-v0 --steps 15000 --seeds 3 --set INFO_KEYWORDS=visited --set EVAL_EPISODES=0"
# Random play learns nothing, so it needs no updates.
EXPLORERS = {"plan2explore": "--set EXPL_BEHAVIOR=plan2explore", "random": "--set LEARNING_START_STEP=1e9"}
PUBLISHED = {
    "dreamer on DeepMind Control": ("dreamer", "dm_control/cartpole-balance-v0", True),
    "dreamer-v2 on DeepMind Control": ("dreamer-v2", "dm_control/cartpole-balance-v0", True),
    "dreamer-v2 on Pong": ("dreamer-v2", "Pong", False),
}
TIMED_UPDATES = 2


def _sweep(name: str, flags: str) -> list[Any]:
    assert command(["sweep", *flags.split(), "--jobs", "1", "--outdir", str(STUDIES / name)]) == 0
    return find_runs([str(STUDIES / name)])


def pixels() -> dict[str, Any]:
    """The errors are on new games of random actions, which the model has not learned from."""
    (folder,) = _sweep("dot", DOT)
    with contextlib.ExitStack() as cleanup:
        checkpoint = open_source(folder, cleanup)
        plan = new_plan(Request(), checkpoint)
        plan.constants["LEARNING_START_STEP"] = 10**9
        agent: Any = nec.make_agent(plan.spec, plan.constants)
        agent.set_weights(checkpoint.content["agent"]["weights"])
        nec.Trainer(plan.make_env(cleanup), agent, 2000, seed=1).start()
    first, *rest = map(Image.fromarray, agent.pictures(0)["open_loop"])
    first.save(IMAGES / "open_loop.gif", save_all=True, append_images=rest, duration=150, loop=0)
    return {**agent.open_loop(0, clips=100).errors(), "score": read_lines(folder / "evaluation.json")[-1]["reward"]}


def maze() -> dict[str, Any]:
    return {
        name: [read_lines(folder / "train.json")[-1]["visited"] for folder in _sweep(f"maze/{name}", f"{MAZE} {flags}")]
        for name, flags in EXPLORERS.items()
    }


def _measure(name: str, env_id: str, renders: bool) -> dict[str, float]:
    plan = new_plan(Request(env_id, name, overrides=Overrides("paper", {"PIXELS": renders})), None)
    agent: Any = nec.make_agent(plan.spec, plan.constants)
    with contextlib.ExitStack() as cleanup:
        nec.Trainer(plan.make_env(cleanup), agent, 200).start()
    agent.learn(agent.sample())
    began = time.process_time()
    for _ in range(TIMED_UPDATES):
        agent.learn(agent.sample())
    return {
        "core_seconds_per_update": round((time.process_time() - began) / TIMED_UPDATES, 1),
        "peak_gigabytes": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, 2),
        "estimated_gigabytes_without_replay": round(
            sum(size for part, size in plan.needs.footprint().items() if part != "REPLAY_BUFFER_SIZE") / 1e9, 2
        ),
        "model_loss": round(agent.take_metrics()["model_loss"], 1),
    }


def published() -> dict[str, Any]:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        return {label: pool.apply(_measure, arguments) for label, arguments in PUBLISHED.items()}


def main() -> None:
    parts = {"pixels": pixels, "maze": maze, "published": published}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"any of {', '.join(parts)}")
    os.chdir(ROOT)
    limit_threads()
    for name in parser.parse_args().parts:
        publish(f"dreamer_{name}", parts[name]())


if __name__ == "__main__":
    main()
