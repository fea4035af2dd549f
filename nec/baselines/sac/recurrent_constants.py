"""The constants of --agent recurrent-sac, beside SAC's, and its presets."""

from __future__ import annotations

from nec.baselines.gradient import constants as gradient
from nec.baselines.sac import constants as sac
from nec.config import common, values
from nec.config.constant import FILE, NOT_INHERITED, STRUCTURAL, Constant, by_name
from nec.config.loop import LOOP
from nec.config.values import (
    FLAG,
    FRACTION,
    LENGTH,
    SIZE,
    TEXT,
    choice,
    number,
    optional,
    schedule,
    whole,
    words_of,
)

_OF_SAC = by_name(sac.DECLARED)
NETWORKS = [
    Constant(
        "MODEL_TYPE",
        choice("feed_forward", "recurrent", "attention"),
        "What summarizes: `'recurrent'` (an LSTM), `'attention'` (causal, with a learned bias by age) or "
        "`'feed_forward'` (nothing).",
        default="recurrent",
        tags={STRUCTURAL},
    ),
    gradient.RECURRENT_SIZE.using(32, for_images=128, meaning="The summary's width."),
    Constant(
        "ATTENTION_WINDOW",
        LENGTH,
        "The steps that attention sees, the present one included.",
        default=8,
        tags={STRUCTURAL},
    ),
    Constant(
        "ATTENTION_HEADS", whole(1, 256), "Its heads, which must divide `RECURRENT_SIZE`.", default=2, tags={STRUCTURAL}
    ),
    LOOP["STATE_WINDOW"].using(for_images=1),
    common.FCS.using([64, 64], for_images=[256]),
    Constant(
        "DROPOUT",
        number(0, 0.99),
        "The share of hidden units dropped in updates. Acting and the target critics have none.",
        default=0.0,
    ),
    Constant(
        "NOISY",
        FLAG,
        "The actor's hidden layers have learned, factorised noise, except in evaluation.",
        default=False,
        tags={STRUCTURAL},
    ),
    gradient.ACTOR_DISTRIBUTION.using(
        "gaussian",
        meaning="`'gaussian'`, or `'bernoulli'`: each action is at one of its bounds, with a straight-through gradient "
        "and `TARGET_ENTROPY_RATIO`.",
    ),
]
SEGMENTS = [
    Constant("SEGMENT_LEN", LENGTH, "Steps per segment.", default=10),
    Constant(
        "N_STEP_TRAIN",
        whole(1, 256),
        "Its last steps, which enter the losses. Those before them only warm the state up, unless they start a "
        "game. Below half a segment, segments overlap by more.",
        default=10,
    ),
    common.REPLAY_BUFFER_SIZE.using(250_000, for_images=20_000, meaning="Segments kept."),
    common.BATCH_SIZE.using(32, for_images=8, meaning="Segments per update."),
    gradient.UPDATE_INTERVAL.using(5),
    Constant(
        "PRIORITIZATION",
        FLAG,
        "Draw segment i with P(i) proportional to p^a, and weigh it by P(i)^-b as a share of the batch's "
        "largest. Otherwise uniformly.",
        default=True,
    ),
    Constant(
        "PRIORITY_WEIGHT",
        FRACTION,
        "w in p = w max(e) + (1 - w) mean(e), where e is the worse critic's error at a step.",
        default=0.9,
    ),
    Constant(
        "PRIORITY_EXPONENT",
        schedule(0, 1),
        "a; may be a schedule. It is rounded to hundredths, since each change weighs the whole replay anew.",
        default="linear(0.2,0.9,100000)",
    ),
    Constant("IMPORTANCE_EXPONENT", schedule(0, 1), "b; may be a schedule.", default="linear(0.2,0.9,100000)"),
]
TARGETS = [
    common.N_STEP.using(3, meaning="Rewards summed before bootstrapping."),
    Constant("RESCALING", FLAG, "h(x) = sign(x) (sqrt(|x| + 1) - 1) + x / 1000. Otherwise h(x) = x.", default=True),
    _OF_SAC["POLYAK"].using(0.98, for_images=0.99),
    _OF_SAC["TARGET_UPDATE_INTERVAL"].using(1),
    Constant(
        "REWARD_FIELD",
        optional(TEXT),
        "The field of `info` with the components, as a dict or a sequence of numbers. `None`: the reward is "
        "the one component.",
        default=None,
    ),
    Constant(
        "Q_WEIGHTS",
        optional(values.WEIGHTS),
        "W: a list with a weight for each component, or a dict that also chooses the components. Weights may "
        "be 0 or negative. `None`: 1 for each.",
        default=None,
    ),
    Constant("ALIVE_BONUS", SIZE, "Paid in training for each step that is not terminal.", default=0.0),
    Constant("FALL_PENALTY", SIZE, "Charged in training for each step that is.", default=0.0),
]
STAGES = [
    Constant(
        "LOAD_PARTS",
        words_of(choice("actor", "critics", "replay"), "a list of 'actor', 'critics' and 'replay'"),
        "What `--load` takes: any of `actor` (with the temperature), `critics` and `replay`. The actor alone "
        "fits any heads.",
        default=["actor", "critics", "replay"],
        tags={NOT_INHERITED},
    ),
    Constant(
        "SEGMENT_FILE",
        optional(values.PATH),
        "Segments to learn from before the first step, by ordinary updates from zero states. They then stay in "
        "the replay, and a checkpoint is saved.",
        default=None,
        tags={FILE, NOT_INHERITED},
    ),
    Constant("NUM_PRETRAIN_EPOCH", whole(0, 100_000), "Shuffled passes over them.", default=20),
    Constant(
        "PRETRAIN_CRITIC_STEPS",
        whole(0),
        "For this many steps from `LEARNING_START_STEP`, only the critics learn. That protects a loaded actor "
        "from new critics.",
        default=0,
        tags={NOT_INHERITED},
    ),
    LOOP["FINAL_STEP"].using(60_000, for_images=100_000),
]
DECLARED = [*sac.DECLARED, *NETWORKS, *SEGMENTS, *TARGETS, *STAGES]

# Akimov 2019
PAPER = {
    "MODEL_TYPE": "feed_forward",
    "FCS": [1024, 1024, 1024],
    "ACTIVATION": "elu",
    "LAYER_NORM": True,
    "RESIDUAL": True,
    "DROPOUT": 0.1,
    "NORMALIZE_OBSERVATIONS": False,
    "BATCH_SIZE": 256,
    "UPDATE_INTERVAL": 160,
    "NUM_UPDATES": 16,
    "LEARNING_START_STEP": 16_000,
    "PRIORITY_EXPONENT": "linear(0.2,0.9,480000)",
    "IMPORTANCE_EXPONENT": "linear(0.2,0.9,480000)",
    "N_STEP": 5,
    "POLYAK": 0.99,
    "INITIAL_ALPHA": 1.0,
    "LR": 1e-4,
    "LR_ACTOR": 3e-5,
}

# For MyoSuite's myoLegWalk-v0
MYO_WALK = {
    "FINAL_STEP": 300_000,
    "EVAL_INTERVAL": 20_000,
    "CHECKPOINT_INTERVAL": 50_000,
    "MODEL_TYPE": "feed_forward",
    "FCS": [128, 128],
    "LAYER_NORM": True,
    "REPLAY_BUFFER_SIZE": 100_000,
    "BATCH_SIZE": 16,
    "UPDATE_INTERVAL": 10,
    "REWARD_FIELD": "rwd_dict",
    "Q_WEIGHTS": {"vel_reward": 5.0, "cyclic_hip": -10.0, "ref_rot": 10.0, "joint_angle_rew": 5.0},
    "ALIVE_BONUS": 1.0,
    "FALL_PENALTY": 100.0,
}
