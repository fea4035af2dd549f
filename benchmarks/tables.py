"""The tables of docs/results.md, from the kept figures: `python -m benchmarks.tables`. Runs nothing."""

from __future__ import annotations

import collections
import re
from typing import Any

import numpy as np
from scipy import stats

from benchmarks.common import kept
from benchmarks.suites import SUITES

SOLVED = {"CartPole-v1": 475, "Acrobot-v1": -110}
MARKS = {"MiniGrid-DoorKey-5x5-v0": 0.9, "Taxi-v4": 7, "Pendulum-v1": -200}
COMPARED = ("vector", "vector_rivals", "ppo", "sac", "dreamer")


def groups(suite: str) -> dict[str, list[dict[str, Any]]]:
    """A suite's runs, by their folder's name without the seed."""
    runs = collections.defaultdict(list)
    for name, run in kept(f"learning_{suite}").items():
        runs[re.sub(r"_seed\d+$", "", name)].append(run)
    return runs


def _row(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def _listed(numbers: Any) -> str:
    return ", ".join("never" if number is None else f"{number:.4g}" for number in numbers)


def _scores(runs: list[dict[str, Any]]) -> list[float]:
    means = np.array([np.mean(run["last_games"]) for run in runs])
    return (means.round(2) if np.abs(means).max() > 0.01 else means).tolist()


def _additions() -> None:
    """A gain is the defaults' mean less that without the addition, with Welch's 95% interval."""
    _row("task", "turned off with", "defaults", "without", "gain")
    scores = {name.split("/")[0]: _scores(runs) for name, runs in groups("additions").items()}
    for name, without in scores.items():
        task, change = name.split()
        if change != "default":
            whole = scores[f"{task} default"]
            low, high = stats.ttest_ind(whole, without, equal_var=False).confidence_interval()
            cells = (f"**{np.mean(each):.3g}** ({_listed(each)})" for each in (whole, without))
            _row(task, f"`{change}`", *cells, f"{low:.3g} to {high:.3g}")


def _when(run: dict[str, Any], mark: float, clock: Any) -> Any:
    """What `clock` has for the first evaluation that reached the mark, or None."""
    return next((time for time, score in zip(clock, run["evaluation"][1]) if score >= mark), None)


def _first_reached() -> None:
    _row("group", "score", "steps", "seconds")
    for suite in (suite for suite in SUITES if suite.startswith("own_tasks")):
        for name, runs in groups(suite).items():
            mark = MARKS.get(runs[0]["task"])
            if mark is not None:
                steps = [_when(run, mark, run["evaluation"][0]) for run in runs]
                seconds = [_when(run, mark, run["evaluation_seconds"]) for run in runs]
                _row(f"{suite}/{name}", mark, _listed(steps), _listed(seconds))


def main() -> None:
    _row("group", "steps", "mean", "median", "seeds", "seconds")
    for suite in SUITES:
        for name, runs in groups(suite).items():
            scores = _scores(runs)
            middles = (f"{middle(scores):.4g}" for middle in (np.mean, np.median))
            _row(
                f"{suite}/{name}",
                runs[0]["evaluation"][0][-1],
                *middles,
                _listed(scores),
                _listed(run["seconds"] for run in runs),
            )
    _additions()
    _first_reached()
    rates = kept("speed_defaults")
    _row("task", "agent", "thousands of steps to solve", "median", "steps/s", "seconds")
    for runs in (runs for suite in COMPARED for runs in groups(suite).values()):
        task, agent = runs[0]["task"], runs[0]["agent"]
        if f"{agent} on {task}" in rates and not runs[0]["preset"]:
            solved = [_when(run, SOLVED[task], np.divide(run["evaluation"][0], 1000)) for run in runs]
            median, rate = np.median([steps or np.inf for steps in solved]), rates[f"{agent} on {task}"]
            _row(task, agent, _listed(solved), median, rate, f"{1000 * median / rate:.0f}")


if __name__ == "__main__":
    main()
