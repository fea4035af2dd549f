"""Writes recorded games into the memories at once, each step with the return that really followed it."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from nec.core.experience import Transition, fingerprints
from nec.episodic.agent import EpisodicAgent
from nec.episodic.hooks import hooks
from nec.episodic.memory.dnd import Entries

ENCODED_TOGETHER = 256


def take_in(agent: EpisodicAgent, games: Sequence[Sequence[Transition]], gamma: float) -> None:
    encoder, replay = agent.network.encoder, agent.replay
    ids: list[int] = []
    returns: list[float] = []
    for addition in agent.additions:
        addition.before_demonstrations()
    amend, observe = (hooks(agent.additions, name) for name in ("amend_transition", "observe"))
    for game in games:
        carry, steps = encoder.initial_carry(1), []
        for step in game:
            for each in amend:
                step = each(step)
            aside, carry = encoder.perceive(step.observation, step.first, {**carry, **step.aside})
            step = agent.with_asides(step, aside, carry)
            ids += replay.add(step, fingerprints(step.observation, aside))
            for each in observe:
                each(step, ids[-1:])
            encoder.observe(step)
            steps.append((step.reward.item(), step.terminal.item()))
        returns += _returns(steps, gamma)
    for addition in agent.additions:
        addition.after_demonstrations(np.array(returns))
    replay.end_games()
    write_stored(agent, np.array(ids), np.array(returns))


def _returns(steps: Sequence[tuple[float, bool]], gamma: float) -> list[float]:
    """A game that was cut off is taken to go on paying as it did."""
    value, returns = np.mean([reward for reward, _ in steps]) / (1 - gamma) if gamma < 1 else 0.0, []
    for reward, is_terminal in reversed(steps):
        value = reward + gamma * (not is_terminal) * value
        returns.append(value)
    return returns[::-1]


def write_stored(agent: EpisodicAgent, ids: np.ndarray, returns: np.ndarray) -> None:
    """Steps of the replay become entries, with the step 0."""
    replay = agent.replay
    replay.set_returns(ids, returns)
    for start in range(0, len(ids), ENCODED_TOGETHER):
        some, own_returns = ids[start : start + ENCODED_TOGETHER], returns[start : start + ENCODED_TOGETHER]
        slots = replay.slots(some)
        replay.values[slots] = own_returns
        entries = Entries(replay.states[slots], agent.network.encode_stored(replay, some), own_returns, 0 * some, some)
        agent.memories.write(agent.options.taken(replay.actions[slots]), entries)
