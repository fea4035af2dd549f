"""A small network whose values are blended with the memory's: it averages over noise where neighbours are too few."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from nec.core.averages import Averages
from nec.core.experience import LEGAL, Spec, Transition
from nec.core.schedule import value_at
from nec.core.state import State
from nec.episodic.hooks import Addition
from nec.episodic.network import Network, Values
from nec.episodic.replay import NECReplayBuffer
from nec.graph.dense import Head, Style, dueling, legal_only
from nec.graph.descent import Descent, Feeds, Follower, Objective, Problem
from nec.graph.optimizer import Optimizer
from nec.graph.parameters import Parameters
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from nec.graph.variables import Weights

BATCH = 128
WEIGHT_DECAY = 2e-4  # per update
FOLLOWING, FOLLOW_EVERY = 0.15, 4  # the share of the way that the target moves, and the updates between two moves
LATEST_START = 2000  # stored steps
SAMPLED_TOGETHER = 8  # batches


class HeadSettings(NamedTuple):
    share: float
    reads_keys: bool  # in place of the encoder's features
    widths: Sequence[int]
    rate: float | str
    interval: int  # steps per update
    n_step: int
    gamma: float
    start: int
    acts_slowly: bool  # with the slow copy, whose values are steadier
    finds_unit: bool  # or else values are of about 1


class QHead(Addition):
    """A dueling network learns N-step targets from a slow copy of itself. It has a share only while it learns."""

    key = "head"

    def __init__(
        self,
        spec: Spec,
        network: Network,
        replay: NECReplayBuffer,
        settings: HeadSettings,
        waits: Callable[[], bool],
        rng: np.random.Generator,
        averages: Averages,
    ) -> None:
        self._spec, self._encoder, self._replay, self._settings = spec, network.encoder, replay, settings
        self._waits, self._rng, self._averages = waits, rng, averages
        self._stages = None if settings.reads_keys else self._encoder.feature_stages
        self._steps = self._updates = 0
        self._squares = [0.0, 0]  # the sum of the batches' mean square targets, and their number
        with network.graph.as_default(), tf.device(network.placement.encoder), tf.name_scope("head"):
            self._build()

    def _build(self) -> None:
        settings, actions, feeds = self._settings, self._spec.actions, Feeds()
        inputs = tf.stop_gradient(self._encoder.keys) if settings.reads_keys else self._encoder.features
        self._parameters = parameters = Parameters(self._rng, "normal")
        shape = int(inputs.shape[1]), settings.widths, 1 + actions
        style = Style("relu", layer_norm=not settings.reads_keys)
        online, target = (Head(parameters, name, *shape, style, 0.0) for name in ("online", "target"))
        self._weights = Weights(parameters.under(""))
        self._share, unit = parameters.add("share", 0.0), parameters.add("unit", 1.0)
        self._blend = Weights(parameters.under("share", "unit"))
        self._q = unit * dueling((target if settings.acts_slowly else online)(inputs))

        feeds.update({f"input{number}": each for number, each in enumerate(self._encoder.inputs_of(self._stages))})
        now, later = tf.split(inputs, 2)
        later_q = legal_only(dueling(target(later)), feeds.rows(LEGAL, actions) if self._spec.masked else None)
        groups = self._spec.factors or [actions]
        later_value = tf.add_n([tf.reduce_max(each, 1) for each in tf.split(later_q, groups, 1)]) / len(groups)
        targets = tf.stop_gradient(feeds.rows("reward") / unit + feeds.rows("discount") * later_value)
        errors = feeds.rows("action", actions) * (dueling(online(now)) - targets[:, None])
        loss = 2 * tf.nn.l2_loss(errors) / (BATCH * len(groups))
        square = tf.square(tf.cast(unit, tf.float64)) * tf.cast(tf.reduce_mean(tf.square(targets)), tf.float64)
        problem = Problem([Objective("head", loss, parameters.under("online/"), 10.0)], {"square": square})
        self._descent = Descent(feeds, problem, Optimizer("adam", 0.0, 0.9, 1e-6), WEIGHT_DECAY)
        self._target = Follower(parameters.under("target/"), parameters.under("online/"))
        self._optimizer = Weights(tf.global_variables("head/optimizer/"))

    def bind(self, session: Session) -> None:
        for part in (self._descent, self._target, self._weights, self._blend, self._optimizer):
            part.bind(session)
        first_values = self._parameters.take_first_values()
        self._weights.set(first_values)
        self._blend.set(first_values)
        self._target.follow(1.0)

    def amend_values(self, values: Values) -> Values:
        with tf.name_scope("head/"):
            own, kept = self._share * self._q, 1 - self._share
            return Values(kept * values.q + own, kept * values.weights, own)

    def observe(self, transition: Transition, ids: list[int]) -> None:
        self._steps += len(ids)

    def run_if_due(self) -> None:
        settings, replay = self._settings, self._replay
        due = (self._steps // settings.interval - self._updates) // SAMPLED_TOGETHER
        is_ready = due and len(replay) >= min(settings.start, LATEST_START, replay.capacity)
        if is_ready and self._waits():
            self._blend.set({**self._blend.get(), "head/share": 0.0})
            is_ready = False
        for _ in range(due):
            self._updates += SAMPLED_TOGETHER
            if is_ready:
                self._learn()

    def _learn(self) -> None:
        settings, replay = self._settings, self._replay
        jumps = replay.sample_jumps(SAMPLED_TOGETHER * BATCH, settings.n_step, settings.gamma, self._rng)
        if jumps is None:
            return
        starts, ends, rewards, discounts = (column.reshape(-1, BATCH) for column in jumps)
        self._set_blend(rewards)
        actions, rate = (
            self._spec.as_vectors(replay.actions[replay.slots(starts)]),
            value_at(settings.rate, self._steps),
        )
        for number in range(SAMPLED_TOGETHER):
            inputs = self._encoder.prepare_stored(replay, np.append(starts[number], ends[number]), self._stages)
            batch: dict[str, Any] = {f"input{place}": each for place, each in enumerate(inputs)}
            batch.update(action=actions[number], reward=rewards[number], discount=discounts[number])
            outputs = self._descent.step({**batch, **(replay.aside(ends[number]) if self._spec.masked else {})}, [rate])
            self._averages.add("head_loss", float(outputs["head_loss"]))
            if outputs["square"]:
                self._squares = [self._squares[0] + float(outputs["square"]), self._squares[1] + 1]
            if (number + 1) % FOLLOW_EVERY == 0:
                self._target.follow(FOLLOWING)

    def _set_blend(self, rewards: np.ndarray) -> None:
        """The unit of its outputs is the root mean square of all targets so far, which changes ever more slowly."""
        total, count = self._squares
        unit = np.sqrt(total / count) if count else np.abs(rewards).max()
        self._blend.set({"head/share": self._settings.share, "head/unit": self._settings.finds_unit * unit or 1.0})

    def get_weights(self) -> State:
        return {**self._weights.get(), **self._blend.get(), "squares": list(self._squares)}

    def set_weights(self, weights: State) -> None:
        self._weights.set(weights)
        self._blend.set({"head/share": self._settings.share, "head/unit": 1.0, **weights})
        self._squares = list(weights.get("squares", self._squares))

    def inherit(self, state: State) -> None:
        if self.key in state:
            self._steps, _ = state[self.key]["counts"][:2]  # so that its rate does not start high again
            self._updates = self._steps // self._settings.interval

    def get_state(self) -> State:
        counts = [self._steps, self._updates]
        return {"optimizer": self._optimizer.get(), "rng": self._rng.bit_generator.state, "counts": counts}

    def set_state(self, state: State) -> None:
        self._optimizer.set(state["optimizer"])
        self._rng.bit_generator.state = state["rng"]
        self._steps, self._updates = state["counts"][:2]
