"""Constants of --agent recurrent-sac, beside SAC's. Steps are agent steps, over all environments."""

FINAL_STEP = 60_000

# Networks
MODEL_TYPE = "recurrent"  # what remembers: "feed_forward" (nothing), "recurrent" (an LSTM) or "attention"
RECURRENT_SIZE = 32  # its units
ATTENTION_WINDOW = 8  # steps that attention sees, the present one included
ATTENTION_HEADS = 2  # must divide RECURRENT_SIZE
FCS = [64, 64]
DROPOUT = 0.0  # share of hidden units dropped in an update
NOISY = False  # whether the actor's dense layers have learned noise
ACTOR_DISTRIBUTION = "gaussian"  # for continuous actions; "bernoulli": each is at one bound or the other

# Segments
SEGMENT_LEN = 10  # steps per segment; segments overlap by half
N_STEP_TRAIN = 10  # its last steps, which enter the losses; those before them are burn-in
REPLAY_BUFFER_SIZE = 250_000  # segments kept for replay
BATCH_SIZE = 32  # segments per update
UPDATE_INTERVAL = 5
PRIORITIZATION = True  # whether segments are drawn by their errors, or uniformly
PRIORITY_WEIGHT = 0.9  # share of the largest error in a priority; the rest is the mean error
PRIORITY_EXPONENT = "linear(0.2,0.9,100000)"  # a number or a schedule
IMPORTANCE_EXPONENT = "linear(0.2,0.9,100000)"  # a number or a schedule

# Targets
N_STEP = 3  # rewards summed before bootstrapping, in steps
RESCALING = True  # whether critics learn about the square root of a value
POLYAK = 0.98
REWARD_FIELD = None  # the field of `info` that holds the reward's components; None: the reward is whole
Q_WEIGHTS = None  # their weights, by name or as a list; None: 1 for each
ALIVE_BONUS = 0.0  # added in training for each step that is not terminal
FALL_PENALTY = 0.0  # taken away in training for each that is

# Stages
LOAD_PARTS = ["actor", "critics", "replay"]  # what --load takes
SEGMENT_FILE = None  # segments to pretrain on
NUM_PRETRAIN_EPOCH = 20  # passes over them
PRETRAIN_CRITIC_STEPS = 0  # steps after LEARNING_START_STEP in which only the critics learn

for_images = {
    "FINAL_STEP": 100_000,
    "STATE_WINDOW": 1,
    "FCS": [256],
    "RECURRENT_SIZE": 128,
    "REPLAY_BUFFER_SIZE": 20_000,
    "BATCH_SIZE": 8,
    "UPDATE_INTERVAL": 5,
    "POLYAK": 0.99,
    "TARGET_UPDATE_INTERVAL": 1,
}

# Akimov 2019
paper = {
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
myo_walk = {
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
