"""The constants of every agent that is nothing but networks, and those that several of them have."""

from __future__ import annotations

from nec.config import common, values
from nec.config.constant import INCIDENTAL, NOT_INHERITED, STRUCTURAL, Constant
from nec.config.loop import LOOP
from nec.config.values import (
    COUNT,
    FLAG,
    FRACTION,
    LENGTH,
    MAX_ROWS,
    SIZE,
    WIDTH,
    WORKERS,
    choice,
    schedule,
    whole,
)

INITIALIZATION = Constant(
    "INITIALIZATION",
    choice("orthogonal", "glorot", "he"),
    "The first weights: `'orthogonal'`, `'glorot'` or `'he'`. Recurrent matrices are always orthogonal.",
)
ROLLOUT_STEPS = Constant(
    "ROLLOUT_STEPS", whole(1, MAX_ROWS), "Steps that the collectors make together with one set of weights."
)
ACTIVATION = Constant(
    "ACTIVATION",
    choice("relu", "elu", "selu", "tanh"),
    "Of the hidden layers: `'relu'`, `'elu'`, `'selu'` or `'tanh'`.",
    tags={STRUCTURAL},
)
LAYER_NORM = Constant("LAYER_NORM", FLAG, "Normalize each hidden dense layer.", tags={STRUCTURAL})
RESIDUAL = Constant(
    "RESIDUAL",
    FLAG,
    "Add two 3x3 convolutions with a skip connection after each of `CONVS`, and skip over dense layers of equal width.",
    tags={STRUCTURAL},
)
RECURRENT_SIZE = Constant("RECURRENT_SIZE", WIDTH, "The width of the recurrent state.", tags={STRUCTURAL})
SEQUENCE_LENGTH = Constant("SEQUENCE_LENGTH", LENGTH, "Steps through which the gradient flows.")
ACTOR_DISTRIBUTION = Constant(
    "ACTOR_DISTRIBUTION",
    choice("gaussian", "bernoulli", "tanh_normal", "truncated_normal"),
    "For continuous actions.",
    tags={STRUCTURAL},
)
CLIP_REWARDS = Constant(
    "CLIP_REWARDS",
    choice("identity", "sign", "tanh"),
    "What is done to rewards in training: `'identity'`, `'sign'` or `'tanh'`.",
)
NORMALIZE_REWARDS = Constant("NORMALIZE_REWARDS", FLAG, "Divide rewards by their running size.")
NUM_UPDATES = Constant("NUM_UPDATES", COUNT, "Updates per round.")
LR_ACTOR = Constant("LR_ACTOR", SIZE, "The actor's learning rate.")
LEARNING_START_STEP = common.LEARNING_START_STEP.using(
    meaning="The step of the first update. Actions are random until then."
)
UPDATE_INTERVAL = common.UPDATE_INTERVAL.using(
    meaning="Steps between rounds of updates, however many environments there are."
)
DQN_CONVS = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]

SHARED = [
    Constant(
        "NORMALIZE_OBSERVATIONS",
        FLAG,
        "Standardize vectors by running statistics. These are saved with the weights, sent to workers, and "
        "frozen in evaluation. Pixels are only scaled.",
        default=True,
        tags={STRUCTURAL},
    ),
    INITIALIZATION.using("glorot"),
    Constant("LR_SCHEDULE", schedule(0, 1e6), "A factor on every learning rate; may be a schedule.", default=1.0),
    common.OPTIMIZER.using("adam"),
    common.MOMENTUM.using(0.9),
    common.EPSILON.using(1e-5),
    Constant("WEIGHT_DECAY", FRACTION, "The share of each kernel that an update takes away.", default=0.0),
    Constant(
        "JIT",
        FLAG,
        "Compile the gradient with XLA. It draws other noise, and on a CPU it takes minutes to compile Dreamer.",
        default=False,
    ),
    common.EVAL_EPSILON.using(0.0, for_images=0.001),
]
ON_WORKERS = [
    LOOP["COL_COMMUNICATION"].using("synchronous"),
    ROLLOUT_STEPS.using(64),
    Constant(
        "FRACTION_WORKERS",
        FRACTION,
        "The share of synchronous collectors that must finish before the rest are cut off.",
        default=1.0,
    ),
    Constant(
        "FRACTION_SAMPLES",
        FRACTION,
        "The share of its steps that each makes even so. Lower both to cut anything off.",
        default=1.0,
    ),
    Constant("GRAD_WORKERS", WORKERS, "What `--grad-workers` sets.", default=0, tags={NOT_INHERITED}),
    Constant(
        "GRAD_COMMUNICATION",
        choice("synchronous", "asynchronous"),
        "`'synchronous'`: each gradient worker takes a part of a batch. `'asynchronous'`: a batch each.",
        default="synchronous",
    ),
    Constant(
        "GRAD_WORKER_RESOURCES",
        values.RESOURCES,
        "Reserved for each gradient worker.",
        default={"num_cpus": 1, "num_gpus": 0},
        tags={INCIDENTAL},
    ),
]
DECLARED = [*SHARED, *ON_WORKERS]
