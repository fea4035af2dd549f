"""From values to actions."""

from __future__ import annotations

import numpy as np

from nec.config import Constants
from nec.core.experience import Arrays
from nec.core.explorer import ConstantExplorer, Explorer, LinearDecayExplorer


def make_explorer(constants: Constants) -> Explorer:
    if constants.EXPLORATION_TYPE == "constant":
        return ConstantExplorer(constants.EXPLORATION_EPSILON)
    return LinearDecayExplorer(
        constants.EXPLORATION_DURATION, 1.0, constants.EXPLORATION_EPSILON, constants.EXPLORATION_START_STEP
    )


def best_actions(scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ties are broken at random: where no reward has been seen yet, every action ties."""
    is_best = scores == scores.max(axis=1, keepdims=True)
    return (is_best * (1 + rng.random(scores.shape))).argmax(axis=1)


def hold_random_actions(
    actions: np.ndarray,
    is_random: np.ndarray,
    first: np.ndarray,
    carry: Arrays,
    limit: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Arrays]:
    """Keep each random action up for a random time, so that exploring gets somewhere instead of dithering."""
    is_held = (carry["hold"] > 0) & ~first
    if not (is_held | is_random).any():
        return actions, {"action": actions, "hold": np.zeros_like(carry["hold"])}
    actions = np.where(is_held, carry["action"], actions)
    lengths = ((limit + 1) ** rng.random(len(actions))).astype(np.int64)  # 1 to limit, evenly on a log scale
    return actions, {
        "action": actions,
        "hold": np.where(is_held, carry["hold"], np.where(is_random, lengths, 1)) - 1,
    }
