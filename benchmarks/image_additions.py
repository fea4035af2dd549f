"""What each addition for images is worth, from the kept figures: `python -m benchmarks.image_additions`.

It runs nothing. `python -m benchmarks.learning image_additions` makes the runs.
"""

from __future__ import annotations

import numpy as np
from scipy import stats

from benchmarks.atari100k import log_score, sweeps
from benchmarks.suites import IMAGE_CHANGES, RUNS_PER_GAME, STEADY_GAMES, image_mixes


def effects(logs: dict[int, float]) -> np.ndarray:
    """From a game's log score in each mix: for each addition, the mean with it less the mean without."""
    mixes = image_mixes()
    signs = np.array([[-1 if change in mixes[number] else 1 for number in logs] for change in IMAGE_CHANGES])
    return signs @ list(logs.values()) / (len(logs) / 2)


def main() -> None:
    runs = sweeps("image_additions")
    mixes = {number: runs[f"mix{number}"] for number in range(len(image_mixes()))}
    by_game = {}
    for game in STEADY_GAMES:
        played = {number: games[game][0] for number, games in mixes.items() if game in games}
        print(game, "in each mix:", ", ".join(f"{np.mean(run['last_games']):g}" for run in played.values()))
        if len(played) == RUNS_PER_GAME:
            by_game[game] = effects({number: log_score(run) for number, run in played.items()})
    print("| turned off with | gain | 95% interval over games |", " | ".join(by_game), "|")
    for change, gains in zip(IMAGE_CHANGES, np.transpose(list(by_game.values()))):
        low, high = np.exp(stats.ttest_1samp(gains, 0).confidence_interval())
        cells = " | ".join(f"{gain:.2f}" for gain in np.exp(gains))
        print(f"| `{change}` | {np.exp(gains.mean()):.2f} | {low:.2f} to {high:.2f} | {cells} |")


if __name__ == "__main__":
    main()
