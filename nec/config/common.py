"""Constants that mean the same to several agents. Each takes those that it needs, with its own defaults."""

from __future__ import annotations

from nec.config import values
from nec.config.constant import PROTOCOL, STRUCTURAL, Constant
from nec.config.values import FRACTION, MAX_ROWS, POSITIVE, SIZE, WIDTH, choice, list_of, number, optional, whole

GAMMA = Constant("GAMMA", FRACTION, "The discount per step.")
N_STEP = Constant(
    "N_STEP", optional(whole(1, 100_000)), "Rewards summed before bootstrapping. `None`: the whole episode."
)
REWARD_RANGE = Constant(
    "REWARD_RANGE",
    optional(values.RANGE),
    "If the mean size of nonzero rewards lies outside this range, learning scales rewards to its nearer end. "
    "Scores are never scaled. `None`: no limits.",
    before=None,
)
CONVS = Constant(
    "CONVS",
    list_of(list_of(WIDTH, "", 3), "a list of (filters, kernel, stride) from 1 to 16,384, such as [(32, 8, 4)]"),
    "Convolutions, as `(filters, kernel, stride)`, without padding. Images only.",
    tags={STRUCTURAL},
)
FCS = Constant(
    "FCS",
    list_of(WIDTH, "a list of widths from 1 to 16,384, such as [64, 64]"),
    "The widths of the hidden dense layers.",
    tags={STRUCTURAL},
)
REPLAY_BUFFER_SIZE = Constant("REPLAY_BUFFER_SIZE", whole(1, MAX_ROWS), "Steps kept, with each frame stored once.")
BATCH_SIZE = Constant("BATCH_SIZE", whole(1, 65_536), "Steps per update.")
LEARNING_START_STEP = Constant("LEARNING_START_STEP", whole(0), "The step of the first update.")
UPDATE_INTERVAL = Constant("UPDATE_INTERVAL", whole(1), "Steps per update.")
LR = Constant("LR", SIZE, "The learning rate.")
OPTIMIZER = Constant("OPTIMIZER", choice("adam", "rmsprop"), "`'adam'` (decay 0.999) or `'rmsprop'` (decay 0.95).")
MOMENTUM = Constant("MOMENTUM", number(0, 0.9999), "The decay of the mean gradient, which is Adam's beta 1. 0: none.")
EPSILON = Constant("EPSILON", POSITIVE, "Added to the root mean square gradient.")
GRAD_CLIPPING = Constant(
    "GRAD_CLIPPING", optional(POSITIVE), "The largest norm of an optimizer's whole gradient. `None`: no limit."
)
ACTION_LEVELS = Constant(
    "ACTION_LEVELS",
    whole(2, 64),
    "Evenly spaced values, from bound to bound, in each dimension of continuous actions.",
    tags={STRUCTURAL},
    before=5,
)
EVAL_EPSILON = Constant("EVAL_EPSILON", FRACTION, "The chance of a random action in evaluation.", tags={PROTOCOL})
