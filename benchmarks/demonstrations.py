"""NEC from five good games of MountainCar, as a Minari data set: `python -m benchmarks.demonstrations`.

The teacher pushes the way that the car is moving. Each seed has its own five games. To record them, Minari needs
`pip install "minari[create]"`.
"""

from __future__ import annotations

import os
import tempfile
import warnings

from benchmarks.common import ROOT, publish
from nec.cli import limit_threads

TASK, SEEDS, GAMES, STEPS = "MountainCar-v0", 5, 5, 10_000


def record(name: str, seed: int) -> float:
    """Returns the teacher's mean score."""
    import minari

    from nec.env.libraries import gym

    env, total = minari.DataCollector(gym.make(TASK)), 0.0
    for game in range(GAMES):
        (observation, _), is_over = env.reset(seed=GAMES * seed + game), False
        while not is_over:
            observation, reward, is_over, _, _ = env.step(2 * int(observation[1] >= 0))
            total += float(reward)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its advice on describing a data set
        env.create_dataset(name)
    return total / GAMES


def main() -> None:
    limit_threads()
    import nec
    from nec.log import read_lines

    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["MINARI_DATASETS_PATH"] = folder
        for seed in range(SEEDS):
            teacher = record(f"swing{seed}-v0", seed)
            run = nec.train(TASK, seed=seed, demonstrations=f"swing{seed}-v0", steps=0, EVAL_EPISODES=20)
            nec.train(resume=run, steps=STEPS, EVAL_INTERVAL=STEPS // 4)
            scores = {line["step"]: line["reward"] for line in read_lines(run / "evaluation.json")}
            figures[f"seed {seed}"] = {"teacher": teacher, "scores": scores}
        os.chdir(ROOT)
    publish("demonstrations", figures)


if __name__ == "__main__":
    main()
