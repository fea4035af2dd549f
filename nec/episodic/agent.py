"""Neural Episodic Control (Pritzel et al. 2017): act on the memories, write returns to them, and learn the keys."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Sequence

import numpy as np

from nec.core.agent import Agent
from nec.core.averages import Averages
from nec.core.errors import RunError
from nec.core.experience import LEGAL, Arrays, Decision, Transition
from nec.core.explorer import Explorer
from nec.core.options import Options
from nec.core.state import State
from nec.episodic.hooks import Addition, hooks
from nec.episodic.learner import Learner
from nec.episodic.memory.audit import Audit
from nec.episodic.network import Estimate, Network
from nec.episodic.policy import EpsilonGreedy, Odds
from nec.episodic.replay import NECReplayBuffer
from nec.episodic.writer import Writer


@dataclass
class Parts:
    """`assemble.py` makes them from constants."""

    options: Options
    network: Network
    replay: NECReplayBuffer
    writer: Writer
    learner: Learner
    audit: Audit
    explorer: Explorer
    evaluation_explorer: Explorer
    averages: Averages
    additions: Sequence[Addition] = ()


class EpisodicAgent(Agent):
    """The network changes only in `update`, between two gradient computations; `observe` merely queues."""

    def __init__(self, parts: Parts) -> None:
        self.network, self.replay, self.explorer = parts.network, parts.replay, parts.explorer
        self.session, self.memories, self.additions = self.network.session, self.network.memories, parts.additions
        self._writer, self._learner, self._audit = parts.writer, parts.learner, parts.audit
        self._averages, self.options, self._encoder = parts.averages, parts.options, parts.network.encoder
        self._policy = EpsilonGreedy(parts.options, parts.evaluation_explorer, self.additions)
        self._amend_estimate, self._amend_transition, self._observe, self._run_if_due = (
            hooks(self.additions, name) for name in ("amend_estimate", "amend_transition", "observe", "run_if_due")
        )

    def estimate(self, observations: np.ndarray, aside: Arrays | None = None) -> Estimate:
        """Each action's value for a batch of observations, with the neighbours behind it."""
        if aside is None:
            count = len(observations)
            aside, _ = self._encoder.perceive(observations, np.ones(count, bool), self._encoder.initial_carry(count))
        estimate = self.network.estimate(observations, aside)
        if not np.isfinite(estimate.q).all():
            raise RunError("the action values are not finite: learning has diverged. Lower LR and DND_LR")
        for amend in self._amend_estimate:
            amend(estimate)
        return estimate

    def act(
        self,
        observation: np.ndarray,
        first: np.ndarray,
        carry: Arrays,
        step: int,
        rng: np.random.Generator,
        training: bool,
    ) -> Decision:
        aside, seen = self._encoder.perceive(observation, first, carry)
        estimate = self.estimate(observation, aside)
        odds = Odds(self.memories.are_empty(), self.explorer.epsilon(step)) if training else None
        choice = self._policy.choose(estimate, odds, first, carry, rng)
        return Decision(choice.actions, {**choice.carry, **seen}, {**estimate._asdict(), **seen})

    def observe(self, transition: Transition, step: int) -> None:
        for amend in self._amend_transition:
            transition = amend(transition)
        seen = transition.extras
        transition = self.with_asides(transition, seen["aside"], seen)
        self.memories.clocks.touch(seen["rows"])
        values = self.options.best_values(seen["q"], transition.aside.get(LEGAL))
        ids = self._writer.observe(transition, step, seen["states"], seen["keys"], values, self._final_value)
        for observe in self._observe:
            observe(transition, ids)
        self._audit.observe(seen["keys"])
        self._encoder.observe(transition)

    def with_asides(self, transition: Transition, aside: Any, carry: Arrays) -> Transition:
        """With all that the encoder needs: of its observations and, where a time limit has come, of the last ones."""
        if not aside:
            return transition
        ahead = transition.next_aside
        if transition.last.any():
            ahead, _ = self._encoder.perceive(transition.next_observation, ~transition.last, {**carry, **ahead})
        return transition._replace(aside={**transition.aside, **aside}, next_aside=ahead)

    def _final_value(self, transition: Transition, env: int) -> float:
        aside = {name: rows[env, None] for name, rows in transition.next_aside.items()}
        estimate = self.estimate(transition.next_observation[env, None], aside)
        return self.options.best_values(estimate.q, aside.get(LEGAL)).item()

    def update(self, step: int) -> None:
        for due in self._learner.rounds_until(step):
            self._learner.finish()
            if self._writer.is_due:
                self._writer.write()
            for run_if_due in self._run_if_due:
                run_if_due()
            self._audit.run_if_due()
            self._learner.start_round(due)

    def initial_carry(self, count: int) -> Arrays:
        added = {name: array for each in self.additions for name, array in each.initial_carry(count).items()}
        return {**self._encoder.initial_carry(count), **added}

    def devices(self) -> State:
        return {"encoder": self.network.placement.encoder, **{memory.name: memory.device for memory in self.memories}}

    def take_metrics(self) -> dict[str, float]:
        return {
            **self._averages.take(),
            **self._audit.metrics(),
            "epsilon": self.explorer.epsilon(self._learner.step),
            "memory_size": sum(map(len, self.memories)),
            **{f"memory_size/{memory.name}": len(memory) for memory in self.memories},
        }

    def get_weights(self) -> State:
        added = {each.key: each.get_weights() for each in self.additions}
        weights = {**self._encoder.get_weights(), "memories": [memory.get_weights() for memory in self.memories]}
        return {**weights, **{key: own for key, own in added.items() if own}}

    def set_weights(self, weights: State) -> None:
        self._restore_weights(weights)
        self.memories.renumber_sources(None)

    def inherit(self, state: State) -> None:
        """Start from another run's weights, and from as much of its replay as fits."""
        self._restore_weights(state["weights"])
        self.memories.renumber_sources(self.replay.inherit(state["replay"]) if "replay" in state else None)
        if "writer" in state:
            self._writer.inherit(state["writer"])
        for addition in self.additions:
            addition.inherit(state)

    def _restore_weights(self, weights: State, row_optimizers: list | None = None) -> None:
        self._learner.drop()
        self._encoder.set_weights(weights)
        for addition in (each for each in self.additions if each.key in weights):
            addition.set_weights(weights[addition.key])
        for number, (memory, saved) in enumerate(zip(self.memories, weights["memories"])):
            memory.set_weights(saved, row_optimizers and row_optimizers[number])

    def _stateful_parts(self) -> dict[str, Any]:
        return {"replay": self.replay, "writer": self._writer, "audit": self._audit, "averages": self._averages}

    def get_state(self) -> State:
        state = {
            "weights": self.get_weights(),
            "optimizer": self.network.optimizer_state.get(),
            "row_optimizers": [memory.get_optimizer_state() for memory in self.memories],
            **{name: part.get_state() for name, part in self._stateful_parts().items()},
            **self._learner.get_state(),
        }
        for addition in (each for each in self.additions if each.key):
            state.setdefault(addition.key, {}).update(addition.get_state())
        return state

    def set_state(self, state: State) -> None:
        self._restore_weights(state["weights"], state["row_optimizers"])
        self.network.optimizer_state.set(state["optimizer"])
        for name, part in self._stateful_parts().items():
            part.set_state(state[name])
        for addition in (each for each in self.additions if each.key):
            addition.set_state(state.get(addition.key, {}))
        self._learner.set_state(state)  # last, since that starts its updates again

    def close(self) -> None:
        self._learner.close()
        for addition in self.additions:
            addition.close()
        self.session.close()
