"""Tells apart places that look alike, such as two corners, by what was seen before them."""

from __future__ import annotations

import numpy as np

from nec.core.experience import Arrays, fingerprint


class History:
    """The last `length` observations that differed from the one after them, so that an idle step changes nothing.

    They count in what makes a state, and not in its key: a new history is answered by the others of its observation.
    """

    def __init__(self, length: int) -> None:
        self._length = length

    def initial_carry(self, count: int) -> Arrays:
        return {"distinct": np.zeros((count, self._length + 1), np.int64)}

    def perceive(self, observations: np.ndarray, first: np.ndarray, carry: Arrays) -> tuple[np.ndarray, Arrays]:
        """The fingerprints of those, and its part of the next carry."""
        before, now = carry["distinct"] * ~first[:, None], np.array([[fingerprint(each)] for each in observations])
        distinct = np.where(now == before[:, -1:], before, np.concatenate([before[:, 1:], now], axis=1))
        return distinct[:, :-1], {"distinct": distinct}
