"""The constants of --agent ppo, and its preset."""

from __future__ import annotations

from nec.baselines.gradient import constants as gradient
from nec.config import common
from nec.config.constant import STRUCTURAL, Constant
from nec.config.loop import LOOP
from nec.config.values import (
    COUNT,
    FLAG,
    FRACTION,
    SIZE,
    schedule,
)

OWN = [
    LOOP["FINAL_STEP"].using(100_000, for_images=1_000_000),
    LOOP["EVAL_INTERVAL"].using(10_000, for_images=100_000),
    LOOP["CHECKPOINT_INTERVAL"].using(50_000, for_images=100_000),
    common.CONVS.using([], for_images=gradient.DQN_CONVS),
    common.FCS.using([64, 64], for_images=[512]),
    gradient.ACTIVATION.using("tanh", for_images="relu"),
    gradient.RESIDUAL.using(False),
    gradient.INITIALIZATION.using("orthogonal"),
    Constant(
        "SHARE_TRUNK",
        FLAG,
        "Policy and value have one encoder. With large returns the value's gradient then drowns the policy's.",
        default=False,
        for_images=True,
        tags={STRUCTURAL},
    ),
    Constant(
        "RECURRENT_POLICY",
        FLAG,
        "A GRU follows the encoder. Its state is zeroed when a game starts.",
        default=False,
        tags={STRUCTURAL},
    ),
    gradient.RECURRENT_SIZE.using(64, for_images=256),
    gradient.SEQUENCE_LENGTH.using(
        16,
        meaning="Steps through which the GRU's gradient flows. Each sequence starts from the state that acting had, so "
        "one environment is enough.",
    ),
    gradient.ROLLOUT_STEPS.using(1024, meaning="Steps between updates, over all environments."),
    Constant("PPO_EPOCH", COUNT, "Passes over a rollout.", default=10, for_images=3),
    common.BATCH_SIZE.using(64, for_images=256, meaning="Steps per gradient."),
    common.GAMMA.using(0.99),
    Constant("GAE_LAMBDA", FRACTION, "The lambda of the advantage's trace.", default=0.95),
    Constant(
        "CLIP_PARAM",
        schedule(0, 1e6),
        "c: how far a probability's ratio may move from 1; may be a schedule.",
        default=0.2,
        for_images=0.1,
    ),
    Constant(
        "USE_CLIPPED_VALUE_LOSS",
        FLAG,
        "Also hold the value within c of its old one. That is in units of return, so keep rewards normalized.",
        default=False,
    ),
    Constant("VALUE_LOSS_COEF", SIZE, "The value's weight.", default=1.0),
    Constant(
        "ENTROPY_COEF", schedule(0, 1e6), "The entropy's weight; may be a schedule.", default=0.0, for_images=0.01
    ),
    gradient.CLIP_REWARDS.using("identity", for_images="sign"),
    gradient.NORMALIZE_REWARDS.using(
        True,
        for_images=False,
        meaning="Then divide rewards by the running deviation of their discounted sum, and limit them to 10 in size.",
    ),
    common.LR.using(3e-4, for_images=2.5e-4),
    common.GRAD_CLIPPING.using(0.5),
]
DECLARED = [*gradient.DECLARED, *OWN]

# Schulman et al. 2017
PAPER = {"ROLLOUT_STEPS": 2048}
PAPER_FOR_IMAGES = {"ROLLOUT_STEPS": 1024, "LR_SCHEDULE": "linear(1,0,1e7)", "CLIP_PARAM": "linear(0.1,0,1e7)"}
