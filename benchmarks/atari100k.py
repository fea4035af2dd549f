"""Human-normalized scores on Atari 100k, from the kept figures: `python -m benchmarks.atari100k`. Runs nothing."""

from __future__ import annotations

import collections

import numpy as np

from benchmarks.common import kept
from benchmarks.suites import SUITES, TUNING_GAMES, UNSEEN_GAMES
from nec.study.statistics import human_normalized

FLOOR = 0.02  # of a score in the geometric mean, which is far steadier than the median


def aggregates(scores: list[float]) -> str:
    geometric = np.exp(np.log(np.maximum(scores, FLOOR)).mean())
    return f"median {np.median(scores):.2f}, mean {np.mean(scores):.2f}, geometric {geometric:.2f}"


def main() -> None:
    for suite in (suite for suite in SUITES if suite.startswith("atari100k")):
        sweeps: dict[str, dict[str, list[dict]]] = collections.defaultdict(lambda: collections.defaultdict(list))
        for name, run in kept(f"learning_{suite}").items():
            sweeps[name.split("/")[0]][run["task"]].append(run)
        for sweep, games in sweeps.items():
            print(f"\n{suite}/{sweep}\n| game | scores | human-normalized | seconds |")
            normalized = {}
            for game, runs in games.items():
                scores = [float(np.mean(run["last_games"])) for run in runs]
                normalized[game] = human_normalized(game, float(np.mean(scores))) or 0.0
                listed, seconds = (
                    ", ".join(f"{each:,g}" for each in row) for row in (scores, [run["seconds"] for run in runs])
                )
                print(f"| {game} | {listed} | {normalized[game]:.2f} | {seconds} |")
            for half, names in (
                ("tuning", TUNING_GAMES),
                ("unseen", UNSEEN_GAMES),
                ("all", TUNING_GAMES + UNSEEN_GAMES),
            ):
                if set(names) <= set(normalized):
                    print(f"{half}: {aggregates([normalized[game] for game in names])}")


if __name__ == "__main__":
    main()
