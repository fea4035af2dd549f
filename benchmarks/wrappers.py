"""For WRAPPERS in `suites.py`."""

from __future__ import annotations

from typing import Any

from nec.env.libraries import gym

TINY = 1e-6


def tiny_rewards(env: Any) -> Any:
    return gym.wrappers.TransformReward(env, lambda reward: TINY * reward)
