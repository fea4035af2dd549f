"""Scales the loss as if rewards were of an ordinary size, since clipping and the optimizer's epsilon are absolute."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from nec.core.rewards import TypicalReward
from nec.episodic.hooks import Addition
from nec.graph.descent import Feeds


class RewardRange(Addition):
    """Stored values stay in the task's own unit."""

    def __init__(self, typical: TypicalReward, limits: Sequence[float]) -> None:
        self._typical, self._limits = typical, limits

    def amend_error(self, error: Any, feeds: Feeds) -> Any:
        return error * feeds.scalar("reward_scale")

    def amend_batch(self, batch: dict[str, Any], observations: np.ndarray, actions: np.ndarray) -> None:
        batch["reward_scale"] = self._typical.scale_into(self._limits)
