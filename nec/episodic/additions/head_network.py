"""The head's graph: a dueling network, its slow copy, and its loss. `q_head.py` says when it learns, and from what."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import numpy as np

from nec.core.experience import Spec
from nec.core.state import State
from nec.episodic.additions.mirror import Mirror
from nec.episodic.keys.encoder import Encoder
from nec.episodic.network import Values
from nec.episodic.replay import NECReplayBuffer
from nec.graph.dense import Head, Style
from nec.graph.descent import Descent, Feeds, Follower, Objective, Problem
from nec.graph.optimizer import Optimizer
from nec.graph.parameters import Parameters
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from nec.graph.variables import Weights

BATCH = 128
WEIGHT_DECAY = 2e-4  # per update
FOLLOWING = 0.15  # the share of the way that the slow copy moves at a time


class Shape(NamedTuple):
    reads_keys: bool  # in place of the encoder's features
    widths: Sequence[int]
    acts_slowly: bool  # by its slow copy


class HeadNetwork:
    """Build it inside the encoder's graph. It has no share of a value until `blend` gives it one."""

    def __init__(
        self, spec: Spec, encoder: Encoder, mirror: Mirror | None, shape: Shape, rng: np.random.Generator
    ) -> None:
        self._spec, self._encoder, self._mirror = spec, encoder, mirror
        self._stages = None if shape.reads_keys else encoder.feature_stages
        self._parameters = Parameters(rng, "normal")
        with tf.name_scope("head"):
            self._build(self._parameters, shape)

    def _build(self, parameters: Parameters, shape: Shape) -> None:
        actions, feeds = self._spec.actions, Feeds()
        inputs = tf.stop_gradient(self._encoder.keys) if shape.reads_keys else self._encoder.features
        sizes, style = (int(inputs.shape[1]), shape.widths, 1 + actions), Style("relu", not shape.reads_keys)
        online, target = (Head(parameters, name, *sizes, style, 0.0) for name in ("online", "target"))
        shown = self._mirror.build(parameters, feeds, inputs) if self._mirror else inputs
        self.weights = Weights(parameters.under(""))
        self._share, unit = parameters.add("share", 0.0), parameters.add("unit", 1.0)
        to_q = parameters.add("to_q", dueling(np.eye(actions)))
        self.blend = Weights(parameters.under("share", "unit", "to_q"))
        self._slow_q, q = unit * (target(inputs) @ to_q), online(shown) @ to_q
        self._q = self._slow_q if shape.acts_slowly else unit * (online(inputs) @ to_q)

        feeds.update({f"input{number}": each for number, each in enumerate(self._encoder.inputs_of(self._stages))})
        q = self._mirror.as_taken(q) if self._mirror else q
        errors = feeds.rows("action", actions) * (q - feeds.rows("target", 1) / unit)
        loss = 2 * tf.nn.l2_loss(errors) / (BATCH * (len(self._spec.factors) or 1))
        problem = Problem([Objective("head", loss, parameters.under("online/", "mirror/"), 10.0)], {})
        self._descent = Descent(feeds, problem, Optimizer("adam", 0.0, 0.9, 1e-6), WEIGHT_DECAY)
        self._target = Follower(parameters.under("target/"), parameters.under("online/"))
        self.optimizer = Weights(tf.global_variables("head/optimizer/"))

    def blended(self, values: Values) -> Values:
        with tf.name_scope("head/"):
            own, kept = self._share * self._q, 1 - self._share
            return Values(kept * values.q + own, kept * values.weights, own)

    def bind(self, session: Session) -> None:
        for part in (self._descent, self._target, self.weights, self.blend, self.optimizer):
            part.bind(session)
        if self._mirror:
            self._mirror.bind(session)
        self._slow_values = session.function(self._encoder.inputs_of(self._stages), [self._slow_q])
        first_values = self._parameters.take_first_values()
        self.weights.set(first_values)
        self.blend.set(first_values)
        self._target.follow(1.0)

    def inputs(self, replay: NECReplayBuffer, ids: np.ndarray) -> list[np.ndarray]:
        return self._encoder.prepare_stored(replay, ids, self._stages)

    def batches(self, replay: NECReplayBuffer, ids: np.ndarray, targets: np.ndarray) -> list[dict[str, Any]]:
        inputs = {f"input{place}": each for place, each in enumerate(self.inputs(replay, ids))}
        actions = self._spec.as_vectors(replay.actions[replay.slots(ids)])
        columns = {**inputs, "action": actions, "target": targets[:, None]}
        if self._mirror:
            columns["is_mirrored"] = self._mirror.flip(columns["input0"])
        starts = range(0, len(ids), BATCH)
        return [{name: column[start : start + BATCH] for name, column in columns.items()} for start in starts]

    def learn(self, batch: dict[str, Any], rate: float) -> np.ndarray:
        """One update. Returns its loss."""
        return self._descent.step(batch, [rate])["head_loss"]

    def move_slow_copy(self) -> None:
        self._target.follow(FOLLOWING)

    def slow_values(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        return self._slow_values(*inputs)[0]


def blend_of(share: float, unit: float, likeness: np.ndarray) -> State:
    """Values for `blend`: how the network's outputs become a part of Q."""
    return {"head/share": share, "head/unit": unit, "head/to_q": dueling(likeness)}


def dueling(likeness: np.ndarray) -> np.ndarray:
    """From outputs that are V and then one for each action, to Q = V + A - mean(A). Kin share parts of their A."""
    sizes, directions = np.linalg.eigh(likeness)
    root = directions * np.sqrt(np.maximum(sizes, 0)) @ directions.T
    return np.vstack([np.ones(len(root)), root - root.mean(axis=1, keepdims=True)])
