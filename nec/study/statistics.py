"""The interquartile mean over seeds, its interval, and human-normalized Atari scores."""

from __future__ import annotations

import csv
import functools
from pathlib import Path

import numpy as np
from scipy import stats

RESAMPLES = 2000
CONFIDENCE = 0.95


def interquartile_mean(scores: np.ndarray, axis: int = 0) -> np.ndarray:
    """The mean without the lowest and the highest quarter, each rounded down."""
    return stats.trim_mean(scores, 0.25, axis=axis)


def interval(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The percentile bootstrap interval of the interquartile mean over axis 0. One seed gives NaN."""
    if len(scores) < 2:
        return np.full(scores.shape[1:], np.nan), np.full(scores.shape[1:], np.nan)
    bounds = stats.bootstrap(
        (np.sort(scores, axis=0),),  # so that the order of the folders does not matter
        interquartile_mean,
        n_resamples=RESAMPLES,
        confidence_level=CONFIDENCE,
        method="percentile",
        axis=0,
        random_state=np.random.RandomState(0),
    ).confidence_interval
    return bounds.low, bounds.high


@functools.lru_cache(maxsize=None)
def reference_scores() -> dict[str, tuple[float, float]]:
    """Each game's (random, human) score. docs/studies.md cites the source."""
    with Path(__file__).with_name("atari_scores.csv").open(newline="") as file:
        return {row["game"]: (float(row["random"]), float(row["human"])) for row in csv.DictReader(file)}


def human_normalized(game: str, score: float) -> float | None:
    """0 is random play and 1 the human tester. None for a game that is not among the 57."""
    if game not in reference_scores():
        return None
    random, human = reference_scores()[game]
    return (score - random) / (human - random)
