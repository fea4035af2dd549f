"""The constants of --agent dreamer and dreamer-v2, and their presets."""

from __future__ import annotations

from nec.baselines.gradient import constants as gradient
from nec.config import common, values
from nec.config.constant import STRUCTURAL, Constant, by_name
from nec.config.loop import LOOP
from nec.config.values import (
    FLAG,
    FRACTION,
    SIZE,
    WIDTH,
    choice,
    number,
    optional,
    schedule,
    whole,
    words_of,
)

_WEIGHT = schedule(0, 1e6)
WORLD_MODEL = [
    Constant("DYN_DETER", WIDTH, "The width of h.", default=64, for_images=128, tags={STRUCTURAL}),
    Constant("DYN_HIDDEN", WIDTH, "The width of the layers around it.", default=64, for_images=128, tags={STRUCTURAL}),
    Constant("DYN_STOCH", WIDTH, "The number of latents.", default=16, tags={STRUCTURAL}),
    Constant(
        "DYN_DISCRETE", whole(0, 1024), "The classes of each. With 0 they are Gaussian.", default=0, tags={STRUCTURAL}
    ),
    Constant(
        "DYN_BOUNDED_STD",
        FLAG,
        "A Gaussian latent's deviation is a sigmoid below 2.1, and not a softplus.",
        default=False,
        tags={STRUCTURAL},
        before=False,
    ),
    gradient.LAYER_NORM.using(False, meaning="Normalize the GRU."),
    common.FCS.using(
        [64, 64],
        for_images=[128, 128],
        meaning="The hidden layers of every dense network: encoder, heads, actor, critic and ensemble.",
    ),
    Constant(
        "CNN_DEPTH",
        WIDTH,
        "Filters of the first convolution. Each further one halves the image and doubles them.",
        default=16,
        tags={STRUCTURAL},
    ),
    gradient.ACTIVATION.using("elu"),
    LOOP["STATE_WINDOW"].using(for_images=1),
    LOOP["IMAGE_SIZE"].using(for_images=64),
    LOOP["LIFE_ENDS_RETURN"].using(for_images=False),
    Constant(
        "LIMIT_CONTEXT",
        FLAG,
        "Act from a state that has seen between half and all of `SEQUENCE_LENGTH` observations. Two states "
        "filter the game in turns. One that runs for a whole game drifts away from those of training, and the "
        "actor then settles off target. Raise `SEQUENCE_LENGTH` for a longer memory.",
        default=True,
    ),
    Constant(
        "PRED_DISCOUNT",
        FLAG,
        "Predict where games end. Without it, every imagined step is discounted by `GAMMA`.",
        default=True,
    ),
    Constant(
        "GRAD_HEADS",
        words_of(choice("observation", "reward", "discount"), "a list of 'observation', 'reward' and 'discount'"),
        "The heads that shape the latents. The others still learn.",
        default=["observation", "reward", "discount"],
    ),
    Constant("OBSERVATION_SCALE", SIZE, "The weight of the observation's loss.", default=1.0),
    Constant("REWARD_SCALE", SIZE, "The weight of the reward's.", default=1.0, for_images=10.0),
    Constant("DISCOUNT_SCALE", SIZE, "The weight of the discount's.", default=5.0),
    Constant(
        "KL_SCALE",
        _WEIGHT,
        "The weight of the KL divergence; may be a schedule. A few features are reconstructed only to a "
        "variance of about this.",
        default=0.01,
        for_images=0.1,
    ),
    Constant(
        "KL_FREE",
        _WEIGHT,
        "Its floor; may be a schedule. The published 1 to 3 are sized for pixels: a few features stay under "
        "them, so that the prior never learns.",
        "nats",
        default=0.1,
        for_images=1.0,
    ),
    Constant(
        "KL_BALANCE",
        optional(schedule(0, 1)),
        "b, the share that moves the prior; may be a schedule. `None`: one term moves both.",
        default=None,
    ),
    Constant(
        "KL_FORWARD",
        FLAG,
        "Take the divergence of the prior from the posterior. b still moves the prior.",
        default=False,
    ),
]
BEHAVIOR = [
    common.GAMMA.using(0.99),
    Constant("IMAG_HORIZON", whole(1, 256), "The steps imagined.", default=15),
    Constant("DISCOUNT_LAMBDA", FRACTION, "The lambda of their returns.", default=0.95),
    Constant(
        "IMAG_STARTS",
        optional(whole(1)),
        "How many of a batch's states are imagined from. `None`: all. Imagining is most of an update.",
        default=128,
    ),
    Constant(
        "IMAG_GRADIENT",
        choice("auto", "dynamics", "reinforce", "both"),
        "`'dynamics'` (through the model), `'reinforce'` or `'both'`. `'auto'`: REINFORCE for discrete actions.",
        default="auto",
    ),
    Constant("IMAG_GRADIENT_MIX", schedule(0, 1), "The dynamics' share in `'both'`; may be a schedule.", default=0.1),
    gradient.ACTOR_DISTRIBUTION.using(
        "tanh_normal", meaning="For continuous actions: `'tanh_normal'` or `'truncated_normal'`."
    ),
    Constant(
        "ACTOR_INIT_STD", number(1e-3, 100), "The first deviation of `'tanh_normal'`, before the tanh.", default=1.0
    ),
    Constant("ACTOR_ENTROPY", _WEIGHT, "The weight of the policy's entropy; may be a schedule.", default=0.05),
    Constant("ACTOR_STATE_ENTROPY", _WEIGHT, "The weight of the prior's entropy; may be a schedule.", default=0.0),
    Constant("FUTURE_ENTROPY", FLAG, "Pay both as rewards.", default=False),
    Constant("BEHAVIOR_STOP_GRAD", FLAG, "Stop the gradient at the actor's input.", default=True),
    Constant(
        "SLOW_TARGET_UPDATE",
        optional(whole(1)),
        "Returns bootstrap from a copy of the critic, which follows it every so many updates. `None`: from the critic.",
        default=None,
    ),
    Constant("SLOW_TARGET_FRACTION", FRACTION, "The share of the way that the copy then moves.", default=1.0),
]
EXPLORATION = [
    Constant(
        "EXPL_BEHAVIOR",
        choice("greedy", "random", "plan2explore"),
        "Who acts in training: `'greedy'` (the task's actor, sampled), `'random'` or `'plan2explore'`.",
        default="greedy",
    ),
    Constant(
        "EXPL_UNTIL", optional(whole(1)), "The step from which the task's actor does. `None`: never.", default=None
    ),
    Constant(
        "EXPL_AMOUNT",
        SIZE,
        "In training: the deviation of noise on continuous actions, or the chance of a random discrete one.",
        default=0.0,
    ),
    Constant("EVAL_NOISE", SIZE, "The same in evaluation.", default=0.0),
    Constant(
        "RESET_EVERY",
        optional(whole(1)),
        "Zero the acting state after this many steps of a game. `None`: never.",
        default=None,
    ),
    Constant("DISAG_MODELS", whole(2, 256), "Members of the ensemble.", default=5),
    Constant(
        "DISAG_TARGET",
        choice("stoch", "deter", "feat", "embed"),
        "What they predict: `'stoch'` (z), `'deter'` (h), `'feat'` (both) or `'embed'` (the encoder's output).",
        default="embed",
    ),
    Constant("DISAG_OFFSET", whole(1, 255), "How far ahead they predict.", "steps", default=1),
    Constant("DISAG_ACTION_COND", FLAG, "They are told the action.", default=True),
    Constant(
        "DISAG_NORMALIZE",
        FLAG,
        "Divide the disagreement by its mean over the imagined steps. It shrinks as the model learns, and the "
        "entropy term would take over.",
        default=True,
    ),
    Constant(
        "DISAG_LOG",
        FLAG,
        "Take the disagreement's logarithm. That is negative, so where games can end the explorer learns to end them.",
        default=False,
    ),
    Constant(
        "EXPL_INTR_SCALE",
        SIZE,
        "The weight of disagreement, for the explorer. `ACTOR_ENTROPY` competes with it: an explorer that is "
        "too sure of itself keeps pushing at walls that its model has not learned yet.",
        default=0.1,
    ),
    Constant("EXPL_EXTR_SCALE", SIZE, "The weight of the task's reward, for the explorer.", default=0.0),
]
TRAINING = [
    LOOP["FINAL_STEP"].using(50_000, for_images=100_000),
    LOOP["EVAL_INTERVAL"].using(10_000, for_images=25_000),
    LOOP["CHECKPOINT_INTERVAL"].using(10_000, for_images=25_000),
    common.REPLAY_BUFFER_SIZE.using(1_000_000, for_images=300_000),
    gradient.LEARNING_START_STEP.using(1000),
    Constant("PRETRAIN", whole(0, 100_000), "Updates made at `LEARNING_START_STEP`.", default=100),
    gradient.UPDATE_INTERVAL.using(5, for_images=10),
    gradient.NUM_UPDATES.using(1),
    common.BATCH_SIZE.using(24, for_images=8, meaning="Sequences per update."),
    gradient.SEQUENCE_LENGTH.using(
        16, meaning="Observations in each. One that its game cuts short is padded and masked."
    ),
    Constant(
        "OVERSAMPLE_ENDS",
        FLAG,
        "Move such a sequence back instead, so that endings are seen more often.",
        default=False,
    ),
    gradient.CLIP_REWARDS.using("identity"),
    gradient.NORMALIZE_REWARDS.using(
        True, meaning="Then divide rewards by the root mean square of those that are not 0."
    ),
    common.LR.using(2e-3, for_images=1e-3, meaning="The learning rate of the model and the ensemble."),
    gradient.LR_ACTOR.using(1e-3, for_images=3e-4),
    Constant("LR_CRITIC", SIZE, "The critic's learning rate.", default=2e-3, for_images=1e-3),
    common.GRAD_CLIPPING.using(100.0),
    Constant(
        "PRECISION",
        values.PRECISION,
        "16 computes layers in half precision, from float32 weights, with dynamic loss scaling. An update "
        "whose gradient is not finite is skipped whole. It is slower on a CPU.",
        default=32,
    ),
]
DECLARED = [*gradient.DECLARED, *WORLD_MODEL, *BEHAVIOR, *EXPLORATION, *TRAINING]

_OF_1 = by_name(DECLARED)
VERSION_2 = [
    _OF_1["DYN_DISCRETE"].using(4),
    _OF_1["DYN_BOUNDED_STD"].using(True, before=True),
    _OF_1["LAYER_NORM"].using(True),
    _OF_1["KL_BALANCE"].using(0.8),
    _OF_1["ACTOR_DISTRIBUTION"].using("truncated_normal"),
    _OF_1["SLOW_TARGET_UPDATE"].using(10),
]
DECLARED_2 = [*DECLARED, *VERSION_2]

# Hafner et al. 2020
PAPER = {
    "ACTION_REPEAT": 2,
    "NORMALIZE_OBSERVATIONS": False,
    "NORMALIZE_REWARDS": False,
    "LIMIT_CONTEXT": False,
    "EXPL_INTR_SCALE": 1.0,
    "DISAG_NORMALIZE": False,
    "DISAG_TARGET": "stoch",
    "DYN_DETER": 200,
    "DYN_HIDDEN": 200,
    "DYN_STOCH": 30,
    "FCS": [400, 400, 400],
    "CNN_DEPTH": 32,
    "PRED_DISCOUNT": False,
    "REWARD_SCALE": 1.0,
    "KL_SCALE": 1.0,
    "KL_FREE": 3.0,
    "IMAG_STARTS": None,
    "ACTOR_INIT_STD": 5.0,
    "ACTOR_ENTROPY": 0.0,
    "EXPL_AMOUNT": 0.3,
    "LEARNING_START_STEP": 2500,
    "UPDATE_INTERVAL": 500,
    "NUM_UPDATES": 100,
    "BATCH_SIZE": 50,
    "SEQUENCE_LENGTH": 50,
    "LR": 6e-4,
    "LR_ACTOR": 8e-5,
    "LR_CRITIC": 8e-5,
    "EPSILON": 1e-7,
}

# Hafner et al. 2021, as last released
PAPER_2 = {
    **PAPER,
    "DYN_STOCH": 32,
    "DYN_DISCRETE": 32,
    "FCS": [400, 400, 400, 400],
    "CNN_DEPTH": 48,
    "KL_FREE": 1.0,
    "ACTOR_ENTROPY": 1e-4,
    "SLOW_TARGET_UPDATE": 100,
    "EXPL_AMOUNT": 0.0,
    "DISAG_MODELS": 10,
    "LEARNING_START_STEP": 1000,
    "UPDATE_INTERVAL": 5,
    "NUM_UPDATES": 1,
    "BATCH_SIZE": 16,
    "LR": 3e-4,
    "EPSILON": 1e-5,
    "WEIGHT_DECAY": 1e-6,
}

# What either changes for discrete actions: DreamerV2's settings for Atari
PAPER_FOR_DISCRETE = {
    "ACTION_REPEAT": 1,
    "DYN_DETER": 600,
    "DYN_HIDDEN": 600,
    "PRED_DISCOUNT": True,
    "KL_SCALE": 0.1,
    "KL_FREE": 0.0,
    "GAMMA": 0.999,
    "ACTOR_ENTROPY": 1e-3,
    "EXPL_AMOUNT": 0.0,
    "REPLAY_BUFFER_SIZE": 2_000_000,
    "LEARNING_START_STEP": 50_000,
    "PRETRAIN": 1,
    "UPDATE_INTERVAL": 16,
    "NUM_UPDATES": 1,
    "OVERSAMPLE_ENDS": True,
    "CLIP_REWARDS": "tanh",
    "LR": 2e-4,
    "LR_ACTOR": 4e-5,
    "LR_CRITIC": 1e-4,
}
