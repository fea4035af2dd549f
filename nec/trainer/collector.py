"""Steps the training environments together."""

from __future__ import annotations

import sys
from typing import NamedTuple, Sequence

import numpy as np

from nec.agent import Agent
from nec.env.wrapper import EnvWrapper
from nec.experience import Decision, Transition
from nec.seeds import Stream, derive_seed, generator
from nec.state import State


class Game(NamedTuple):
    reward: float
    length: int


class Collector:
    """A finished game is restarted within the same step, so every step counts once per environment."""

    def __init__(self, envs: Sequence[EnvWrapper], agent: Agent, seed: int) -> None:
        self.envs, self._agent, self._seed = envs, agent, seed
        self._rng = generator(seed, Stream.ACTING)
        self._carry = agent.initial_carry(len(envs))
        self._games_started = 0

    def start_games(self) -> None:
        for env in self.envs:
            self._start_game(env)

    def _start_game(self, env: EnvWrapper) -> None:
        env.reset(derive_seed(self._seed, Stream.TRAINING_GAME, self._games_started))
        self._games_started += 1

    def decide(self, step: int) -> Decision:
        self._observation = np.array([env.observation for env in self.envs])
        self._first = np.array([env.steps == 0 for env in self.envs])
        decision = self._agent.act(self._observation, self._first, self._carry, step, self._rng, training=True)
        self._carry = decision.carry
        return decision

    def carry_out(self, decision: Decision) -> tuple[Transition, list[Game]]:
        """The transition, and the games that it ended."""
        outcomes = [env.step(action) for env, action in zip(self.envs, decision.actions.tolist())]
        following, reward, terminal, last, life_lost = map(np.array, zip(*outcomes))
        games = []
        for env, outcome in zip(self.envs, outcomes):
            if outcome.last:
                games.append(Game(env.score, env.steps))
                self._start_game(env)
        transition = Transition(
            self._observation,
            self._first,
            decision.actions,
            reward,
            following,
            terminal,
            last,
            life_lost,
            decision.extras,
        )
        return transition, games

    def get_state(self) -> State:
        return {
            "envs": [env.get_state() for env in self.envs],
            "rng": self._rng.bit_generator.state,
            "carry": dict(self._carry),
            "games_started": self._games_started,
        }

    def set_state(self, state: State) -> None:
        self._rng.bit_generator.state = state["rng"]
        self._carry, self._games_started = dict(state["carry"]), state["games_started"]
        for number, (env, saved) in enumerate(zip(self.envs, state["envs"])):
            if not env.set_state(saved):
                print(
                    f"Warning: environment {number} did not repeat its game from the same seed and actions, so it "
                    "starts a new episode, and the run will differ from one that was never stopped.",
                    file=sys.stderr,
                )
                self._start_game(env)
