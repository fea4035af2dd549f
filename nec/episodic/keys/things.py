"""Keys from the sight's percepts, so that "the ball is just left of me" is one key all over the screen."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from nec.core.errors import UserError
from nec.core.experience import Arrays
from nec.episodic.keys.part import Keys
from nec.episodic.sight import percept

if TYPE_CHECKING:
    from nec.graph.parameters import Parameters

SPREAD = 4.0  # the typical length of a percept's features, whatever the game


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
        return (percepts - parameters.add("sight/mean", np.zeros(self.width))) * parameters.add("sight/gain", gain)

    def build(self, inputs: Any, parameters: Parameters) -> Any:
        _, emphasis = percept.weights_of(self.spec.frame_shape[2], is_flat=True)
        size = self.constants.DND_KEY_SIZE
        matrix = parameters.orthogonal(self.width, size) * np.sqrt(max(self.width / size, 1))
        return inputs * parameters.add("sight/emphasis", emphasis) @ parameters.add("projection", matrix)

    def fitted(self, percepts: np.ndarray, is_flat: bool) -> Arrays:
        """New values of its weights, which centre these percepts and give them the usual spread."""
        gain, emphasis = percept.weights_of(self.spec.frame_shape[2], is_flat)
        spread = np.linalg.norm(gain * percepts.std(axis=0))
        values = {"mean": percepts.mean(axis=0), "gain": gain * SPREAD / max(spread, 0.1), "emphasis": emphasis}
        return {f"encoder/sight/{name}": value for name, value in values.items()}
