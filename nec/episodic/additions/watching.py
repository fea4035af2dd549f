"""Keeps the first screens until the sight can settle on a player, and then has it look at them again."""

from __future__ import annotations

import numpy as np

from nec.core.experience import SCREEN, Spec, Transition
from nec.core.screens import screen_of
from nec.core.state import State
from nec.episodic.hooks import Addition
from nec.episodic.keys.encoder import Encoder
from nec.episodic.keys.part import PERCEPT
from nec.episodic.replay import NECReplayBuffer

WATCHED_STEPS = 2000
_COLUMNS = ("env", "id", "first", "options", "screen")


class Watching(Addition):
    key = "watching"

    def __init__(self, spec: Spec, encoder: Encoder, replay: NECReplayBuffer) -> None:
        self._options, self._encoder, self._sight, self._replay = spec.options, encoder, encoder.sight, replay
        self._steps: list[tuple] = []

    def observe(self, transition: Transition, ids: list[int]) -> None:
        if not self._sight.is_settled:
            screens = transition.aside.get(SCREEN, map(screen_of, transition.observation[:, -1]))
            options = self._options.taken(transition.action)
            self._steps += zip(transition.env_numbers, ids, transition.first, options, screens)

    def run_if_due(self) -> None:
        if len(self._steps) >= WATCHED_STEPS:
            self._settle()

    def after_demonstrations(self, returns: np.ndarray) -> None:
        if self._steps:
            self._settle()

    def _settle(self) -> None:
        envs, ids, first, options, screens = zip(*sorted(self._steps, key=lambda step: step[:2]))
        starts, self._steps = np.array(first) | (np.diff(envs, prepend=-1) != 0), []
        self._sight.settle(screens, starts, np.array(options))
        replay, carry, percepts = self._replay, self._sight.initial_carry(1), []
        for step_id, start, screen in zip(np.array(ids)[:, None], starts[:, None], screens):
            observation = replay.observations(np.maximum(step_id, replay.oldest))
            percept, carry = self._sight.perceive(observation, start, {**carry, SCREEN: screen[None]})
            replay.set_aside(step_id, PERCEPT, percept)
            percepts.append(percept[0])
        fitted = self._encoder.parts["fixed"].fitted(np.array(percepts), self._sight.is_flat)
        self._encoder.weights.set({**self._encoder.weights.get(), **fitted})

    def get_state(self) -> State:
        return {name: np.array(column) for name, column in zip(_COLUMNS, zip(*self._steps))}

    def set_state(self, state: State) -> None:
        self._steps = list(zip(*(state[name] for name in _COLUMNS))) if state else []
