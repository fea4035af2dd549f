"""Constants of --agent ppo. Steps are agent steps, over all environments."""

FINAL_STEP = 100_000
EVAL_INTERVAL = 10_000
CHECKPOINT_INTERVAL = 50_000

# Networks
CONVS = []  # convolutions, as (filters, kernel, stride); for images only
FCS = [64, 64]  # widths of the hidden dense layers, in units
ACTIVATION = "tanh"  # of the dense layers
RESIDUAL = False  # whether the encoder has skip connections
SHARE_TRUNK = False  # whether policy and value have one encoder between them
RECURRENT_POLICY = False  # whether a GRU follows the encoder
RECURRENT_SIZE = 64  # its units
SEQUENCE_LENGTH = 16  # steps through which its gradient flows
INITIALIZATION = "orthogonal"

# Learning
ROLLOUT_STEPS = 1024  # steps between updates
PPO_EPOCH = 10  # passes over a rollout
BATCH_SIZE = 64  # steps per gradient
GAMMA = 0.99  # discount per step
GAE_LAMBDA = 0.95  # decay of the advantage's trace, per step
CLIP_PARAM = 0.2  # how far an action's probability ratio may move from 1; a number or a schedule
USE_CLIPPED_VALUE_LOSS = False  # whether a value is held as near to its old one
VALUE_LOSS_COEF = 1.0  # weight of half the value's squared error
ENTROPY_COEF = 0.0  # weight of the policy's entropy; a number or a schedule
NORMALIZE_REWARDS = True  # whether rewards are divided by the running deviation of the return
CLIP_REWARDS = "identity"  # what is done to rewards before that: "identity", "sign" or "tanh"
LR = 3e-4  # learning rate
GRAD_CLIPPING = 0.5  # largest norm of the whole gradient; None: no limit

for_images = {
    "FINAL_STEP": 1_000_000,
    "EVAL_INTERVAL": 100_000,
    "CHECKPOINT_INTERVAL": 100_000,
    "CONVS": [(32, 8, 4), (64, 4, 2), (64, 3, 1)],
    "FCS": [512],
    "ACTIVATION": "relu",
    "SHARE_TRUNK": True,
    "RECURRENT_SIZE": 256,
    "PPO_EPOCH": 3,
    "BATCH_SIZE": 256,
    "CLIP_PARAM": 0.1,
    "ENTROPY_COEF": 0.01,
    "NORMALIZE_REWARDS": False,
    "CLIP_REWARDS": "sign",
    "LR": 2.5e-4,
}

# Schulman et al. 2017
paper = {"ROLLOUT_STEPS": 2048}
paper_for_images = {"ROLLOUT_STEPS": 1024, "LR_SCHEDULE": "linear(1,0,1e7)", "CLIP_PARAM": "linear(0.1,0,1e7)"}
