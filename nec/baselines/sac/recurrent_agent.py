"""SAC on prioritized segments (Kapturowski et al. 2019) with a vector reward (Akimov 2019)."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from nec.baselines.gradient.agent import TARGET, Batch
from nec.baselines.sac.agent import SoftAgent
from nec.baselines.sac.heads import head_weights, pays_survival
from nec.baselines.sac.history import History
from nec.baselines.sac.needs import RecurrentSacNeeds
from nec.baselines.sac.networks import TWINS, objectives
from nec.baselines.sac.segment_loss import Segments, segment_losses
from nec.config import Constants
from nec.core.experience import Arrays, Spec, Transition
from nec.core.schedule import value_at
from nec.core.seeds import Stream, generator
from nec.core.state import State
from nec.graph.descent import Feeds, Problem
from nec.graph.noise import Noise
from nec.graph.tensorflow import tf
from nec.replay.segment_file import read_segments
from nec.replay.segments import SegmentCutter, SegmentReplay

RANKED_TOGETHER = 256


class RecurrentSac(SoftAgent):
    """The memory holds the actor's state and both critics'. Target critics start from the critics' own."""

    needs = RecurrentSacNeeds

    def __init__(
        self, spec: Spec, constants: Constants, seed: int = 0, gpu: int | None = None, learns: bool = True
    ) -> None:
        self._heads = head_weights(spec, constants)
        self._burn_in = max(constants.SEGMENT_LEN - constants.N_STEP_TRAIN, 0)
        super().__init__(spec, constants, seed, gpu, learns)
        self.replay = SegmentReplay(constants.REPLAY_BUFFER_SIZE, spec, constants.SEGMENT_LEN, self.state_size)
        self._cutter = SegmentCutter(spec, constants.SEGMENT_LEN, self._burn_in)
        self._ranked = 0  # the id of the first segment that has no priority yet
        self._offline: list[int] | None = None  # the ids of the file's segments, as (start, stop)

    def _build_networks(self) -> None:
        self._build_encoders()
        self._histories = {
            name: History(self.parameters, name, self._encoder.width, self.spec.actions, self.constants)
            for name in ("actor", *TWINS, *(TARGET + twin for twin in TWINS))
        }
        self._build_heads(self._histories["actor"].width, len(self._heads))
        self.memory_size = 3 * self._histories["actor"].state_size

    def _split(self, state: tf.Tensor) -> list[tf.Tensor]:
        """The previous action, and the memories of the actor and of each critic."""
        sizes = [self.state_size - self.memory_size, *[self.memory_size // 3] * 3]
        return tf.split(state, sizes, 1)

    def _policy(self, inputs: tf.Tensor, state: tf.Tensor, noise: Noise) -> dict[str, tf.Tensor]:
        features, (previous, *memories) = self._encoder(inputs)[None], self._split(state)
        steps = [
            history(features, previous[None], memory) for history, memory in zip(self._histories.values(), memories)
        ]
        memory = {"memory": tf.concat([after for _, after in steps], 1)} if self.memory_size else {}
        known, _ = steps[0]
        return {"action": self._actor(known[0], noise).action, **memory}

    def _problem(self, feeds: Feeds, noise: Noise) -> Problem:
        spec, constants, length = self.spec, self.constants, self.constants.SEGMENT_LEN

        def by_time(tensor: tf.Tensor) -> tf.Tensor:
            return tf.transpose(tensor, [1, 0, *range(2, len(tensor.shape))])

        inputs = tf.reshape(
            by_time(self._observations(feeds, "observation", length + 1)), [-1, *spec.observation_shape]
        )
        features, target_features = (
            tf.reshape(encoder(inputs), [length + 1, -1, encoder.width])
            for encoder in (self._encoder, self._target_encoder)
        )
        action, first = by_time(feeds.rows("action", length, spec.actions)), feeds.rows("first")
        previous, of_actor, *of_critics = self._split(feeds.rows("state", self.state_size))
        before = tf.concat([previous[None], action], 0) if self.memory_size else action
        known = [
            history(each, before, memory, self._burn_in, first)[0]
            for history, each, memory in zip(
                self._histories.values(), [features] * 3 + [target_features] * 2, [of_actor, *of_critics, *of_critics]
            )
        ]
        steps = np.arange(length, dtype=np.float32)[:, None]
        is_real = tf.cast(tf.less(steps, feeds.rows("length")), tf.float32)
        segments = Segments(
            known[0],
            known[1:3],
            known[3:],
            action,
            reward=by_time(feeds.rows("reward", length, len(self._heads) - 1)),
            terminal=by_time(feeds.rows("terminal", length)),
            is_real=is_real,
            is_trained=is_real * tf.maximum((steps >= self._burn_in).astype(np.float32), first),
            importance=feeds.rows("importance"),
        )
        *losses, outputs = segment_losses(
            segments, self._actor, self._critics, self._target_critics, self._temperature, self._heads, constants, noise
        )
        return Problem(objectives(self.parameters, constants.GRAD_CLIPPING, *losses), outputs)

    def as_batch(self, segments: Arrays) -> Arrays:
        constants, terminal = self.constants, segments["terminal"]
        reward = self._clipped(segments["reward"])
        if pays_survival(constants):
            reward = np.dstack([reward, np.where(terminal, -constants.FALL_PENALTY, constants.ALIVE_BONUS)])
        inputs = self.standardized(segments["observation"])
        return {
            "importance": np.ones(len(reward)),
            **segments,
            "observation": inputs,
            "reward": self._reward_scale() * reward,
        }

    @property
    def _warm_up_end(self) -> int:
        return self.constants.LEARNING_START_STEP + self.constants.PRETRAIN_CRITIC_STEPS

    def _rates(self) -> list[float]:
        is_frozen = self.constants.PRETRAIN_CRITIC_STEPS and 0 < self._step < self._warm_up_end
        return [self.constants.LR, 0, 0] if is_frozen else super()._rates()

    def _exponents(self) -> list[float]:
        """They stand still while the critics warm up."""
        constants = self.constants
        if not constants.PRIORITIZATION:
            return [0.0, 0.0]
        step = max(self._step - constants.PRETRAIN_CRITIC_STEPS, min(self._step, constants.LEARNING_START_STEP))
        return [value_at(constants[name], step) for name in ("PRIORITY_EXPONENT", "IMPORTANCE_EXPONENT")]

    def prepare(self) -> bool:
        """One batch of the shuffled passes over SEGMENT_FILE."""
        constants = self.constants
        if not constants.SEGMENT_FILE:
            return False
        start, stop = self._offline = self._offline or self._read_file()
        batches = -(-(stop - start) // constants.BATCH_SIZE)
        epoch, number = divmod(self.version, batches)
        if self._step or epoch >= constants.NUM_PRETRAIN_EPOCH:
            return False
        order = generator(self._seed, Stream.PRETRAINING, epoch).permutation(stop - start)
        self.learn(self.as_batch(self.replay.get(start + order[number::batches])))
        self._is_inherited = True  # it has better actions than random ones
        return True

    def _read_file(self) -> list[int]:
        columns = read_segments(Path(self.constants.SEGMENT_FILE).expanduser(), self.spec, self.constants.SEGMENT_LEN)
        start, no_state = self.replay.count, np.zeros(self.state_size)
        for segment in (dict(zip(columns, values)) for values in zip(*columns.values())):
            self.replay.add({**segment, "state": no_state})
            self._typical_reward.add(self._clipped(segment["reward"].sum(axis=-1)).tolist())
            if self._standardizer:
                self._standardizer.observe(segment["observation"][: segment["length"], -1])
        return [start, self.replay.count]

    def observe(self, transition: Transition, step: int) -> None:
        super().observe(transition, step)
        for segment in self._cutter.add(transition, transition.extras["state"]):
            self.replay.add(segment)

    def update(self, step: int) -> None:
        for _ in range(self._updates_due(step)):
            if len(self.replay):
                self.learn(self.sample())

    def sample(self) -> Arrays:
        self._rank_new_segments()
        return self.as_batch(self.replay.sample(self.constants.BATCH_SIZE, self._rng, *self._exponents()))

    def _rank_new_segments(self) -> None:
        replay = self.replay
        for start in range(max(self._ranked, replay.count - len(replay)), replay.count, RANKED_TOGETHER):
            ids = np.arange(start, min(start + RANKED_TOGETHER, replay.count))
            priorities = np.ones(len(ids))
            if self.constants.PRIORITIZATION:
                priorities = self.descent.evaluate(
                    "priority", self.completed(self.as_batch(replay.get(ids)), self._rng)
                )
            replay.set_priorities(ids, priorities)
        self._ranked = replay.count

    def _after_step(self, batch: Batch, outputs: Arrays) -> None:
        super()._after_step(batch, outputs)
        if self.constants.PRIORITIZATION:
            self.replay.set_priorities(batch["id"], outputs["priority"])

    def take_metrics(self) -> dict[str, float]:
        exponents = dict(zip(("priority_exponent", "importance_exponent"), self._exponents()))
        return {**super().take_metrics(), **exponents, "segments": len(self.replay)}

    def inherit(self, state: State) -> None:
        parts = self.constants.LOAD_PARTS
        if "actor" in parts or "critics" in parts:
            self._inherit_networks(state, lambda name: _part_of(name) in (*parts, "both"))
            self._is_inherited = "actor" in parts
        elif self._standardizer:
            self._standardizer.set_state(state["weights"]["standardizer"])
        if "replay" in parts and "replay" in state:
            self.replay.inherit(state["replay"])

    def _parts(self) -> dict[str, Any]:
        return {"replay": self.replay, "cutter": self._cutter}

    def get_state(self) -> State:
        return {**super().get_state(), "ranked": self._ranked, "offline": self._offline}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._ranked, self._offline = state["ranked"], state["offline"]


def _part_of(name: str) -> str:
    """The item of LOAD_PARTS that a weight, or an optimizer's variable, comes with."""
    return "critics" if "critic" in name else "both" if "encoder/" in name else "actor"
