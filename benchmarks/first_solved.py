"""Seconds until CartPole-v1 is solved, beside Stable-Baselines3's PPO: `python -m benchmarks.first_solved`.

Each has its defaults and a new process for each seed, and they take turns, so the machine must be quiet.
Evaluations are not timed. The start is, from the first import, and is also given apart.
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.common import provenance, publish
from benchmarks.speed import DQN_PYTHON, install_rivals

SEEDS = 5
_NEC = """
from nec.cli import limit_threads
limit_threads()
import nec
env = nec.EnvWrapper(task)
agent = nec.make_agent(env.spec, nec.default_constants(env.spec), seed)
trainer, evaluator = nec.Trainer(env, agent, 1, seed), nec.Evaluator(nec.EnvWrapper(task), games, seed)
learn = lambda: [trainer.step() for _ in range(interval)]
score = lambda: sum(evaluator.start(agent, trainer.counters.step)) / games
"""
_PPO = """
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
torch.set_num_threads(1)
model, env = PPO("MlpPolicy", task, seed=seed, device="cpu"), make_vec_env(task, games, 10_000 + seed)
learn = lambda: model.learn(interval, reset_num_timesteps=False)
score = lambda: evaluate_policy(model, env, games)[0]
"""
_RACE = """
import json, time
task, solved, games, interval, most, seed = "CartPole-v1", 475, 10, 2048, 100_000, {seed}
began = time.perf_counter()
{side}
start, training, steps = time.perf_counter() - began, 0, 0
while steps < most and not (steps and score() >= solved):
    began = time.perf_counter()
    learn()
    training, steps = training + time.perf_counter() - began, steps + interval
print(json.dumps(dict(steps=steps, start=round(start, 2), seconds=round(start + training, 2), solved=steps < most)))
"""


def _race(python: str | Path, side: str, seed: int) -> dict[str, float]:
    words = [str(python), "-c", _RACE.format(side=side, seed=seed)]
    return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])


def main() -> None:
    install_rivals()
    ours, theirs = zip(*[(_race(sys.executable, _NEC, seed), _race(DQN_PYTHON, _PPO, seed)) for seed in range(SEEDS)])
    publish("first_solved", {"NEC": ours, "PPO": theirs, "PPO's versions": provenance(DQN_PYTHON)["versions"]})


if __name__ == "__main__":
    main()
