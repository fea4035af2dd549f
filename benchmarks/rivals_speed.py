"""The speed of the other agents: `python -m benchmarks.rivals_speed [HEAT ...]`. Run it on a quiet machine.

`ppo` and `sac` race Stable-Baselines3's, with its defaults on both sides, and with one and two threads.
"""

from __future__ import annotations

import argparse
import collections
import itertools
import time
from typing import Any, Callable

import numpy as np

from benchmarks.common import publish
from benchmarks.speed import install_rivals, race
from nec.cli import limit_threads

EQUAL = {
    "ppo": {"ROLLOUT_STEPS": 2048, "NORMALIZE_OBSERVATIONS": False, "NORMALIZE_REWARDS": False},
    "sac": {"LEARNING_START_STEP": 100},  # beside --preset paper
}
GAMES = {"ppo": "CartPole-v1", "sac": "Pendulum-v1"}
REPLAY_SIZES = (25_000, 250_000)
COMPARED = [
    *itertools.product(["CartPole-v1", "Acrobot-v1"], ["nec", "mfec", "ppo", "sac"]),
    ("CartPole-v1", "dreamer-v2"),
]
ROUND = 1024  # steps from one of PPO's updates to the next
TURNS, REPEATS = 10, 20


def heat(agent: str) -> dict[str, dict[str, Any]]:
    task = {"agent": agent, "game": GAMES[agent]}
    return {
        **{f"SB3, {threads} threads": {"kind": "sb3", "threads": threads, **task} for threads in (1, 2)},
        **{
            f"ours, {threads} threads": {"kind": "ours", "THREADS": threads, **task, **EQUAL[agent]}
            for threads in (1, 2)
        },
    }


def sampling() -> dict[str, float]:
    """Milliseconds for a batch from full replays with uneven priorities, and for one update, taking turns."""
    import nec

    env, rng, jobs = nec.EnvWrapper("Pendulum-v1"), np.random.default_rng(0), {}
    for size in REPLAY_SIZES:
        agent: Any = nec.make_agent(env.spec, nec.default_constants(env.spec, "recurrent-sac", REPLAY_BUFFER_SIZE=size))
        nec.Trainer(env, agent, 500).start()
        real = [
            {name: each[0] for name, each in agent.replay.get(np.array([at])).items()}
            for at in range(len(agent.replay))
        ]
        while len(agent.replay) < size:
            agent.replay.add(real[agent.replay.count % len(real)])
        agent.set_state({**agent.get_state(), "ranked": size})
        agent.replay.set_priorities(np.arange(size), rng.exponential(size=size))
        jobs[f"sample from {size}"] = agent.sample
    batch = agent.sample()
    jobs["update"] = lambda: agent.learn(batch)
    turns = [[_milliseconds(job) for job in jobs.values()] for _ in range(TURNS)]
    return dict(zip(jobs, np.median(turns, axis=0).round(4).tolist()))


def defaults() -> dict[str, float]:
    """Each agent's steps per second while it learns, taking turns in one process."""
    import nec

    trainers = {}
    seconds: dict[str, float] = collections.defaultdict(float)
    for game, agent in COMPARED:
        env = nec.EnvWrapper(game)
        trainer = nec.Trainer(env, nec.make_agent(env.spec, nec.default_constants(env.spec, agent)), 1)
        for _ in range(8 * ROUND if agent == "nec" else ROUND):  # NEC slows down a little as its memories fill
            trainer.step()
        trainers[f"{agent} on {game}"] = trainer
    for name, trainer in [*trainers.items()] * 2:
        seconds[name] += _milliseconds(trainer.step, ROUND) / 1000 / 2
    return {name: round(1 / each) for name, each in seconds.items()}


def _milliseconds(job: Callable[[], Any], repeats: int = REPEATS) -> float:
    began = time.perf_counter()
    for _ in range(repeats):
        job()
    return 1e3 * (time.perf_counter() - began) / repeats


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    alone = {"sampling": sampling, "defaults": defaults}
    parser.add_argument("heats", nargs="*", default=[*GAMES, *alone], help=f"any of {', '.join([*GAMES, *alone])}")
    limit_threads()
    for name in parser.parse_args().heats:
        if name in alone:
            publish(f"speed_{name}", alone[name]())
        else:
            install_rivals()
            publish(f"speed_{name}", race(heat(name), rounds=3, seconds=2, rival="SB3"))


if __name__ == "__main__":
    main()
