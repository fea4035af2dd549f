"""The RAM that the agent will come to hold. Needs no TensorFlow."""

from __future__ import annotations

import numpy as np

from nec.config import Constants
from nec.config.resolve import convolved_side
from nec.experience import Spec

REPLAY_BYTES_PER_STEP = 33  # links, action, reward, return and value
LEDGER_BYTES_PER_ENTRY = 170  # mostly the Python dict from fingerprints to rows
INDEX_SLACK = 1.5  # a cell's storage grows by doubling
WEIGHT_COPIES = 9  # itself, its first value in the graph, two moments, and gradients in flight
ACTIVATION_COPIES = 4


def footprint(spec: Spec, constants: Constants, loaded_entries: int = 0) -> dict[str, float]:
    """Bytes at FINAL_STEP, by the constant that lowers them. Every step is taken to be a new state."""
    key_size = constants.DND_KEY_SIZE
    entry = 4 * key_size + LEDGER_BYTES_PER_ENTRY
    if constants.DND_LR:
        entry += 2 * key_size
    if constants.DND_SEARCH == "auto":
        entry += INDEX_SLACK * (2 * key_size + 16)
    entries = min(loaded_entries + constants.FINAL_STEP, spec.actions * constants.DND_CAPACITY)
    replayed = min(loaded_entries + constants.FINAL_STEP, constants.REPLAY_BUFFER_SIZE)
    weights, activations = _encoder_size(spec, constants)
    return {
        "DND_CAPACITY": entries * entry,
        "REPLAY_BUFFER_SIZE": replayed * (spec.frame_bytes + REPLAY_BYTES_PER_STEP),
        "CONVS or FCS": 4 * WEIGHT_COPIES * weights,
        "BATCH_SIZE": 4 * ACTIVATION_COPIES * constants.BATCH_SIZE * (activations + constants.DND_P * key_size),
    }


def reservations(spec: Spec, constants: Constants) -> dict[str, float]:
    """The largest single arrays. They take RAM only as they fill, but the system refuses one beyond its RAM."""
    return {
        "DND_CAPACITY": constants.DND_CAPACITY * max(4 * constants.DND_KEY_SIZE, 8),
        "REPLAY_BUFFER_SIZE": constants.REPLAY_BUFFER_SIZE * max(spec.frame_bytes, 8),
    }


def _encoder_size(spec: Spec, constants: Constants) -> tuple[int, int]:
    """Its weights, and its activations for one observation."""
    width = activations = int(np.prod(spec.observation_shape)) // (constants.IMAGE_SHRINK**2 if spec.is_image else 1)
    weights = width * constants.DND_KEY_SIZE // 2 if constants.KEY_PROJECTION in ("gaussian", "orthogonal") else 0
    if not constants.KEY_NETWORK:
        return weights, activations
    if spec.is_image:
        channels = spec.window * spec.frame_shape[2]
        for filters, kernel, _ in constants.CONVS:
            weights, channels = weights + kernel**2 * channels * filters, filters
        width = convolved_side(constants) ** 2 * channels
    for next_width in (*constants.FCS, constants.DND_KEY_SIZE):
        weights, activations, width = weights + width * next_width, activations + width, next_width
    return weights, activations
