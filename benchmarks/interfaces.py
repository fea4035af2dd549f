"""What users call, each beside its floor or its peer: `python -m benchmarks.interfaces [PART ...]`.

The two take turns, and are timed by the CPU seconds of this process and its children.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple

import numpy as np

from benchmarks.common import NEC, provenance, publish_rows
from nec.cli import limit_threads

TURNS = 3
QUIET: dict[str, Any] = {"EVAL_EPISODES": 0}


class Pair(NamedTuple):
    name: str
    ours: Callable[[], Any]
    peer_name: str
    peer: Callable[[], Any]
    turns: int = TURNS


def _run(*words: str) -> Callable[[], Any]:
    return functools.partial(subprocess.run, words, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _each(function: Callable[[Any], Any], items: Any) -> Callable[[], Any]:
    return lambda: [function(item) for item in items]


def starting() -> Iterator[Pair]:
    for env in ("Acrobot-v1", "Gopher"):
        ours = _run(*NEC, "train", "--env", env, "--steps", "1", "--set", "EVAL_EPISODES=0")
        yield Pair(
            f"one step of {env}", ours, "importing TensorFlow", _run(sys.executable, "-c", "import tensorflow"), 1
        )


def _stepper(make: Callable[[], Any], agent: str, envs: int, steps: int) -> Callable[[], Any]:
    import nec

    wrapped = [nec.EnvWrapper(make(), most_combinations=256) for _ in range(envs)]
    trainer = nec.Trainer(wrapped, nec.make_agent(wrapped[0].spec, nec.default_constants(wrapped[0].spec, agent)), 1)
    while trainer.counters.step < 2048:
        trainer.step()
    return _each(lambda _: trainer.step(), range(steps // envs))


def training() -> Iterator[Pair]:
    from nec.env.make import make_env

    for actions, envs in ((2, 1), (18, 1), (200, 1), (2, 16)):
        make = functools.partial(make_env, "nec/Dials-v0", keywords={"sizes": [actions]})
        ours, peer = (_stepper(make, agent, envs, 512) for agent in ("nec", "dqn"))
        yield Pair(f"512 steps with {actions} actions and --envs {envs}", ours, "--agent dqn", peer)


def policy() -> Iterator[Pair]:
    import nec

    run = nec.train("Acrobot-v1", steps=3000, **QUIET)
    ours, rival = nec.load(run), nec.load(nec.train("Acrobot-v1", agent="dqn", steps=10, **QUIET))
    seen = np.array([ours.env.observation_space.sample() for _ in range(5000)])
    yield Pair("policy.act, 500 times", _each(ours.act, seen[:500]), "DQN's", _each(rival.act, seen[:500]))
    for size in (500, 5000):
        frames = seen[:size, None]
        many, alone = functools.partial(ours.act_many, seen[:size]), functools.partial(ours.agent.estimate, frames)
        yield Pair(f"policy.act_many of {size}", many, "the graph alone", alone)


def memory() -> Iterator[Pair]:
    import faiss

    import nec

    faiss.omp_set_num_threads(1)
    for size in (10_000, 100_000):
        rng = np.random.default_rng(0)
        keys = (rng.normal(size=(size + 256, 8)) @ rng.normal(size=(8, 64))).astype(np.float32)
        keys, queries, dnd, flat = keys[:size], keys[size:], nec.DND(64, size), faiss.IndexFlatL2(64)
        write, add = functools.partial(dnd.write, keys, keys[:, 0]), functools.partial(flat.add, keys)
        yield Pair(f"DND.write of {size} keys", write, "faiss", add, 1)
        search = functools.partial(flat.search, k=50)
        for batches in (queries[:32, None], queries[None]):
            name = f"DND.lookup in {size} keys, {batches.shape[1]} at a time"
            yield Pair(name, _each(dnd.lookup, batches), "faiss", _each(search, batches))


def demo() -> Iterator[Pair]:
    import nec
    from nec.cli import main

    run = str(nec.train("Gopher", steps=2500, **QUIET))
    words = ["train", "--demo", "--load", run, "--set", "EVAL_EPISODES=1", "--set", "TIME_LIMIT=400"]
    for flag in ("--record", "--explain"):
        ours, plain = (functools.partial(main, [*words, *more]) for more in ([flag], []))
        yield Pair(f"400 steps of Gopher with {flag}", ours, "without", plain, 1)


def comparing() -> Iterator[Pair]:
    import nec

    run = nec.train("Acrobot-v1", agent="mfec", steps=3000, EVAL_INTERVAL=500, EVAL_EPISODES=1)
    record = json.loads((run / "run.json").read_text())
    for count in (200, 2000):
        for seed in range(count):
            copy = shutil.copytree(run, Path(str(count), str(seed)), ignore=shutil.ignore_patterns("checkpoints"))
            constants = {**record["constants"], "DND_P": 1 + seed % 10}
            (copy / "run.json").write_text(json.dumps({**record, "seed": seed, "constants": constants}))
    large, small = (_run(*NEC, "compare", str(count), "--out", f"report{count}") for count in (2000, 200))
    yield Pair("nec compare on 2,000 runs", large, "on 200", small, 1)


PARTS = {each.__name__: each for each in (starting, training, policy, memory, demo, comparing)}


def _seconds(job: Callable[[], Any]) -> float:
    def now() -> float:
        return time.process_time() + sum(os.times()[2:4])

    began = now()
    job()
    return now() - began


def _timed(pair: Pair) -> dict[str, Any]:
    ours, peer = np.transpose([[_seconds(pair.ours), _seconds(pair.peer)] for _ in range(pair.turns)])
    ratio = round(ours.sum() / peer.sum(), 2)
    return {
        "ratio": ratio,
        "peer": pair.peer_name,
        "seconds": ours.round(5).tolist(),
        "peer_seconds": peer.round(5).tolist(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=f"any of {', '.join(PARTS)}")
    limit_threads()
    origin = provenance()
    for part in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
            os.chdir(scratch)
            rows = {pair.name: {**_timed(pair), **origin} for pair in PARTS[part]()}
        publish_rows("interfaces", rows)


if __name__ == "__main__":
    main()
