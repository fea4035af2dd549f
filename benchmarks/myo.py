"""Half an hour of recurrent SAC on myoLegWalk-v0, against random play: `python -m benchmarks.myo`. Needs `myo`."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure

import nec
from benchmarks.common import IMAGES, STUDIES, publish
from nec.cli import limit_threads
from nec.log import read_lines
from nec.storage.run_folder import is_run

ENV = "myoLegWalk-v0"
SECONDS = 1800
GAMES = 20
SMOOTHING = 50  # games


def main() -> None:
    limit_threads()
    folder = STUDIES / "myo"
    if not is_run(folder):
        nec.train(ENV, agent="recurrent-sac", preset="myo-walk", steps=10**6, max_time=SECONDS, outdir=folder)
    trained, random = (
        nec.Evaluator(nec.EnvWrapper(ENV), GAMES).start(nec.load(folder, EVAL_EPSILON=chance).agent)
        for chance in (0, 1)
    )
    games, metrics = read_lines(folder / "train.json"), read_lines(folder / "metrics.json")
    evaluations = [[line["step"], round(line["reward"], 1)] for line in read_lines(folder / "evaluation.json")]
    publish(
        "myo",
        {
            "steps": games[-1]["step"],
            "training_seconds": round(metrics[-1]["time"]),
            "trained": np.round(trained, 1).tolist(),
            "random": np.round(random, 1).tolist(),
            "length_of_first_and_last_games": [
                np.mean([game["length"] for game in part]) for part in (games[:GAMES], games[-GAMES:])
            ],
            "evaluation": evaluations,
        },
    )
    figure = Figure(figsize=(6, 3.2), tight_layout=True)
    panel = figure.add_subplot(xlabel="steps", ylabel="score", title=f"{ENV}, one seed, 30 minutes")
    smooth = np.convolve([game["reward"] for game in games], np.full(SMOOTHING, 1 / SMOOTHING), "valid")
    panel.plot([game["step"] for game in games[SMOOTHING - 1 :]], smooth, label=f"training, mean of {SMOOTHING} games")
    panel.plot(*zip(*evaluations), "o", label="evaluation")
    panel.axhline(float(np.mean(random)), color="grey", linestyle=":", label="random play")
    panel.legend(frameon=False)
    figure.savefig(IMAGES / "myo.png", dpi=100)


if __name__ == "__main__":
    main()
