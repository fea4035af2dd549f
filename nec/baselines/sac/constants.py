"""The constants of --agent sac, and its preset. Those for images are Christodoulou's, with CleanRL's entropy."""

from __future__ import annotations

from nec.baselines.gradient import constants as gradient
from nec.config import common
from nec.config.constant import Constant
from nec.config.loop import LOOP
from nec.config.values import (
    FRACTION,
    POSITIVE,
    SIZE,
    number,
    whole,
)

OWN = [
    LOOP["FINAL_STEP"].using(50_000, for_images=100_000),
    LOOP["EVAL_INTERVAL"].using(5000, for_images=50_000),
    LOOP["CHECKPOINT_INTERVAL"].using(10_000, for_images=50_000),
    common.CONVS.using([], for_images=gradient.DQN_CONVS),
    common.FCS.using([128, 128], for_images=[512]),
    gradient.ACTIVATION.using("relu"),
    gradient.LAYER_NORM.using(False),
    gradient.RESIDUAL.using(False),
    common.REPLAY_BUFFER_SIZE.using(1_000_000, for_images=300_000),
    gradient.LEARNING_START_STEP.using(1000, for_images=2000),
    gradient.UPDATE_INTERVAL.using(1, for_images=4),
    gradient.NUM_UPDATES.using(1),
    common.BATCH_SIZE.using(128, for_images=64),
    common.GAMMA.using(0.99),
    gradient.CLIP_REWARDS.using("identity", for_images="sign"),
    common.REWARD_RANGE.using((0.1, 100), before=None),
    Constant(
        "POLYAK",
        FRACTION,
        "The share of a target's weights that is **kept** when it follows its critic.",
        default=0.99,
        for_images=0.0,
    ),
    Constant(
        "TARGET_UPDATE_INTERVAL",
        whole(1),
        "Updates between those times. A long interval goes with `POLYAK=0`.",
        default=1,
        for_images=2000,
    ),
    Constant("INITIAL_ALPHA", POSITIVE, "The first temperature. With `LR_ALPHA=0` it stays.", default=0.2),
    # Uniform on -1..1 has ln 2.
    Constant("TARGET_ENTROPY", number(-100, 0.69), "For continuous actions, per dimension.", default=-1.0),
    Constant(
        "TARGET_ENTROPY_RATIO",
        FRACTION,
        "For discrete actions, as a share of the uniform policy's. Near 1, the temperature can grow without bound.",
        default=0.5,
        for_images=0.89,
    ),
    common.LR.using(1e-3, for_images=3e-4, meaning="The critics' learning rate."),
    gradient.LR_ACTOR.using(1e-3, for_images=3e-4),
    Constant("LR_ALPHA", SIZE, "The temperature's learning rate.", default=1e-3, for_images=3e-4),
    common.GRAD_CLIPPING.using(10.0),
]
DECLARED = [*gradient.DECLARED, *OWN]

# Haarnoja et al. 2018
PAPER = {
    "FCS": [256, 256],
    "NORMALIZE_OBSERVATIONS": False,
    "BATCH_SIZE": 256,
    "POLYAK": 0.995,
    "INITIAL_ALPHA": 1.0,
    "TARGET_ENTROPY_RATIO": 0.98,
    "LR": 3e-4,
    "LR_ACTOR": 3e-4,
    "LR_ALPHA": 3e-4,
    "GRAD_CLIPPING": None,
}
PAPER_FOR_IMAGES = {"FCS": [512], "BATCH_SIZE": 64, "POLYAK": 0.0, "LEARNING_START_STEP": 20_000}
