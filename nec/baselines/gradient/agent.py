"""An agent whose acting is one graph call, and whose learning is gradient steps on batches."""

from __future__ import annotations

import abc
import contextlib
import math
from typing import Any, Callable, Iterable, Mapping, NamedTuple, Sequence

import numpy as np

from nec.baselines.gradient.loss_scale import LossScale
from nec.config import Constants
from nec.core.agent import Agent
from nec.core.averages import Averages
from nec.core.devices import AUTO, CPU, place
from nec.core.errors import RunError
from nec.core.experience import LEGAL, Arrays, Decision, Spec, Transition
from nec.core.preprocessing import Standardizer
from nec.core.schedule import value_at
from nec.core.seeds import Stream, generator
from nec.core.state import State
from nec.graph.descent import Descent, Feeds, Follower, Problem
from nec.graph.noise import SEED_LIMIT, Noise
from nec.graph.optimizer import Optimizer
from nec.graph.parameters import Parameters
from nec.graph.session import Session
from nec.graph.tensorflow import GPU_COUNT, tf
from nec.graph.variables import Weights

Batch = Mapping[str, Any]  # arrays whose first axis is the batch's rows, and plain numbers
TARGET = "target/"


class Gradient(NamedTuple):
    batch: Batch
    vector: np.ndarray
    outputs: Arrays


class GradientAgent(Agent):
    """A recurrent agent's carry is its "state": the previous action as a vector, then `memory_size` numbers.

    Weights whose names start with "target/" are in no optimizer, and follow those without that prefix.
    """

    memory_size = 0

    def __init__(
        self, spec: Spec, constants: Constants, seed: int = 0, gpu: int | None = None, learns: bool = True
    ) -> None:
        self.spec, self.constants, self._seed = spec, constants, seed
        self.averages, self._rng = Averages(), generator(seed, Stream.REPLAY)
        # Replaces the local gradient. It may return earlier batches' gradients, or none yet.
        self.compute_elsewhere: Callable[[Batch], Iterable[Gradient]] | None = None
        self._step, self._is_inherited = 0, False
        standardizes = constants.NORMALIZE_OBSERVATIONS and not spec.is_image
        self._standardizer = Standardizer(spec.frame_shape, None, spec.one_hot) if standardizes else None
        self._loss_scale = LossScale() if constants.get("PRECISION") == 16 else None
        self._device = place([AUTO], 0, gpu, GPU_COUNT).encoder
        graph = tf.Graph()
        with graph.as_default(), tf.device(self._device):
            dtype = tf.float16 if self._loss_scale else tf.float32
            self.parameters = Parameters(generator(seed, Stream.WEIGHTS), constants.INITIALIZATION, dtype)
            self._build_networks()
            inputs, outputs = self._build_acting()
            self._weights = Weights(list(self.parameters.variables.values()))
            self._targets = self._build_targets()
            self._optimizer_state = self._build_learning() if learns else Weights([])
        self.session = Session(graph, {CPU, self._device}, constants.THREADS)
        self._decide = self.session.function(inputs, outputs)
        for part in (self._weights, self._optimizer_state, self._targets):
            part.bind(self.session)
        if learns:
            self.descent.bind(self.session)
        self._weights.set(self.parameters.take_first_values())
        self._targets.follow(1.0)

    @abc.abstractmethod
    def _build_networks(self) -> None:
        """Make every weight, and set `memory_size`."""

    @abc.abstractmethod
    def _policy(self, inputs: tf.Tensor, state: tf.Tensor, noise: Noise) -> dict[str, tf.Tensor]:
        """An "action" as a vector, the next "memory" if there is one, and whatever `observe` wants back."""

    @abc.abstractmethod
    def _problem(self, feeds: Feeds, noise: Noise) -> Problem:
        """The losses. A scalar feed that is named like a constant gets that constant's value at the step."""

    @abc.abstractmethod
    def _rates(self) -> Sequence[float]:
        """Each objective's learning rate."""

    def _after_step(self, batch: Batch, outputs: Arrays) -> None:
        """A gradient step has been made on this batch."""

    def _parts(self) -> dict[str, Any]:
        """All else that has a state."""
        return {}

    @property
    def state_size(self) -> int:
        return self.spec.actions + self.memory_size if self.memory_size else 0

    def _observations(self, feeds: Feeds, name: str, *steps: int) -> tf.Tensor:
        return feeds.rows(
            name, *steps, *self.spec.observation_shape, dtype=tf.uint8 if self.spec.is_image else tf.float32
        )

    def _build_acting(self) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        with tf.name_scope("act"):
            feeds = Feeds()
            inputs, state = self._observations(feeds, "observation"), feeds.rows("state", self.state_size)
            noise = Noise(feeds.scalar("seed", tf.int64), feeds.scalar("noise"))
            self._legal = feeds[LEGAL] = tf.placeholder(tf.float32, None, LEGAL)  # [N, actions], or just 1
            outputs = self._policy(inputs, state, noise)
            if not self.spec.continuous:
                outputs = {
                    name: tf.argmax(each, 1) if name.endswith("action") else each for name, each in outputs.items()
                }
        self._decided = list(outputs)
        return list(feeds.values()), list(outputs.values())

    def _build_learning(self) -> Weights:
        """Returns the optimizers' variables."""
        constants, weights, feeds = self.constants, self.parameters.variables, Feeds()
        with tf.name_scope("learn"), tf.xla.experimental.jit_scope() if constants.JIT else contextlib.nullcontext():
            # A seed per row, so that each part of a batch has its own.
            problem = self._problem(feeds, Noise(feeds.rows("seed", dtype=tf.int64)[0]))
        self._scheduled = [name for name in feeds if name.isupper()]
        if self._loss_scale:
            feeds.scalar("loss_scale")
        optimizer = Optimizer(constants.OPTIMIZER, 0.0, constants.MOMENTUM, constants.EPSILON)
        self.descent = Descent(feeds, problem, optimizer, constants.WEIGHT_DECAY)
        return Weights([each for each in tf.global_variables() if each.op.name not in weights])

    def _build_targets(self) -> Follower:
        targets = self.parameters.under(TARGET)
        return Follower(targets, [self.parameters.variables[each.op.name[len(TARGET) :]] for each in targets])

    def devices(self) -> State:
        return {"networks": self._device}

    def standardized(self, observations: np.ndarray) -> np.ndarray:
        return self._standardizer(observations) if self._standardizer else observations

    def initial_carry(self, count: int) -> Arrays:
        return {"state": np.zeros((count, self.state_size), np.float32)}

    def act(
        self,
        observation: np.ndarray,
        first: np.ndarray,
        carry: Arrays,
        step: int,
        rng: np.random.Generator,
        training: bool,
    ) -> Decision:
        inputs, state = self.standardized(observation), carry["state"]
        if self.memory_size:
            state = state * ~first[:, None]
        legal = {LEGAL: carry[LEGAL]} if LEGAL in carry else {}
        outputs = {**self._decide_once(inputs, state, rng, training, carry.get(LEGAL, 1)), **legal}
        actions = self._chosen(outputs, step, rng, training)
        if self.spec.continuous:
            if np.isnan(actions).any():
                raise RunError("the actions are not finite: learning has diverged. Lower LR")
            actions = np.minimum(np.maximum(actions, -1), 1)
        extras = {**outputs, "inputs": inputs, "state": state}
        if self.memory_size:
            state = np.hstack([self.spec.as_vectors(actions), extras.pop("memory")])
        return Decision(actions, {"state": state}, extras)

    def _decide_once(
        self, inputs: np.ndarray, state: np.ndarray, rng: np.random.Generator, training: bool, legal: Any = 1
    ) -> Arrays:
        return dict(zip(self._decided, self._decide(inputs, state, rng.integers(SEED_LIMIT), training, legal)))

    def _chosen(self, outputs: Arrays, step: int, rng: np.random.Generator, training: bool) -> np.ndarray:
        warms_up = step < self.constants.get("LEARNING_START_STEP", 0) and not self._is_inherited
        chance = warms_up if training else self.constants.EVAL_EPSILON
        return self._or_random(outputs["action"], chance, rng, outputs.get(LEGAL))

    def _or_random(
        self, actions: np.ndarray, chance: float, rng: np.random.Generator, legal: np.ndarray | None = None
    ) -> np.ndarray:
        if not chance:
            return actions
        is_random = rng.random(len(actions)) < chance
        if self.spec.continuous:
            return np.where(is_random[:, None], rng.uniform(-1, 1, actions.shape).astype(np.float32), actions)
        return np.where(is_random, self.spec.options.random(len(actions), legal, rng), actions)

    def observe(self, transition: Transition, step: int) -> None:
        if self._standardizer:
            self._standardizer.observe(transition.observation[:, -1])

    def _updates_due(self, step: int) -> int:
        """NUM_UPDATES for each multiple of UPDATE_INTERVAL that has been passed since the last call."""
        constants = self.constants
        before, self._step = max(self._step, constants.LEARNING_START_STEP - 1), step
        return constants.NUM_UPDATES * max(step // constants.UPDATE_INTERVAL - before // constants.UPDATE_INTERVAL, 0)

    def completed(self, batch: Batch, rng: np.random.Generator) -> Batch:
        """With seeds, and with the scheduled constants as they are now."""
        scalars = {name: value_at(self.constants[name], self._step) for name in self._scheduled}
        if self._loss_scale:
            scalars["loss_scale"] = self._loss_scale.value
        return {**batch, **scalars, "seed": rng.integers(SEED_LIMIT, size=len(batch["observation"]))}

    def learn(self, batch: Batch) -> None:
        batch = self.completed(batch, self._rng)
        factor = value_at(self.constants.LR_SCHEDULE, self._step)
        rates = [factor * rate for rate in self._rates()]
        if not (self.compute_elsewhere or self._loss_scale):
            return self._take_note(batch, self.descent.step(batch, rates))
        for gradient in (self.compute_elsewhere or self._compute_here)(batch):
            if self._loss_scale:
                is_sound = self._loss_scale.accepts(gradient.vector)
                self.averages.add("skipped_updates", not is_sound)
                self.averages.add("loss_scale", self._loss_scale.value)
                if not is_sound:
                    continue
            self._take_note(gradient.batch, {**gradient.outputs, **self.descent.apply(gradient.vector, rates)})

    def _compute_here(self, batch: Batch) -> list[Gradient]:
        return [Gradient(batch, *self.descent.gradient(batch))]

    def _take_note(self, batch: Batch, outputs: Arrays) -> None:
        for name, value in outputs.items():
            if not value.ndim:
                if not math.isfinite(value):
                    raise RunError(f"{name} is not finite: learning has diverged. Lower LR")
                self.averages.add(name, float(value))
        self.version += 1
        self._after_step(batch, outputs)

    def take_metrics(self) -> dict[str, float]:
        return {**self.averages.take(), "updates": self.version}

    def get_weights(self) -> State:
        return {
            "networks": self._weights.get(),
            "standardizer": self._standardizer.get_state() if self._standardizer else {},
            "is_inherited": self._is_inherited,
        }

    def set_weights(self, weights: State) -> None:
        self._weights.set(weights["networks"])
        self._is_inherited = weights["is_inherited"]
        if self._standardizer:
            self._standardizer.set_state(weights["standardizer"])

    def inherit(self, state: State) -> None:
        """Networks that the other run did not have start afresh."""
        self._inherit_networks(state, lambda _: True)
        if "replay" in state:
            self._parts()["replay"].inherit(state["replay"])

    def _inherit_networks(self, state: State, is_wanted: Callable[[str], bool]) -> None:
        def merged(own: Arrays, saved: Arrays) -> Arrays:
            return {name: saved.get(name, value) if is_wanted(name) else value for name, value in own.items()}

        weights = state["weights"]
        self.set_weights(
            {**weights, "networks": merged(self._weights.get(), weights["networks"]), "is_inherited": True}
        )
        self._optimizer_state.set(merged(self._optimizer_state.get(), state.get("optimizer", {})))
        self._targets.follow(1.0)

    def _all_parts(self) -> dict[str, Any]:
        scale = {"loss_scale": self._loss_scale} if self._loss_scale else {}
        return {"averages": self.averages, **scale, **self._parts()}

    def get_state(self) -> State:
        return {
            "weights": self.get_weights(),
            "optimizer": self._optimizer_state.get(),
            "rng": self._rng.bit_generator.state,
            "step": self._step,
            "version": self.version,
            **{name: part.get_state() for name, part in self._all_parts().items()},
        }

    def set_state(self, state: State) -> None:
        self.set_weights(state["weights"])
        self._optimizer_state.set(state["optimizer"])
        self._rng.bit_generator.state = state["rng"]
        self._step, self.version = state["step"], state["version"]
        for name, part in self._all_parts().items():
            part.set_state(state[name])

    def close(self) -> None:
        self.session.close()
