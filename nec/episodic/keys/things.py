"""Keys from the sight's percepts, so that "the ball is just left of me" is one key all over the screen."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from nec.core.errors import UserError
from nec.core.experience import Arrays
from nec.core.state import State
from nec.episodic.keys.part import Keys
from nec.episodic.sight import percept

if TYPE_CHECKING:
    from nec.graph.parameters import Parameters

SPREAD = 4.0  # the typical length of a percept's features, whatever the game
PACE = 200.0  # of an emphasis's logarithm, as a multiple of LR: it has far further to go than a layer's weight
LONGEST_STRIDE = 2.0  # of that logarithm at one adoption
EMPHASIS_RANGE = (1e-3, 30.0)


class Things(Keys):
    has_sight = True

    def check(self) -> None:
        if not self.spec.is_image:
            raise UserError("KEY_PROJECTION 'things' is for images. Use 'orthogonal' for this environment.")

    @property
    def width(self) -> int:
        return percept.size_of(self.spec.frame_shape[2])

    def size(self) -> tuple[int, int]:
        return self.width * self.constants.DND_KEY_SIZE // 2, self.width

    def features(self, percepts: Any, parameters: Parameters) -> Any:
        """What this part, the learned one and the head all read."""
        gain, _ = percept.weights_of(self.spec.frame_shape[2], is_flat=True)
        centred = percepts - parameters.add("sight/mean", np.zeros(self.width))
        self._gain = parameters.add("sight/gain", gain)
        return centred * self._gain

    def build(self, inputs: Any, parameters: Parameters) -> Any:
        _, emphasis = percept.weights_of(self.spec.frame_shape[2], is_flat=True)
        size = self.constants.DND_KEY_SIZE
        matrix = parameters.orthogonal(self.width, size) * np.sqrt(max(self.width / size, 1))
        self._emphasis, self._matrix = parameters.add("sight/emphasis", emphasis), parameters.add("projection", matrix)
        return inputs * self._emphasis @ self._matrix

    def build_pending(self, parameters: Parameters) -> None:
        """The change of emphasis that is being learned, and that no key has yet."""
        self._pending = parameters.add("sight/pending", np.zeros(self.width))

    def pending_shifts(self, offsets: Any) -> Any:
        """What that change would add to the difference of two keys, from the difference of their percepts."""
        from nec.graph.tensorflow import tf

        growth = tf.expm1(tf.clip_by_value(PACE * self._pending, -LONGEST_STRIDE, LONGEST_STRIDE))
        return offsets @ (tf.expand_dims(self._gain * self._emphasis * growth, 1) * self._matrix)

    def adopt(self, weights: Arrays) -> Arrays:
        """The encoder's weights once the change is made."""
        stride = np.clip(PACE * weights["encoder/sight/pending"], -LONGEST_STRIDE, LONGEST_STRIDE)
        emphasis = np.clip(weights["encoder/sight/emphasis"] * np.exp(stride), *EMPHASIS_RANGE)
        self.version += 1
        return {**weights, "encoder/sight/emphasis": emphasis, "encoder/sight/pending": 0 * stride}

    def fitted(self, percepts: np.ndarray, is_flat: bool) -> Arrays:
        """New values of its weights, which centre these percepts and give them the usual spread."""
        gain, emphasis = percept.weights_of(self.spec.frame_shape[2], is_flat)
        spread = np.linalg.norm(gain * percepts.std(axis=0))
        values = {"mean": percepts.mean(axis=0), "gain": gain * SPREAD / max(spread, 0.1), "emphasis": emphasis}
        return {f"encoder/sight/{name}": value for name, value in values.items()}

    def get_state(self) -> State:
        return {"version": self.version} if self.version else {}

    def set_state(self, state: State) -> None:
        self.version = state["version"]
