"""Dreamer (Hafner et al. 2020, 2021) behind the Agent interface."""

from __future__ import annotations

from typing import Any

import numpy as np

from nec.baselines.dreamer import open_loop
from nec.baselines.dreamer.behavior import SCHEDULES, Behavior
from nec.baselines.dreamer.ensemble import Ensemble
from nec.baselines.dreamer.needs import DreamerNeeds
from nec.baselines.dreamer.world_model import Replayed, WorldModel
from nec.baselines.gradient.agent import Batch, GradientAgent
from nec.baselines.gradient.rewards import CLIPPINGS, Moments
from nec.config import Constants
from nec.core.experience import Arrays, Decision, Spec, Transition
from nec.core.seeds import Stream, generator
from nec.core.state import State
from nec.graph.descent import Feeds, Objective, Problem
from nec.graph.noise import SEED_LIMIT, Noise
from nec.graph.tensorflow import tf
from nec.replay.sequences import SequenceReplay


class Dreamer(GradientAgent):
    """`filter`, `imagine` and `decode` run the world model on arrays, with latents as rows of features."""

    needs = DreamerNeeds

    def __init__(
        self, spec: Spec, constants: Constants, seed: int = 0, gpu: int | None = None, learns: bool = True
    ) -> None:
        super().__init__(spec, constants, seed, gpu, learns)
        self.replay, self._rewards = SequenceReplay(constants.REPLAY_BUFFER_SIZE, spec), Moments()
        self._has_pretrained = False
        self._run = {name: self.session.function(*tensors) for name, tensors in self._operations.items()}

    def _build_networks(self) -> None:
        parameters, spec, constants = self.parameters, self.spec, self.constants
        self.model = WorldModel(parameters, spec, constants)
        self._task = Behavior(parameters, "", self.model, spec, constants)
        self._explorer: tuple[Ensemble, Behavior] | None = None
        if constants.EXPL_BEHAVIOR == "plan2explore":
            ensemble = Ensemble(parameters, self.model, spec.actions, constants)
            self._explorer = ensemble, Behavior(parameters, "expl_", self.model, spec, constants)
        self.memory_size = self.model.rssm.size

    def _policy(self, inputs: tf.Tensor, state: tf.Tensor, noise: Noise) -> dict[str, tf.Tensor]:
        self._build_operations()
        action, memory = tf.split(state, [self.spec.actions, self.memory_size], 1)
        rssm = self.model.rssm
        features = rssm.filter(rssm.split(memory), action, self.model.encode(inputs), noise)[0].features()
        exploring = {"exploring_action": self._explorer[1].act(features, noise)} if self._explorer else {}
        return {"action": self._task.act(features, noise), "memory": features, **exploring}

    def _build_operations(self) -> None:
        feeds, model, rssm = Feeds(), self.model, self.model.rssm
        features, action = feeds.rows("features", rssm.size), feeds.rows("taken", self.spec.actions)
        inputs, seed = self._observations(feeds, "seen"), feeds.scalar("draw", tf.int64)
        filtered, _ = rssm.filter(rssm.split(features), action, model.encode(inputs), Noise(seed))
        imagined, _ = rssm.imagine(rssm.split(features), action, Noise(seed))
        self._operations = {
            "filter": ([features, action, inputs, seed], [filtered.features()]),
            "imagine": ([features, action, seed], [imagined.features()]),
            "decode": ([features], [model.decode(features), model.reward(features), model.discount(features)]),
        }
        if self._explorer:
            self._operations["disagreement"] = ([features, action], [self._explorer[0].disagreement(features, action)])

    def filter(self, features: np.ndarray, action: np.ndarray, observation: np.ndarray, seed: int) -> np.ndarray:
        """The state after `action`, a vector, has led to `observation`."""
        return self._run["filter"](features, action, self.standardized(observation), seed)[0]

    def imagine(self, features: np.ndarray, action: np.ndarray, seed: int) -> np.ndarray:
        return self._run["imagine"](features, action, seed)[0]

    def decode(self, features: np.ndarray) -> Arrays:
        return dict(zip(("observation", "reward", "discount"), self._run["decode"](features)))

    def disagreement(self, features: np.ndarray, action: np.ndarray) -> np.ndarray:
        return self._run["disagreement"](features, action)[0]

    def _problem(self, feeds: Feeds, noise: Noise) -> Problem:
        constants, length, model = self.constants, self.constants.SEQUENCE_LENGTH, self.model

        def by_time(tensor: tf.Tensor) -> tf.Tensor:
            rest = tensor.shape.as_list()[2:]
            return tf.reshape(tf.transpose(tensor, [1, 0, *range(2, len(tensor.shape))]), [-1, *rest])

        batch = Replayed(
            by_time(self._observations(feeds, "observation", length)),
            by_time(feeds.rows("action", length, self.spec.actions)),
            *(by_time(feeds.rows(name, length)) for name in ("reward", "terminal", "weight")),
        )
        seen = model.observe(batch, noise)
        loss, outputs = model.loss(batch, seen, feeds)
        objectives = [Objective("model", loss, self.parameters.under("model/"), constants.GRAD_CLIPPING)]

        times = feeds.rows("start", self._starts_per_sequence, dtype=tf.int32)
        sequences = tf.shape(times)[0]
        rows = tf.reshape(times * sequences + tf.range(sequences)[:, None], [-1])
        starts = tf.gather(seen.features, rows)
        start_weights = tf.reshape(feeds.rows("start_weight", self._starts_per_sequence), [-1])
        scalars = {name: feeds.scalar(name) for name in SCHEDULES}
        problems = [self._task.problem(starts, start_weights, lambda step: model.reward(step.after), scalars, noise)]
        if self._explorer:
            ensemble, behavior = self._explorer
            objectives.append(ensemble.objective(batch, seen))
            problems.append(behavior.problem(starts, start_weights, ensemble.reward, scalars, noise))
        for problem in problems:
            objectives += problem.objectives
            outputs.update(problem.outputs)
        return Problem(objectives, outputs)

    @property
    def _starts_per_sequence(self) -> int:
        constants = self.constants
        wanted = -(-constants.IMAG_STARTS // constants.BATCH_SIZE) if constants.IMAG_STARTS else np.inf
        return int(min(wanted, constants.SEQUENCE_LENGTH))

    def _rates(self) -> list[float]:
        rates = {"actor": self.constants.LR_ACTOR, "critic": self.constants.LR_CRITIC}
        return [rates.get(each.name.split("_")[-1], self.constants.LR) for each in self.descent.objectives]

    def _after_step(self, batch: Batch, outputs: Arrays) -> None:
        interval = self.constants.SLOW_TARGET_UPDATE
        if interval and self.version % interval == 0:
            self._targets.follow(self.constants.SLOW_TARGET_FRACTION)

    def initial_carry(self, count: int) -> Arrays:
        carry = super().initial_carry(count)
        return {**carry, "successor": carry["state"].copy(), "age": np.zeros(count, np.int64)}

    def act(
        self,
        observation: np.ndarray,
        first: np.ndarray,
        carry: Arrays,
        step: int,
        rng: np.random.Generator,
        training: bool,
    ) -> Decision:
        """A state drifts once it has seen more than a training sequence. So a successor filters the same steps
        from zeros, and takes over after half a sequence."""
        forgets = first | (carry["age"] == self.constants.RESET_EVERY)
        age, state, successor = carry["age"] * ~forgets, carry["state"], carry["successor"] * ~forgets[:, None]
        is_limited, action_size = self.constants.LIMIT_CONTEXT, self.spec.actions
        if is_limited:
            takes_over = age % max(self.constants.SEQUENCE_LENGTH // 2, 1) == 0
            state = np.where(takes_over[:, None], successor, state)
            successor[takes_over, action_size:] = 0
        actions, kept, extras = super().act(observation, forgets, {"state": state}, step, rng, training)
        if is_limited:
            memory = self._decide_once(extras["inputs"], successor, rng, training)["memory"]
            successor = np.hstack([kept["state"][:, :action_size], memory])
        return Decision(actions, {**kept, "successor": successor, "age": age + 1}, {})

    def _chosen(self, outputs: Arrays, step: int, rng: np.random.Generator, training: bool) -> np.ndarray:
        constants, actions = self.constants, outputs["action"]
        if training and step < (constants.EXPL_UNTIL or np.inf):
            actions = self._or_random(
                outputs.get("exploring_action", actions), constants.EXPL_BEHAVIOR == "random", rng
            )
        amount = constants.EXPL_AMOUNT if training else constants.EVAL_NOISE
        if amount and self.spec.continuous:
            actions = actions + rng.normal(0, amount, actions.shape).astype(np.float32)
        else:
            actions = self._or_random(actions, amount, rng)
        return super()._chosen({"action": actions}, step, rng, training)

    def observe(self, transition: Transition, step: int) -> None:
        super().observe(transition, step)
        self.replay.add(transition)
        if self.constants.NORMALIZE_REWARDS:
            self._rewards.add(CLIPPINGS[self.constants.CLIP_REWARDS](transition.reward[transition.reward != 0]))

    def update(self, step: int) -> None:
        count = self._updates_due(step)
        if count and not self._has_pretrained:
            count, self._has_pretrained = count + max(self.constants.PRETRAIN - self.constants.NUM_UPDATES, 0), True
        for _ in range(count):
            batch = self.sample()
            if batch:
                self.learn(batch)

    def sample(self) -> Arrays | None:
        constants = self.constants
        rows = self.replay.sample(constants.BATCH_SIZE, constants.SEQUENCE_LENGTH, self._rng, constants.OVERSAMPLE_ENDS)
        if rows is None:
            return None
        can_start = rows.is_real & ~rows.terminal
        starts = np.argsort(self._rng.random(can_start.shape) - can_start, axis=1)[:, : self._starts_per_sequence]
        return {
            "observation": self.standardized(rows.observation),
            "action": rows.action,
            "reward": CLIPPINGS[constants.CLIP_REWARDS](rows.reward) / (self._rewards.root_mean_square or 1),
            "terminal": rows.terminal,
            "weight": rows.is_real / rows.is_real.mean(),
            "start": starts,
            "start_weight": np.take_along_axis(can_start, starts, 1),
        }

    def open_loop(self, step: int, clips: int = open_loop.CLIPS) -> open_loop.OpenLoop | None:
        """On clips from the replay."""
        rng = generator(self._seed, Stream.REPORT, step)
        rows = self.replay.sample(clips, open_loop.LENGTH, rng, fill=True)
        if rows is None:
            return None
        features, predictions = np.zeros((clips, self.memory_size), np.float32), []
        for time, seed in enumerate(rng.integers(SEED_LIMIT, size=open_loop.LENGTH).tolist()):
            if time < open_loop.CONTEXT:
                features = self.filter(features, rows.action[:, time], rows.observation[:, time], seed)
            else:
                features = self.imagine(features, rows.action[:, time], seed)
            predictions.append(self.decode(features)["observation"])
        truth = self.standardized(rows.observation[:, :, -1])
        return open_loop.OpenLoop(
            truth / 255 - 0.5 if self.spec.is_image else truth, np.stack(predictions, 1), rows.is_real
        )

    def pictures(self, step: int) -> Arrays:
        clips = self.open_loop(step)
        return {"open_loop": clips.picture()} if clips else {}

    def take_metrics(self) -> dict[str, float]:
        clips = self.open_loop(self._step) if self.version else None
        return {**super().take_metrics(), **(clips.errors() if clips else {})}

    def get_weights(self) -> State:
        return {**super().get_weights(), "rewards": self._rewards.get_state()}  # the unit of rewards and values

    def set_weights(self, weights: State) -> None:
        super().set_weights(weights)
        if self.constants.NORMALIZE_REWARDS:
            self._rewards.set_state(weights["rewards"])

    def _parts(self) -> dict[str, Any]:
        return {"replay": self.replay}

    def get_state(self) -> State:
        return {**super().get_state(), "has_pretrained": self._has_pretrained}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._has_pretrained = state["has_pretrained"]
