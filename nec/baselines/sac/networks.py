"""The actor, the critics and the temperature, which both forms of SAC share."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

from nec.config import Constants
from nec.core.experience import Spec
from nec.graph.dense import Head, Style
from nec.graph.descent import Objective
from nec.graph.distributions import Bernoulli, Categorical, Distribution, TanhGaussian
from nec.graph.noise import Noise
from nec.graph.parameters import Parameters
from nec.graph.tensorflow import tf

LOG_STD_RANGE = (-20.0, 2.0)
POLICY_SCALE = 0.1
TWINS = ("critic0", "critic1")


class Choice(NamedTuple):
    action: tf.Tensor  # a draw
    expected: tf.Tensor  # what values are taken at: that draw or, for discrete actions, every action's probability
    entropy: tf.Tensor


class Actor:
    def __init__(self, parameters: Parameters, inputs: int, spec: Spec, constants: Constants) -> None:
        self._kind = constants.get("ACTOR_DISTRIBUTION", "gaussian") if spec.continuous else "categorical"
        outputs = spec.actions * (2 if self._kind == "gaussian" else 1)
        self._head = Head(parameters, "actor", inputs, constants.FCS, outputs, Style.of(constants), POLICY_SCALE)
        self.target_entropy = {
            "gaussian": constants.TARGET_ENTROPY * spec.actions,
            "bernoulli": constants.TARGET_ENTROPY_RATIO * spec.actions * math.log(2),
            "categorical": constants.TARGET_ENTROPY_RATIO * math.log(spec.actions),
        }[self._kind]

    def __call__(self, features: tf.Tensor, noise: Noise, drops: bool = False) -> Choice:
        output = self._head(features, noise, drops)
        policy: Distribution
        if self._kind == "gaussian":
            mean, log_std = tf.split(output, 2, 1)
            policy = TanhGaussian(mean, tf.exp(tf.clip_by_value(log_std, *LOG_STD_RANGE)))
        else:
            policy = Bernoulli(output) if self._kind == "bernoulli" else Categorical(output)
        action = policy.sample(noise)
        return Choice(action, policy.probs if isinstance(policy, Categorical) else action, policy.entropy())


class TwinCritics:
    """Each has its own features, and gives [rows, heads]."""

    def __init__(
        self, parameters: Parameters, prefix: str, inputs: int, heads: int, spec: Spec, constants: Constants
    ) -> None:
        self._spec, self._heads = spec, heads
        inputs, outputs = (inputs + spec.actions, heads) if spec.continuous else (inputs, spec.actions * heads)
        style = Style.of(constants)._replace(noisy=False)
        self._twins = [Head(parameters, prefix + name, inputs, constants.FCS, outputs, style) for name in TWINS]

    def tables(self, features: Sequence[tf.Tensor], action: tf.Tensor, noise: Noise | None = None) -> list[tf.Tensor]:
        """Values at `action` or, if actions are discrete, at each of them. Only with `noise` is there dropout."""
        if self._spec.continuous:
            return [twin(tf.concat([each, action], 1), noise, True) for twin, each in zip(self._twins, features)]
        shape = [-1, self._spec.actions, self._heads]
        return [tf.reshape(twin(each, noise, True), shape) for twin, each in zip(self._twins, features)]

    def at(self, table: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
        return table if self._spec.continuous else tf.reduce_sum(table * action[..., None], 1)


class Temperature:
    def __init__(self, parameters: Parameters, first_value: float) -> None:
        self._log_alpha = parameters.add("temperature/log_alpha", math.log(first_value))
        self.alpha = tf.stop_gradient(tf.exp(self._log_alpha))

    def loss(self, entropy: tf.Tensor, target: float) -> tf.Tensor:
        """Raises alpha where the entropy is under its target."""
        return self._log_alpha * tf.stop_gradient(entropy - target)


def objectives(
    parameters: Parameters, clipping: float | None, critic: tf.Tensor, actor: tf.Tensor, temperature: tf.Tensor
) -> list[Objective]:
    """An encoder of images learns from the critics alone."""
    return [
        Objective("critic", critic, parameters.under("encoder/", *TWINS), clipping),
        Objective("actor", actor, parameters.under("actor/"), clipping),
        Objective("temperature", temperature, parameters.under("temperature/"), None),
    ]
