"""What an environment renders, as RGB bytes."""

from __future__ import annotations

from typing import Any

import numpy as np


def as_rgb(rendered: Any) -> np.ndarray:
    """Takes grey, RGB and RGBA, as numbers from 0 to 255 or as floats from 0 to 1. Raises ValueError."""
    image = np.atleast_3d(rendered)
    if np.ndim(rendered) not in (2, 3) or image.shape[2] not in (1, 3, 4) or image.dtype.kind not in "biuf":
        raise ValueError("it gave no image of height x width x colours")
    image = image.repeat(3, axis=2) if image.shape[2] == 1 else image[..., :3]
    if image.dtype != np.uint8:
        low, high = float(image.min()), float(image.max())
        if not -0.01 <= low <= high <= 255.5:
            raise ValueError(f"its pixels run from {low:g} to {high:g}: give uint8, or floats from 0 to 1")
        is_fraction = image.dtype.kind in "bf" and high < 2  # shading often overshoots 1 a little
        image = np.rint(image * (255.0 if is_fraction else 1.0)).clip(0, 255)
    return np.ascontiguousarray(image, np.uint8)
