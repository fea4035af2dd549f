"""Constants of --agent sac. Steps are agent steps, over all environments."""

FINAL_STEP = 50_000
EVAL_INTERVAL = 5000
CHECKPOINT_INTERVAL = 10_000

# Networks
CONVS = []  # convolutions, as (filters, kernel, stride); for images only
FCS = [128, 128]  # widths of the hidden dense layers of the actor and of each critic, in units
ACTIVATION = "relu"  # of the dense layers
LAYER_NORM = False  # whether each of them is normalized
RESIDUAL = False  # whether there are skip connections

# Learning
REPLAY_BUFFER_SIZE = 1_000_000  # steps kept for replay
LEARNING_START_STEP = 1000  # step of the first update; actions are random until then
UPDATE_INTERVAL = 1  # steps between rounds of updates
NUM_UPDATES = 1  # updates per round
BATCH_SIZE = 128  # steps per update
GAMMA = 0.99  # discount per step
CLIP_REWARDS = "identity"  # what is done to rewards in training: "identity", "sign" or "tanh"
POLYAK = 0.99  # share of a target's weights that is kept when it follows its critic
TARGET_UPDATE_INTERVAL = 1  # updates between those times
INITIAL_ALPHA = 0.2  # the temperature's first value
TARGET_ENTROPY = -1.0  # for continuous actions, per dimension
TARGET_ENTROPY_RATIO = 0.5  # for discrete actions, as a share of the uniform policy's
LR = 1e-3  # the critics' learning rate
LR_ACTOR = 1e-3  # the actor's
LR_ALPHA = 1e-3  # the temperature's; 0: it stays fixed
GRAD_CLIPPING = 10.0  # largest norm of the actor's gradient, and of the critics'; None: no limit

# Christodoulou 2019, with CleanRL's entropy target
for_images = {
    "FINAL_STEP": 100_000,
    "EVAL_INTERVAL": 50_000,
    "CHECKPOINT_INTERVAL": 50_000,
    "CONVS": [(32, 8, 4), (64, 4, 2), (64, 3, 1)],
    "FCS": [512],
    "REPLAY_BUFFER_SIZE": 300_000,
    "LEARNING_START_STEP": 2000,
    "UPDATE_INTERVAL": 4,
    "BATCH_SIZE": 64,
    "CLIP_REWARDS": "sign",
    "POLYAK": 0.0,
    "TARGET_UPDATE_INTERVAL": 2000,
    "TARGET_ENTROPY_RATIO": 0.89,
    "LR": 3e-4,
    "LR_ACTOR": 3e-4,
    "LR_ALPHA": 3e-4,
}

# Haarnoja et al. 2018
paper = {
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
paper_for_images = {"FCS": [512], "BATCH_SIZE": 64, "POLYAK": 0.0, "LEARNING_START_STEP": 20_000}
