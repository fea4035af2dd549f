"""A sample of the memories' entries, for TensorBoard's projector."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nec.core.experience import Arrays

if TYPE_CHECKING:
    from nec.episodic.agent import EpisodicAgent

MOST_ENTRIES = 2000


def sample_keys(agent: EpisodicAgent, with_pictures: bool) -> Arrays:
    stride, parts = max(-(-sum(map(len, agent.memories)) // MOST_ENTRIES), 1), []
    for action, memory in enumerate(agent.memories):
        rows, ledger = np.arange(0, len(memory), stride), memory.ledger
        columns = {"value": memory.values.read(rows), "action": np.full(len(rows), action), "step": ledger.steps[rows]}
        parts.append(
            {"keys": memory.keys.read(rows), **columns, "visits": ledger.visits[rows], "ids": ledger.sources[rows]}
        )
    sample = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    ids = sample.pop("ids")
    if with_pictures:
        sample["pictures"] = agent.replay.frames(ids)
    return sample
