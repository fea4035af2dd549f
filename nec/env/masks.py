"""Which actions an environment allows at a step."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from nec.env.actions import Actions
from nec.env.layers import attribute
from nec.env.libraries import gym

MASK = "action_mask"


def offered_mask(env: Any, observation: Any, info: Any) -> Any:
    """In the environment's own form, from any of the three usual places. None if it gives none."""
    for holder in (info, observation):
        if isinstance(holder, Mapping) and holder.get(MASK) is not None:
            return holder[MASK]
    offered = attribute(env, "action_masks")
    return offered() if callable(offered) else offered


def legal_actions(to_own: Actions, mask: Any, is_over: bool = False) -> np.ndarray:
    """Raises ValueError. Once a game is over, nothing has to be legal."""
    everything = np.ones(to_own.size, bool)
    legal = everything if mask is None else to_own.legal(mask)
    if np.logical_or.reduceat(legal, np.cumsum([0, *to_own.factors[:-1]])).all():
        return legal
    if is_over:
        return everything
    raise ValueError("its action mask leaves no legal action")


class Masks(gym.Wrapper):
    """Puts the mask into `info`, where later wrappers leave it alone, and keeps the latest with its observation."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.masked_step: tuple[Any, Any] | None = None

    def reset(self, **options: Any) -> tuple:
        observation, info = self.env.reset(**options)
        return observation, self._with_mask(observation, info)

    def step(self, action: Any) -> tuple:
        observation, *outcome, info = self.env.step(action)
        return (observation, *outcome, self._with_mask(observation, info))

    def _with_mask(self, observation: Any, info: Any) -> dict[str, Any]:
        self.masked_step = observation, offered_mask(self.env, observation, info)
        return {**(info or {}), MASK: self.masked_step[1]}

    def action_masks(self) -> Any:
        return self.masked_step and self.masked_step[1]
