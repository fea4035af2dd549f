"""The interquartile mean over seeds, its interval, and human-normalized Atari scores."""

from __future__ import annotations

import csv
import functools
from pathlib import Path

import numpy as np
from scipy import stats

LEAST_SEEDS = 5
CONFIDENCE = 0.95


def interquartile_mean(scores: np.ndarray, axis: int = 0) -> np.ndarray:
    """The mean without the lowest and the highest quarter, each rounded down."""
    return stats.trim_mean(scores, 0.25, axis=axis)


def interval(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The interval of the interquartile mean over axis 0. NaN for too few seeds, or where it would have no width.

    Student's t on the winsorized scores (Yuen 1974) holds the true value only about 92% of the time for the skewed and
    split scores that agents get. So it is widened to take in the median's interval, which assumes no distribution.
    """
    count, trimmed = len(scores), len(scores) // 4
    if count < LEAST_SEEDS:
        return np.full(scores.shape[1:], np.nan), np.full(scores.shape[1:], np.nan)
    ordered, kept, middle = np.sort(scores, axis=0), count - 2 * trimmed, interquartile_mean(scores)
    winsorized = ordered.clip(ordered[trimmed], ordered[-trimmed - 1])
    error = np.sqrt(count * winsorized.var(axis=0) / (kept * (kept - 1)))
    reach = stats.t.ppf((1 + CONFIDENCE) / 2, kept - 1) * error
    rank = max(int(stats.binom.ppf((1 - CONFIDENCE) / 2, count, 0.5)), 1)
    low, high = np.minimum(middle - reach, ordered[rank - 1]), np.maximum(middle + reach, ordered[-rank])
    has_width = ordered[rank - 1] < ordered[-rank]
    return np.where(has_width, low, np.nan), np.where(has_width, high, np.nan)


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
