"""A saved agent in the user's own loop. docs/python.md has examples."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Mapping

import numpy as np

from nec.core.errors import UserError
from nec.core.experience import LEGAL, Arrays, Decision, stacked
from nec.core.seeds import Stream, generator, globals_preserved
from nec.env.layers import attribute
from nec.env.masks import MASK, legal_actions
from nec.env.members import split
from nec.env.wrapper import View
from nec.episodic.editing import Memory
from nec.episodic.explain.explanation import Explanation, explain
from nec.run.demo import check_explainable, load_agent
from nec.run.experiment import save_as_run
from nec.run.plan import Plan
from nec.run.request import Request

DECIDED_TOGETHER = 256


class Policy:
    """Acts on the environment's own observations, and gives its own actions."""

    def __init__(self, plan: Plan, gpu: int | None) -> None:
        self._wrapper, self._plan, self._gpu = plan.env_maker(), plan, gpu
        self.env, self._to_own = self._wrapper.env, self._wrapper.to_own
        self.agent: Any = load_agent(plan, gpu, with_replay=True)
        self._rng = generator(plan.seed, Stream.EVALUATION_ACTING)
        self._independent = self._wrapper.reader()
        self.reset()

    def reset(self) -> None:
        """Call this when a new game begins, so that frames of the last one are forgotten."""
        self._decision: Decision | None = None

    def act(self, observation: Any, mask: Any = None) -> Any:
        """`mask` has 1 for each legal action. That of a Dict observation, or of `self.env`'s latest, is found."""
        previous = self._decision
        frames, aside = self._view(self._wrapper.read, observation, mask, is_first=not previous)
        carry = dict(previous.carry if previous else self.agent.initial_carry(1))
        carry.pop(LEGAL, None)
        self._decision = self._decide(frames[None], np.array([not previous]), {**carry, **stacked([aside])})
        return self._to_own(self._decision.actions[0])

    def act_many(self, observations: Any, masks: Any = None) -> np.ndarray:
        """An action for each of N independent observations. A game in progress is not disturbed."""
        actions = [
            self._to_own(each) for decision in self._decide_each(observations, masks) for each in decision.actions
        ]
        return np.array(actions, self.env.action_space.dtype).reshape(-1, *self.env.action_space.shape)

    def values(self, observations: Any) -> np.ndarray:
        """[N, actions], legal or not, for N independent observations."""
        decisions = self._decide_each(observations, None)
        if decisions and "q" not in decisions[0].extras:
            raise UserError(f"{self._plan.agent} acts without a value for each action. nec, mfec and dqn have those.")
        return np.concatenate(
            [np.zeros((0, self._plan.spec.actions), np.float32), *(each.extras["q"] for each in decisions)]
        )

    def explain(self, dimension: int | None = None) -> Explanation:
        """The values and memories behind the latest action. If that has factors: behind one, or the clearest."""
        check_explainable(self._plan)
        if not (self._decision and self._decision.extras):
            raise UserError("there is no decision to explain yet, or the memory has changed since. Call act() first.")
        return explain(self.agent, self._decision, dimension)

    @property
    def action_names(self) -> list[str]:
        return self._wrapper.action_names

    @property
    def feature_names(self) -> list[str]:
        return self._wrapper.feature_names

    @property
    def memory(self) -> Memory:
        check_explainable(self._plan)
        return Memory(self.agent, lambda each: self._read_each(each, None), self._to_own.numbered, self._forget_reasons)

    def _forget_reasons(self) -> None:
        """An edit moves the rows that stood behind the latest decision."""
        self._decision = self._decision and self._decision._replace(extras={})

    def save(self, name: str | os.PathLike) -> Path:
        """Write a new run, which `--load` and `nec.load` take, and return its folder."""
        with globals_preserved():
            return save_as_run(self._plan, self.agent.get_state(), Request(outdir=name, gpu=self._gpu))

    def close(self) -> None:
        self.agent.close()
        self.env.close()

    def _decide(self, frames: np.ndarray, first: np.ndarray, carry: Arrays) -> Decision:
        return self.agent.act(frames, first, carry, 0, self._rng, training=False)

    def _decide_each(self, observations: Any, masks: Any) -> list[Decision]:
        (frames, aside), decisions = self._read_each(observations, masks), []
        for start in range(0, len(frames), DECIDED_TOGETHER):
            span, count = slice(start, start + DECIDED_TOGETHER), min(DECIDED_TOGETHER, len(frames) - start)
            carry = {**self.agent.initial_carry(count), **{name: rows[span] for name, rows in aside.items()}}
            decisions.append(self._decide(frames[span], np.ones(count, bool), carry))
        return decisions

    def _read_each(self, observations: Any, masks: Any) -> tuple[np.ndarray, Arrays]:
        try:
            each = split(observations) if isinstance(observations, Mapping) else list(observations)
        except (TypeError, ValueError) as error:
            raise UserError(f"{error}. Give a list or an array of observations.") from error
        masks = [None] * len(each) if masks is None else masks
        if len(masks) != len(each):
            raise UserError(f"there are {len(masks)} masks for {len(each)} observations. Give one for each.")
        views = [self._view(self._independent, observation, mask, True) for observation, mask in zip(each, masks)]
        if any(LEGAL in view.aside for view in views):
            views = [View(frames, {LEGAL: np.ones(self._to_own.size, bool), **aside}) for frames, aside in views]
        return np.array([view.observation for view in views]), stacked([view.aside for view in views] or [{}])

    def _view(self, read: Any, observation: Any, mask: Any, is_first: bool) -> View:
        if mask is not None and (self._plan.spec.continuous or not self._plan.needs.honours_masks):
            raise UserError(f"{self._plan.agent} cannot keep to a mask. Leave it out, or use nec, dqn or ppo.")
        if mask is None and self._plan.spec.masked:
            mask = self._own_mask(observation)
        try:
            frames, aside = read(observation, is_first)
            return View(frames, aside if mask is None else {**aside, LEGAL: legal_actions(self._to_own, mask)})
        except (ValueError, LookupError, TypeError) as error:
            raise UserError(f"{error}. Give observations and masks like those of `policy.env`.") from error

    def _own_mask(self, observation: Any) -> Any:
        if isinstance(observation, Mapping) and MASK in observation:
            return observation[MASK]
        latest, mask = attribute(self.env, "masked_step") or (None, None)
        is_latest = self._plan.constants.PIXELS or observation is latest or _are_equal(observation, latest)
        return mask if is_latest and mask is not None and np.hstack(mask).any() else None


def _are_equal(one: Any, other: Any) -> bool:
    return not isinstance(one, (Mapping, tuple)) and np.array_equal(one, other)
