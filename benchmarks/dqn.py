"""Our DQN beside Stable-Baselines3's with the Zoo's settings: `python -m benchmarks.dqn [TASK ...] [--seeds N]`.

Each has one thread. Stable-Baselines3 is not run again on a seed whose result is kept.
`--race` times them instead, for which the machine must be quiet.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from typing import Any

from benchmarks.common import kept, provenance, publish, publish_rows
from benchmarks.speed import DQN_PYTHON, install_rivals, race
from nec.cli import limit_threads

GAMES = 20
# From hyperparams/dqn.yml of DLR-RM/rl-baselines3-zoo
_SHARED = {"gamma": 0.99, "policy_kwargs": {"net_arch": [256, 256]}}
ZOO: dict[str, tuple[int, dict[str, Any]]] = {
    "CartPole-v1": (
        50_000,
        {
            **{"learning_rate": 2.3e-3, "batch_size": 64, "buffer_size": 100_000, "learning_starts": 1000},
            **{"target_update_interval": 10, "train_freq": 256, "gradient_steps": 128},
            **{"exploration_fraction": 0.16, "exploration_final_eps": 0.04, **_SHARED},
        },
    ),
    "LunarLander-v3": (
        100_000,
        {
            **{"learning_rate": 6.3e-4, "batch_size": 128, "buffer_size": 50_000, "learning_starts": 0},
            **{"target_update_interval": 250, "train_freq": 4, "gradient_steps": -1},
            **{"exploration_fraction": 0.12, "exploration_final_eps": 0.1, **_SHARED},
        },
    ),
}
_THEIRS = """
import json, sys, time, gymnasium, torch
from stable_baselines3 import DQN
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
task, seed, games, steps, settings = json.loads(sys.argv[1])
torch.set_num_threads(1)
model, began = DQN("MlpPolicy", task, seed=seed, device="cpu", **settings), time.perf_counter()
model.learn(steps)
seconds, env = time.perf_counter() - began, Monitor(gymnasium.make(task))
env.reset(seed=10_000 + seed)
print(json.dumps({"score": float(evaluate_policy(model, env, games)[0]), "seconds": seconds}))
"""


def theirs(task: str, seed: int) -> dict[str, float]:
    words = [str(DQN_PYTHON), "-c", _THEIRS, json.dumps([task, seed, GAMES, *ZOO[task]])]
    return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])


def ours(task: str, seed: int) -> dict[str, float]:
    import nec
    from nec.log import read_lines

    with tempfile.TemporaryDirectory() as folder:
        steps, places = ZOO[task][0], {"outdir": f"{folder}/run", "logdir": f"{folder}/logs"}
        run = nec.train(task, agent="dqn", seed=seed, steps=steps, EVAL_INTERVAL=steps, EVAL_EPISODES=GAMES, **places)
        evaluation, metrics = (read_lines(run / f"{name}.json")[-1] for name in ("evaluation", "metrics"))
    return {"score": evaluation["reward"], "seconds": metrics["time"]}


def heat(task: str) -> dict[str, Any]:
    """Each side with its own settings, and SB3 also with our network, batch and rate of updates."""
    both, zoo = {"agent": "dqn", "game": task}, ZOO[task][1]
    alike = {"policy_kwargs": {"net_arch": [128, 128]}, "batch_size": 64, "train_freq": 16, "gradient_steps": 8}
    contestants = {
        "SB3, the Zoo's settings": {"kind": "sb3", "threads": 1, **both, **zoo},
        "SB3, our sizes": {"kind": "sb3", "threads": 1, **both, **zoo, **alike},
        "ours": {"kind": "ours", "preset": None, **both},
    }
    return race(contestants, rounds=4, seconds=1.5, rival="SB3")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(ZOO))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--race", action="store_true")
    flags = parser.parse_args()
    limit_threads()
    install_rivals()
    if flags.race:
        return publish("speed_dqn", {task: heat(task) for task in flags.tasks})
    for task in flags.tasks:
        for seed in range(flags.seeds):
            rival = kept("learning_dqn_rival").get(f"{task} seed {seed}", {}).get("Stable-Baselines3")
            rival = rival or {**theirs(task, seed), "versions": provenance(DQN_PYTHON)["versions"]}
            row = {**provenance(), "ours": ours(task, seed), "Stable-Baselines3": rival}
            publish_rows("learning_dqn_rival", {f"{task} seed {seed}": row})


if __name__ == "__main__":
    main()
