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


def normalized(runs: list[dict]) -> float:
    """The mean over some runs of one game."""
    return human_normalized(runs[0]["task"], float(np.mean([np.mean(run["last_games"]) for run in runs]))) or 0.0


def report(games: dict[str, list[dict]]) -> None:
    print("| game | scores | human-normalized | seconds |")
    for game, runs in games.items():
        scores = ", ".join(f"{np.mean(run['last_games']):g}" for run in runs)
        print(f"| {game} | {scores} | {normalized(runs):.2f} | {', '.join(str(run['seconds']) for run in runs)} |")
    for half, names in (("tuning", TUNING_GAMES), ("unseen", UNSEEN_GAMES), ("all", TUNING_GAMES + UNSEEN_GAMES)):
        if set(names) <= set(games):
            print(f"{half}: {aggregates([normalized(games[game]) for game in names])}")
            for seed in sorted(set.intersection(*({run["seed"] for run in games[game]} for game in names))):
                alone = [normalized([run]) for game in names for run in games[game] if run["seed"] == seed]
                print(f"  seed {seed}: {aggregates(alone)}")


def main() -> None:
    for suite in (suite for suite in SUITES if suite.startswith("atari100k")):
        sweeps: dict[str, dict[str, list[dict]]] = collections.defaultdict(lambda: collections.defaultdict(list))
        for name, run in kept(f"learning_{suite}").items():
            sweeps[name.split("/")[0]][run["task"]].append(run)
        for sweep, games in sweeps.items():
            print(f"\n{suite}/{sweep}")
            report(games)


if __name__ == "__main__":
    main()
