"""How large the networks in CONVS and FCS are, worked out without building them."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from nec.core.errors import UserError
from nec.core.experience import Spec


def convolved(spec: Spec, convs: Sequence[Sequence[int]]) -> tuple[int, int, int]:
    """Their weights, their activations for one observation, and the width of their output."""
    if convs and not spec.is_image:
        raise UserError("CONVS is set, but this environment's observations are not images. Use --set CONVS=[].")
    side, channels = spec.frame_shape[0], spec.window * spec.frame_shape[-1]
    width = activations = int(np.prod(spec.observation_shape))
    weights = 0
    for number, (filters, kernel, stride) in enumerate(convs):
        if kernel > side:
            raise UserError(
                f"CONVS does not fit the image: layer {number + 1} has a kernel of {kernel}, but its input is "
                f"{side}x{side}. Use fewer layers, smaller kernels or strides, or larger images."
            )
        side = (side - kernel) // stride + 1
        weights, channels, width = weights + kernel**2 * channels * filters, filters, side**2 * filters
        activations += width
    return weights, activations, width


def dense(*widths: int) -> tuple[int, int]:
    """The weights of layers of these widths, from the inputs on, and their activations for one row."""
    return sum(before * width for before, width in zip(widths, widths[1:])), sum(widths[1:])
