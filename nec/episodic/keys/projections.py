"""Fixed parts of a key."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from nec.core.errors import UserError
from nec.episodic.keys.part import Keys, shrunk

if TYPE_CHECKING:
    from nec.graph.parameters import Parameters

MOTION_SHARE = 3 / 8  # of a smooth projection, for the change between frames
MOTION_FRAMES = 2


def _projected(inputs: Any, matrix: Any) -> Any:
    from nec.graph.layers import flatten

    return flatten(inputs) @ matrix


class Gaussian(Keys):
    def _matrix(self, rng: np.random.Generator) -> np.ndarray:
        inputs, size = np.prod(shrunk(self.spec, self.constants).observation_shape), self.constants.DND_KEY_SIZE
        return rng.normal(size=(inputs, size)) / math.sqrt(size)

    def size(self) -> tuple[int, int]:
        inputs = int(np.prod(shrunk(self.spec, self.constants).observation_shape))
        return inputs * self.constants.DND_KEY_SIZE // 2, inputs  # halved, since it has no optimizer

    def build(self, inputs: Any, parameters: Parameters) -> Any:
        return _projected(inputs, parameters.add("projection", self._matrix(parameters.rng)))


class Orthogonal(Gaussian):
    """Keeps distances exactly, if the key is wide enough."""

    def _matrix(self, rng: np.random.Generator) -> np.ndarray:
        left, _, right = np.linalg.svd(super()._matrix(rng), full_matrices=False)
        return left @ right


class Smooth(Keys):
    """The lowest frequencies of the newest frame and of its motion. Small moves change them little."""

    def check(self) -> None:
        if not self.spec.is_image:
            raise UserError("KEY_PROJECTION 'smooth' is for images. Use 'orthogonal' for this environment.")

    def build(self, inputs: Any, parameters: Parameters) -> Any:
        from nec.graph.tensorflow import tf

        (_, window, side, _, channels), size = inputs.shape.as_list(), self.constants.DND_KEY_SIZE
        motion_size = int(size * MOTION_SHARE) if window > 1 else 0
        parts = [_projected(inputs[:, -1], parameters.add("picture", cosine_basis(side, channels, size - motion_size)))]
        if motion_size:
            motion = inputs[:, -1] - inputs[:, max(window - 1 - MOTION_FRAMES, 0)]
            parts.append(_projected(motion, parameters.add("motion", cosine_basis(side, channels, motion_size))))
        return tf.concat(parts, 1)


def cosine_basis(side: int, channels: int, count: int) -> np.ndarray:
    """The `count` lowest orthonormal 2-D cosines of each channel in turn, as columns. Zeros if there are too few."""
    waves = np.cos(np.pi * np.outer(np.arange(side), np.arange(side) + 0.5) / side)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    lowest = sorted(np.ndindex(side, side, channels), key=lambda wave: wave[0] ** 2 + wave[1] ** 2)[:count]
    basis = np.zeros((side, side, channels, count))
    for column, (down, across, channel) in enumerate(lowest):
        basis[:, :, channel, column] = np.outer(waves[down], waves[across])
    return basis.reshape(-1, count)
