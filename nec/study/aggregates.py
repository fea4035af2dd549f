"""Statistics over tasks, as Agarwal et al. (2021) define them. `scores` are [..., seeds, tasks]."""

from __future__ import annotations

from typing import Callable, NamedTuple

import numpy as np

from nec.study.statistics import CONFIDENCE, interquartile_mean

LEAST_DRAWS, MOST_DRAWS = 2000, 20_000
DRAWN_NUMBERS = 4_000_000  # in all, as far as that lies between those
AT_ONCE = 500

STATISTICS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "median": lambda scores: np.median(scores.mean(axis=-2), axis=-1),
    "iqm": lambda scores: interquartile_mean(scores.reshape(*scores.shape[:-2], -1), axis=-1),
    "mean": lambda scores: scores.mean(axis=(-2, -1)),
    "optimality_gap": lambda scores: 1 - np.minimum(scores, 1).mean(axis=(-2, -1)),
}


class Interval(NamedTuple):
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def profile(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The share of runs above each threshold."""
    return np.stack([(scores > threshold).mean(axis=(-2, -1)) for threshold in thresholds], -1)


def improvement(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The chance that a run beats one of the others on a random task. A tie counts half."""
    count, other_count = scores.shape[-2], others.shape[-2]

    def earlier(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The pairs in which one of `first` is at most one of `second`. Sorting spares looking at every pair."""
        order = np.concatenate([first, second], axis=-2).swapaxes(-1, -2).argsort(kind="stable")
        is_second = order >= first.shape[-2]
        return (np.cumsum(~is_second, axis=-1) * is_second).sum(axis=-1)

    return 0.5 + (earlier(others, scores) - earlier(scores, others)).mean(axis=-1) / (2 * count * other_count)


def bootstrapped(statistic: Callable[..., np.ndarray], *matrices: np.ndarray) -> Interval:
    """With percentiles over new draws of each task's seeds. One seed gives no interval."""
    value, rng = statistic(*matrices), np.random.default_rng(0)
    if min(map(len, matrices)) < 2:
        return Interval(value, value * np.nan, value * np.nan)
    draws = int(
        np.clip(DRAWN_NUMBERS // (np.size(value) * sum(each.size for each in matrices)), LEAST_DRAWS, MOST_DRAWS)
    )

    def drawn(scores: np.ndarray) -> np.ndarray:
        return scores[rng.integers(len(scores), size=(AT_ONCE, *scores.shape)), np.arange(scores.shape[1])]

    values = np.concatenate([statistic(*map(drawn, matrices)) for _ in range(draws // AT_ONCE)])
    return Interval(value, *np.quantile(values, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=0))
