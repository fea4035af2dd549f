"""From losses to steps, in one call or in two halves that may run in different processes."""

from __future__ import annotations

import dataclasses
from typing import Any, Dict, Mapping, NamedTuple, Sequence

import numpy as np

from nec.core.experience import Arrays
from nec.graph.optimizer import GRADIENT_FLOOR, Optimizer, clipping_factor, gradients_of
from nec.graph.session import Session
from nec.graph.tensorflow import tf


class Feeds(Dict[str, tf.Tensor]):
    """Placeholders by name."""

    def rows(self, name: str, *shape: int, dtype: Any = tf.float32) -> tf.Tensor:
        self[name] = tf.placeholder(dtype, [None, *shape], name)
        return self[name]

    def scalar(self, name: str, dtype: Any = tf.float32) -> tf.Tensor:
        self[name] = tf.placeholder(dtype, [], name)
        return self[name]


class Objective(NamedTuple):
    """`loss` is a mean over the batch's rows, so that the parts of a batch add up to the whole."""

    name: str
    loss: tf.Tensor
    variables: Sequence[tf.Variable]
    clipping: float | None


class Problem(NamedTuple):
    objectives: Sequence[Objective]
    outputs: dict[str, tf.Tensor]  # means over the batch, or one number per row


class Descent:
    """Every gradient is taken at the same weights, and only then is any step made."""

    def __init__(self, feeds: Feeds, problem: Problem, optimizer: Optimizer, weight_decay: float) -> None:
        self._feeds, self.objectives = feeds, problem.objectives
        self.outputs = {**problem.outputs, **{f"{each.name}_loss": each.loss for each in self.objectives}}
        scale = feeds.get("loss_scale")
        gradients = [
            gradient if scale is None else gradient / scale
            for each in self.objectives
            for gradient in gradients_of(each.loss if scale is None else each.loss * scale, each.variables)
        ]
        # Steps change the weights in place, so they must wait for everything that reads them.
        with tf.control_dependencies(list(self.outputs.values())):
            self._gradients = tf.identity_n(gradients)
        self._shapes = [each.shape.as_list() for objective in self.objectives for each in objective.variables]
        self._rates = tf.placeholder(tf.float32, [len(self.objectives)], "rates")
        self._norms, self._steps, remaining = {}, [], iter(self._gradients)
        for objective, rate in zip(self.objectives, tf.unstack(self._rates)):
            with tf.name_scope(f"optimizer/{objective.name}"):
                own = [next(remaining) for _ in objective.variables]
                norm = tf.sqrt(2 * tf.add_n(list(map(tf.nn.l2_loss, own))))
                factor, floor = clipping_factor(norm, objective.clipping), tf.constant(GRADIENT_FLOOR)
                clipped = [factor * gradient + floor for gradient in own]
                step = dataclasses.replace(optimizer, rate=rate).apply(clipped, objective.variables)
                self._norms[f"{objective.name}_gradient_norm"] = norm
                self._steps.append(_decayed(objective.variables, weight_decay, rate, step) if weight_decay else step)

    def bind(self, session: Session) -> None:
        inputs, outputs, norms = list(self._feeds.values()), list(self.outputs.values()), list(self._norms.values())
        self._step = session.function([*inputs, self._rates], [*outputs, *norms], self._steps)
        self._differentiate = session.function(inputs, [*self._gradients, *outputs])
        self._apply = session.function([*self._gradients, self._rates], norms, self._steps)
        self._evaluate = {name: session.function(inputs, [tensor]) for name, tensor in self.outputs.items()}

    def _inputs(self, batch: Mapping[str, Any]) -> list[Any]:
        return [batch[name] for name in self._feeds]

    def step(self, batch: Mapping[str, Any], rates: Sequence[float]) -> Arrays:
        return dict(zip([*self.outputs, *self._norms], self._step(*self._inputs(batch), rates)))

    def gradient(self, batch: Mapping[str, Any]) -> tuple[np.ndarray, Arrays]:
        """All objectives' gradients as one vector, before clipping, and the outputs."""
        arrays, count = self._differentiate(*self._inputs(batch)), len(self._shapes)
        return np.concatenate(arrays[:count], axis=None), dict(zip(self.outputs, arrays[count:]))

    def apply(self, gradient: np.ndarray, rates: Sequence[float]) -> Arrays:
        pieces = np.split(gradient, np.cumsum([np.prod(shape, dtype=int) for shape in self._shapes[:-1]], dtype=int))
        return dict(zip(self._norms, self._apply(*map(np.reshape, pieces, self._shapes), rates)))

    def evaluate(self, name: str, batch: Mapping[str, Any]) -> np.ndarray:
        return self._evaluate[name](*self._inputs(batch))[0]


def _decayed(variables: Sequence[tf.Variable], share: float, rate: tf.Tensor, step: tf.Operation) -> tf.Operation:
    """w -= share w for kernels, in one pass over each."""
    lost, kernels = share * tf.sign(rate), [each for each in variables if len(each.shape) > 1]  # none if frozen
    with tf.control_dependencies([step]):
        return tf.group(step, *(tf.raw_ops.ApplyGradientDescent(var=each, alpha=lost, delta=each) for each in kernels))


class Follower:
    """Moves copies of some weights towards them: target <- (1 - share) target + share source."""

    def __init__(self, targets: Sequence[tf.Variable], sources: Sequence[tf.Variable]) -> None:
        assert [each.shape for each in targets] == [each.shape for each in sources]
        self._share = tf.placeholder(tf.float32, [], "share")
        self._effects = [
            tf.assign(target, (1 - self._share) * target + self._share * source).op
            for target, source in zip(targets, sources)
        ]

    def bind(self, session: Session) -> None:
        self.follow = session.function([self._share], effects=self._effects) if self._effects else lambda _: ()
