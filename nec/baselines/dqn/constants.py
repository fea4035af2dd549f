"""The constants of --agent dqn, and its preset."""

from __future__ import annotations

from nec.baselines.gradient import constants as gradient
from nec.config import common
from nec.config.constant import STRUCTURAL, Constant, by_name
from nec.config.loop import LOOP
from nec.config.values import FLAG, FRACTION, POSITIVE, optional, schedule, whole

OWN = [
    LOOP["FINAL_STEP"].using(50_000, for_images=100_000),
    LOOP["CHECKPOINT_INTERVAL"].using(10_000, for_images=50_000),
    common.ACTION_LEVELS.using(5),
    common.CONVS.using([], for_images=gradient.DQN_CONVS),
    common.FCS.using([128, 128], for_images=[512]),
    gradient.ACTIVATION.using("relu"),
    gradient.LAYER_NORM.using(True, for_images=False),
    Constant("DUELING", FLAG, "Q is a state's value plus each action's advantage.", default=True, tags={STRUCTURAL}),
    Constant("DOUBLE_Q", FLAG, "The network picks the next action, and its target values it.", default=True),
    Constant("N_STEP", whole(1, 256), "Rewards summed before bootstrapping.", default=10),
    Constant(
        "HUBER_LIMIT",
        optional(POSITIVE),
        "The error beyond which the loss is linear, which plays down rare, large rewards. `None`: never.",
        default=None,
        for_images=1.0,
    ),
    common.GAMMA.using(0.99),
    gradient.CLIP_REWARDS.using("identity", for_images="sign"),
    common.REWARD_RANGE.using((0.1, 100)),
    Constant(
        "EPSILON_SCHEDULE",
        schedule(0, 1),
        "The chance of a random action in training. After `--load` it is at its end.",
        default="linear(1,0.1,1e4)",
        for_images="linear(1,0.01,5e3)",
    ),
    common.REPLAY_BUFFER_SIZE.using(1_000_000, for_images=300_000),
    gradient.LEARNING_START_STEP.using(1000, for_images=2000),
    gradient.UPDATE_INTERVAL.using(16, for_images=4),
    gradient.NUM_UPDATES.using(8, for_images=1),
    common.BATCH_SIZE.using(64, for_images=32),
    Constant("POLYAK", FRACTION, "The share of the target's weights that is **kept** when it follows.", default=0.0),
    Constant("TARGET_UPDATE_INTERVAL", whole(1), "Updates between those times.", default=250, for_images=500),
    common.LR.using(1e-3, for_images=1e-4),
    by_name(gradient.SHARED)["LR_SCHEDULE"].using("linear(1,0.1,1e5)", for_images=1.0),
    common.GRAD_CLIPPING.using(10.0),
]
DECLARED = [*gradient.DECLARED, *OWN]

# Mnih et al. 2015
PAPER = {
    "LAYER_NORM": False,
    "DUELING": False,
    "DOUBLE_Q": False,
    "N_STEP": 1,
    "HUBER_LIMIT": 1.0,
    "REWARD_RANGE": None,
    "EPSILON_SCHEDULE": "linear(1,0.1,1e6)",
    "EVAL_EPSILON": 0.05,
    "REPLAY_BUFFER_SIZE": 1_000_000,
    "LEARNING_START_STEP": 50_000,
    "UPDATE_INTERVAL": 4,
    "NUM_UPDATES": 1,
    "BATCH_SIZE": 32,
    "TARGET_UPDATE_INTERVAL": 2500,
    "OPTIMIZER": "rmsprop",
    "MOMENTUM": 0,
    "EPSILON": 0.1 / 32,  # theirs is 0.01 under the root, for a loss that is summed over the batch
    "LR": 2.5e-4,
    "LR_SCHEDULE": 1.0,
    "GRAD_CLIPPING": None,
}
