"""What `benchmarks.interfaces` times. Each part yields its pairs, and may write into the current folder."""

from __future__ import annotations

import functools
import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple

import faiss
import numpy as np

import nec
from benchmarks.common import NEC
from nec.cli import main
from nec.config import Overrides
from nec.env.libraries import gym
from nec.env.make import make_env
from nec.run.plan import new_plan
from nec.run.request import Request

Job = Callable[[], Any]
QUIET: dict[str, Any] = {"EVAL_EPISODES": 0}
WARM_UP, STEPS = 2560, 512


class Pair(NamedTuple):
    name: str
    ours: Job
    peer_name: str
    peer: Job
    turns: int = 3


def _run(*words: str) -> Job:
    return functools.partial(subprocess.run, words, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _command(words: str) -> Job:
    """In this process. `{}` becomes a new number each time."""
    numbers = itertools.count()
    return lambda: main(words.format(next(numbers)).split()) and sys.exit(f"This failed: {words}")


def _each(function: Callable[[Any], Any], items: Any) -> Job:
    return lambda: [function(item) for item in items]


def starting() -> Iterator[Pair]:
    for env in ("Acrobot-v1", "Gopher"):
        ours = _run(*NEC, "train", "--env", env, "--steps", "1", "--set", "EVAL_EPISODES=0")
        yield Pair(f"one step of {env}", ours, "importing TensorFlow", _run(sys.executable, "-c", "import tensorflow"))
    many, few = (
        functools.partial(nec.train, _dials(count), steps=100, ACTION_COMBINATIONS=count, **QUIET)
        for count in (200, 20)
    )
    yield Pair("the first 100 steps with 200 actions", many, "with 20", few, 1)


def _dials(actions: int) -> Job:
    return functools.partial(make_env, "nec/Dials-v0", keywords={"sizes": [actions]})


def _stepper(env: Any, agent: str = "nec", envs: int | None = None, **constants: Any) -> Job:
    """Training steps, from when learning is under way."""
    plan = new_plan(Request(env, agent=agent, envs=envs, overrides=Overrides(None, constants)), None)
    trainer = nec.Trainer([plan.env_maker() for _ in range(plan.envs)], plan.needs.build(0, -1, learns=True), 1)
    while trainer.counters.step < WARM_UP:
        trainer.step()
    return _each(lambda _: trainer.step(), range(STEPS // plan.envs))


def actions() -> Iterator[Pair]:
    for count, envs in ((2, 1), (18, 1), (200, 1), (2, 16)):
        make = _dials(count)
        ours, peer = _stepper(make, envs=envs, ACTION_COMBINATIONS=count), _stepper(make, "dqn", envs)
        yield Pair(f"training with {count} actions and --envs {envs}", ours, "DQN", peer)
    yield Pair("training on Pendulum-v1", _stepper("Pendulum-v1"), "SAC", _stepper("Pendulum-v1", "sac"))
    yield Pair("training on MultiDiscrete([3, 4, 5])", _stepper("nec/Dials-v0"), "12 actions", _stepper(_dials(12)))


def observations() -> Iterator[Pair]:
    for env in ("Acrobot-v1", "MinAtar/Asterix-v1", "Gopher"):
        yield Pair(f"training on {env}", _stepper(env), "DQN", _stepper(env, "dqn", LEARNING_START_STEP=WARM_UP - 128))
    yield Pair("training on an image and a vector", _stepper("nec/Errand-v0"), "an image", _stepper("nec/Dot-v0"))


def agents() -> Iterator[Pair]:
    for env, peer_name, names in (
        ("Acrobot-v1", "dqn", ("mfec", "ppo", "sac")),
        ("Pendulum-v1", "sac", ("recurrent-sac", "dreamer-v2")),
    ):
        peer = _stepper(env, peer_name)
        for name in names:
            yield Pair(f"training {name} on {env}", _stepper(env, name), peer_name.upper(), peer, 2)


def policy() -> Iterator[Pair]:
    runs = [nec.train("Acrobot-v1", steps=3000, **QUIET), nec.train("Acrobot-v1", agent="dqn", steps=10, **QUIET)]
    yield Pair("nec.load", lambda: nec.load(runs[0]), "DQN's", lambda: nec.load(runs[1]))
    ours, rival = map(nec.load, runs)
    seen = np.array([ours.env.observation_space.sample() for _ in range(5000)])
    yield Pair("policy.act, 500 times", _each(ours.act, seen[:500]), "DQN's", _each(rival.act, seen[:500]))
    for size in (500, 5000):
        frames = seen[:size, None]
        many, alone = functools.partial(ours.act_many, seen[:size]), functools.partial(ours.agent.estimate, frames)
        yield Pair(f"policy.act_many of {size}", many, "the graph alone", alone)
    short = nec.EnvWrapper(gym.make("Acrobot-v1", max_episode_steps=40))  # too short for any game to be won
    start = nec.Evaluator(short, 20).start
    yield Pair("evaluation of 800 steps", lambda: start(ours.agent), "DQN's", lambda: start(rival.agent))


def memory() -> Iterator[Pair]:
    faiss.omp_set_num_threads(1)
    for size in (10_000, 100_000):
        rng = np.random.default_rng(0)
        keys = (rng.normal(size=(size + 256, 8)) @ rng.normal(size=(8, 64))).astype(np.float32)
        keys, queries = keys[:size], keys[size:]
        dnds, flats = [nec.DND(64, size) for _ in range(3)], [faiss.IndexFlatL2(64) for _ in range(3)]
        dnd, search = dnds[0], functools.partial(flats[0].search, k=50)
        write = _in_turn([functools.partial(each.write, keys, keys[:, 0]) for each in dnds])
        add = _in_turn([functools.partial(each.add, keys) for each in flats])
        yield Pair(f"DND.write of {size} keys", write, "faiss", add)
        for batches in (queries[:32, None], queries[None]):
            name = f"DND.lookup in {size} keys, {batches.shape[1]} at a time"
            yield Pair(name, _each(dnd.lookup, batches), "faiss", _each(search, batches))


def _in_turn(jobs: list[Any]) -> Job:
    return lambda: jobs.pop(0)()


def demo() -> Iterator[Pair]:
    run = nec.train("Gopher", steps=2500, **QUIET)
    words = f"train --demo --load {run} --set EVAL_EPISODES=1 --set TIME_LIMIT=400"
    for flag in ("--record", "--explain"):
        yield Pair(f"--demo {flag}, 400 steps of Gopher", _command(f"{words} {flag}"), "--demo", _command(words), 2)


def saved() -> Iterator[Pair]:
    """MFEC makes the runs, since its steps are quick."""
    new = "train --env Acrobot-v1 --set EVAL_EPISODES=0"
    for steps in (2000, 20_000):
        run = nec.train("Acrobot-v1", agent="mfec", steps=steps, **QUIET)
        resume = _in_turn([functools.partial(nec.train, resume=run, steps=steps + more) for more in (1, 2, 3)])
        yield Pair(f"resuming and saving {steps} steps", resume, "a new run", _command(f"{new} --agent mfec --steps 1"))
        record = f"train --demo --load {run} --set TIME_LIMIT=50 --set EVAL_EPISODES={steps // 50}"
        _command(f"{record} --segments {steps}.npz")()
        shown = _command(f"{new} --steps 0 --demonstrations {steps}.npz")
        yield Pair(f"taking in {steps} shown steps", shown, "a new run", _command(f"{new} --steps 1"), 2)


def studies() -> Iterator[Pair]:
    flags = "--env Acrobot-v1 --agent mfec --set EVAL_EPISODES=1"
    sweep = _command(f"sweep {flags} --steps 3000 --seeds 10 --outdir study{{}}")
    one = _command(f"train {flags} --steps 3000 --seed {{}}")
    alone = _each(lambda _: one(), range(10))
    yield Pair("a sweep of 10 short runs", sweep, "the runs in one process", alone, 2)
    run = nec.train("Acrobot-v1", agent="mfec", steps=3000, EVAL_INTERVAL=500, EVAL_EPISODES=1)
    record = json.loads((run / "run.json").read_text())
    for count in (200, 2000):
        for seed in range(count):
            copy = shutil.copytree(run, Path(str(count), str(seed)), ignore=shutil.ignore_patterns("checkpoints"))
            constants = {**record["constants"], "DND_P": 1 + seed % 10}
            (copy / "run.json").write_text(json.dumps({**record, "seed": seed, "constants": constants}))
    large, small = (_run(*NEC, "compare", str(count), "--out", f"report{count}") for count in (2000, 200))
    yield Pair("nec compare on 2000 runs", large, "on 200", small, 2)


PARTS = {
    each.__name__: each for each in (starting, actions, observations, agents, policy, memory, demo, saved, studies)
}
