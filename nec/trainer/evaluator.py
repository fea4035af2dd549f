"""Plays games without learning."""

from __future__ import annotations

import contextlib
from typing import Callable, Iterator, Sequence

import numpy as np

from nec.core.agent import Agent
from nec.core.experience import fingerprint, stacked
from nec.core.seeds import Stream, derive_seed, generator, globals_preserved
from nec.env.wrapper import EnvWrapper, Game
from nec.trainer.watcher import Watcher


class Evaluator:
    """Game i at a given step always has the same seeds, whatever ran before it.

    A game ends at `max_steps` if its environment declares no time limit, and after `idle_steps` in a row
    that bring neither a reward nor an observation that is new to it.
    """

    def __init__(
        self,
        env: EnvWrapper,
        episodes: int = 10,
        seed: int = 0,
        watchers: Sequence[Watcher] = (),
        max_steps: int = 27_000,
        idle_steps: int | None = None,
    ) -> None:
        self._env, self.episodes, self._seed, self._watchers = env, episodes, seed, watchers
        self._max_steps, self._idle_steps = env.time_limit or max_steps, idle_steps

    def start(self, agent: Agent, step: int = 0) -> list[float]:
        """Each game's raw score."""
        return [game.reward for game in self.games(agent, step)]

    def games(self, agent: Agent, step: int, should_stop: Callable[[], bool] = lambda: False) -> Iterator[Game]:
        """Each game as it ends. One that `should_stop` breaks off is left out, with all after it."""
        for number in range(self.episodes):
            with globals_preserved(), contextlib.ExitStack() as watching:
                self._env.reset(derive_seed(self._seed, Stream.EVALUATION_GAME, step, number))
                for watcher in self._watchers:
                    watcher.begin(self._env, step, number)
                    watching.callback(watcher.end)
                rng = generator(self._seed, Stream.EVALUATION_ACTING, step, number)
                if not self._play(agent, step, rng, should_stop):
                    return
            yield self._env.game()

    def _play(self, agent: Agent, step: int, rng: np.random.Generator, should_stop: Callable[[], bool]) -> bool:
        env, carry = self._env, agent.initial_carry(1)
        seen: set[int] = set()
        idle, last = 0, False
        while not last and env.steps < self._max_steps and idle != self._idle_steps:
            if should_stop():
                return False
            carry = {**carry, **stacked([env.aside])}
            decision = agent.act(env.observation[None], np.array([env.steps == 0]), carry, step, rng, training=False)
            for watcher in self._watchers:
                watcher.see(env, decision)
            observation, reward, _, last, *_ = outcome = env.step(decision.actions[0].tolist())
            for watcher in self._watchers:
                watcher.after_step(env, outcome)
            carry = decision.carry
            if self._idle_steps:
                state = fingerprint(observation)
                idle = idle + 1 if state in seen and not reward else 0
                seen.add(state)
        for watcher in self._watchers:
            watcher.see(env, None)
        return True
