"""Neural Episodic Control behind the Agent interface."""

from __future__ import annotations

from typing import Any

import numpy as np

from nec.config import Constants
from nec.core.agent import Agent
from nec.core.averages import Averages
from nec.core.devices import place
from nec.core.errors import RunError
from nec.core.experience import Arrays, Decision, Spec, Transition, fingerprint
from nec.core.explorer import ConstantExplorer
from nec.core.preprocessing import Preprocessor
from nec.core.seeds import Stream, generator
from nec.core.state import State
from nec.episodic.additions.refresh import Refresh
from nec.episodic.learner import AT_ONCE, Learner
from nec.episodic.memory.audit import Audit
from nec.episodic.network import Batch, Estimate, Network
from nec.episodic.policy import best_actions, hold_random_actions, make_explorer
from nec.episodic.replay import NECReplayBuffer
from nec.episodic.writer import Writer
from nec.graph.tensorflow import GPU_COUNT

NO_SOURCE = -1
RECURRING_EPSILON = 0.05


class EpisodicAgent(Agent):
    """The network changes only in `update`, between two gradient computations; `observe` merely queues."""

    def __init__(self, spec: Spec, constants: Constants, seed: int = 0, gpu: int | None = None) -> None:
        self.spec, self.constants = spec, constants
        placement = place(constants.DEVICES, spec.actions, gpu, GPU_COUNT)
        self.network = Network(spec, constants, placement, generator(seed, Stream.WEIGHTS))
        self.network.start()
        self.session, self.memories = self.network.session, self.network.memories
        self.replay = NECReplayBuffer(constants.REPLAY_BUFFER_SIZE, spec)
        self.explorer = make_explorer(constants)
        self._evaluation_explorer = ConstantExplorer(constants.EVAL_EPSILON)
        self._preprocess = Preprocessor(
            spec, constants.IMAGE_SHRINK, constants.STANDARDIZE_PIXELS, constants.STANDARDIZE_STEPS
        )
        self._averages = Averages()
        # A small network's update is over before a thread would have woken.
        self._learner = Learner(self.network, self._averages, in_background=spec.is_image)
        self._writer = Writer(self.memories, self.replay, constants, self._averages)
        self._audit = Audit(self.memories, constants.DND_RECALL)
        self._refresh = Refresh(self.network, self.replay, self._preprocess, constants)
        self._rng = generator(seed, Stream.REPLAY)
        self._updated_step = 0

    def devices(self) -> State:
        return {
            "encoder": self.network.placement.encoder,
            **{memory.name: memory.device for memory in self.memories},
        }

    def estimate(self, observations: np.ndarray) -> Estimate:
        """Each action's value for a batch of observations, with the neighbours behind it."""
        estimate = self.network.estimate(self._preprocess(observations))
        if not np.isfinite(estimate.q).all():
            raise RunError("the action values are not finite: learning has diverged. Lower LR and DND_LR")
        if self.constants.DND_OWN_VALUE:
            for number, state in enumerate(map(fingerprint, observations)):
                self._answer_known(estimate, number, state)
        return estimate

    def _answer_known(self, estimate: Estimate, number: int, state: int) -> None:
        """Where a memory holds this very state, its entry takes the nearest neighbour's place and all the weight."""
        for action, memory in enumerate(self.memories):
            row = memory.ledger.row_of.get(state)
            if row is not None:
                at = (number, action)
                estimate.weights[at] = 0
                estimate.q[at] = estimate.values[at][0] = memory.values.read(np.array([row]))[0]
                estimate.rows[at][0], estimate.weights[at][0] = row, 1

    def initial_carry(self, count: int) -> Arrays:
        return {"action": np.zeros(count, np.int64), "hold": np.zeros(count, np.int64)}

    def act(
        self,
        observation: np.ndarray,
        first: np.ndarray,
        carry: Arrays,
        step: int,
        rng: np.random.Generator,
        training: bool,
    ) -> Decision:
        estimate = self.estimate(observation)
        if training:
            is_held = self._holders(observation)
            greedy = best_actions(np.where(self._untried(is_held), np.inf, estimate.q), rng)
            is_random = rng.random(len(greedy)) < self._epsilons(is_held, step)
            actions = np.where(is_random, rng.integers(self.spec.actions, size=len(greedy)), greedy)
            actions, carry = hold_random_actions(actions, is_random, first, carry, self.constants.EXPLORATION_HOLD, rng)
        else:
            actions = self._evaluation_explorer.select_actions(
                step, best_actions(estimate.q, rng), self.spec.actions, rng
            )
        return Decision(actions, carry, estimate._asdict())

    def _holders(self, observations: np.ndarray) -> np.ndarray:
        """Which memories hold each state. Only seeking novelty asks."""
        if not self.constants.SEEK_NOVELTY:
            return np.zeros((len(observations), len(self.memories)), bool)
        states = map(fingerprint, observations)
        return np.array([[state in memory.ledger.row_of for memory in self.memories] for state in states])

    def _untried(self, is_held: np.ndarray) -> np.ndarray:
        """Actions to take first: those never taken at all, or never in a state that has recurred."""
        return [not memory for memory in self.memories] | (is_held.any(axis=1, keepdims=True) & ~is_held)

    def _epsilons(self, is_held: np.ndarray, step: int) -> np.ndarray | float:
        """Among states that recur, seeking novelty ends in a loop at the rarest one. Random actions lead on."""
        epsilon = self.explorer.epsilon(step)
        if not self._refresh.seeks_novelty:
            return epsilon
        return np.where(is_held.any(axis=1), max(epsilon, RECURRING_EPSILON), epsilon)

    def observe(self, transition: Transition, step: int) -> None:
        for action, memory in enumerate(self.memories):
            memory.touch(transition.extras["rows"][:, action])
        self._writer.observe(transition, step, lambda observation: float(self.estimate(observation[None]).q.max()))
        self._audit.observe(transition.extras["keys"])
        self._refresh.observe(transition)
        self._preprocess.observe(transition.observation)

    def update(self, step: int) -> None:
        interval = self.constants.UPDATE_INTERVAL
        period = AT_ONCE * interval
        ends = range((self._updated_step // period + 1) * period, step + 1, period)
        self._updated_step = step
        for end in ends:
            self._learner.finish()
            if self._writer.is_due:
                self._writer.write()
            self._refresh.run_if_due()
            self._audit.run_if_due()
            batches = [self._sample() for each in range(end, end - period, -interval) if self._learns_at(each)]
            self._learner.start([batch for batch in batches if batch is not None])

    def _learns_at(self, step: int) -> bool:
        return self.network.learns and step >= self.constants.LEARNING_START_STEP

    def _sample(self) -> Batch | None:
        ids = self.replay.sample(self.constants.BATCH_SIZE, self._rng)
        if ids is None:
            return None
        ids = ids[np.argsort(self.replay.actions[self.replay.slots(ids)], kind="stable")]
        slots, observations = self.replay.slots(ids), self.replay.observations(ids)
        actions = self.replay.actions[slots]
        left_out = np.full(len(ids), -1)
        if self.constants.LEAVE_ONE_OUT:
            left_out[:] = [
                self.memories[action].ledger.row_of.get(fingerprint(observation), -1)
                for action, observation in zip(actions.tolist(), observations)
            ]
        counts = np.bincount(actions, minlength=self.spec.actions)
        return Batch(self._preprocess(observations), counts, self.replay.returns[slots], left_out)

    def take_metrics(self) -> dict[str, float]:
        return {
            **self._averages.take(),
            **self._audit.metrics(),
            "epsilon": self.explorer.epsilon(self._updated_step),
            "memory_size": sum(map(len, self.memories)),
            **{f"memory_size/{memory.name}": len(memory) for memory in self.memories},
        }

    def get_weights(self) -> State:
        return {
            "encoder": self.network.encoder_weights.get(),
            "standardizer": self._preprocess.get_state(),
            "memories": [memory.get_weights() for memory in self.memories],
        }

    def set_weights(self, weights: State) -> None:
        self._restore_weights(weights, [None] * len(self.memories))
        for memory in self.memories:
            memory.ledger.sources[: len(memory)] = NO_SOURCE  # they pointed into another replay

    def inherit(self, state: State) -> None:
        """Start from another run's weights. Its replay comes too, since refreshing and explaining entries need it."""
        if "replay" in state and self.replay.can_hold(state["replay"]):
            self._restore_weights(state["weights"], [None] * len(self.memories))
            self.replay.set_state(state["replay"])
        else:
            self.set_weights(state["weights"])

    def _restore_weights(self, weights: State, row_optimizers: list) -> None:
        self._learner.drop()
        self.network.encoder_weights.set(weights["encoder"])
        self._preprocess.set_state(weights["standardizer"])
        for memory, saved, optimizer in zip(self.memories, weights["memories"], row_optimizers):
            memory.set_weights(saved, optimizer)

    def _stateful_parts(self) -> dict[str, Any]:
        return {
            "replay": self.replay,
            "writer": self._writer,
            "audit": self._audit,
            "refresh": self._refresh,
            "averages": self._averages,
            "learner": self._learner,  # last, since restoring it starts its updates again
        }

    def get_state(self) -> State:
        return {
            "weights": self.get_weights(),
            "optimizer": self.network.optimizer_state.get(),
            "row_optimizers": [memory.get_optimizer_state() for memory in self.memories],
            "rng": self._rng.bit_generator.state,
            "updated_step": self._updated_step,
            **{name: part.get_state() for name, part in self._stateful_parts().items()},
        }

    def set_state(self, state: State) -> None:
        self._restore_weights(state["weights"], state["row_optimizers"])
        self.network.optimizer_state.set(state["optimizer"])
        self._rng.bit_generator.state = state["rng"]
        self._updated_step = state["updated_step"]
        for name, part in self._stateful_parts().items():
            part.set_state(state[name])

    def close(self) -> None:
        self._learner.close()
        self.session.close()
