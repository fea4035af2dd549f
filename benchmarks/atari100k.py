"""Human-normalized scores on Atari 100k, from the kept figures: `python -m benchmarks.atari100k`. Runs nothing."""

from __future__ import annotations

import collections

import numpy as np
from scipy import stats

from benchmarks.suites import SUITES, TUNING_GAMES, UNSEEN_GAMES
from benchmarks.tables import groups
from nec.study.statistics import human_normalized

FLOOR = 0.02  # of a score in the geometric mean, which is far steadier than the median


def aggregates(scores: list[float]) -> str:
    geometric = np.exp(np.log(np.maximum(scores, FLOOR)).mean())
    return f"median {np.median(scores):.2f}, mean {np.mean(scores):.2f}, geometric {geometric:.2f}"


def normalized(runs: list[dict]) -> float:
    """The mean over some runs of one game."""
    return human_normalized(runs[0]["task"], float(np.mean([np.mean(run["last_games"]) for run in runs]))) or 0.0


def log_score(run: dict) -> float:
    return float(np.log(max(normalized([run]), FLOOR)))


def gain(whole: dict[str, list[dict]], without: dict[str, list[dict]]) -> np.ndarray:
    """The ratio of the geometric means over single runs, and its 95% interval over seeds. The games count as fixed."""
    logs = [[np.array([log_score(run) for run in side[game]]) for game in without] for side in (whole, without)]
    first, second = (np.mean([runs.mean() for runs in side]) for side in logs)
    cells = logs[0] + logs[1]
    variances = np.array([runs.var(ddof=1) / len(runs) for runs in cells]) / len(without) ** 2
    freedom = variances.sum() ** 2 / np.sum(variances**2 / [len(runs) - 1 for runs in cells])  # Welch's
    return np.exp([first - second, *stats.t.interval(0.95, freedom, first - second, np.sqrt(variances.sum()))])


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


def sweeps(suite: str) -> dict[str, dict[str, list[dict]]]:
    found: dict[str, dict[str, list[dict]]] = collections.defaultdict(dict)
    for name, runs in groups(suite).items():
        found[name.split("/")[0]][runs[0]["task"]] = runs
    return found


def main() -> None:
    defaults = sweeps("atari100k")["default"]
    for suite in (suite for suite in SUITES if suite.startswith("atari100k")):
        for sweep, games in sweeps(suite).items():
            print(f"\n{suite}/{sweep}")
            report(games)
            if suite == "atari100k_additions" and min(map(len, games.values())) > 1:
                print("the defaults score {:.2f} times this ({:.2f} to {:.2f})".format(*gain(defaults, games)))


if __name__ == "__main__":
    main()
