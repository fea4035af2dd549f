"""Constants of --agent dreamer, and in `version_2` what dreamer-v2 changes. Steps are agent steps."""

FINAL_STEP = 50_000
EVAL_INTERVAL = 10_000
CHECKPOINT_INTERVAL = 10_000

# World model
DYN_DETER = 64  # units of the recurrent state
DYN_HIDDEN = 64  # units of the layers around it
DYN_STOCH = 16  # latent variables
DYN_DISCRETE = 0  # classes of each; 0: they are Gaussian
LAYER_NORM = False  # whether the GRU is normalized
FCS = [64, 64]  # widths of the hidden layers of every dense network, in units
CNN_DEPTH = 16  # filters of the first convolution; for images only
ACTIVATION = "elu"  # of every hidden layer
LIMIT_CONTEXT = True  # whether the acting state has seen at most SEQUENCE_LENGTH observations, as in training
PRED_DISCOUNT = True  # whether the model predicts where games end
GRAD_HEADS = ["observation", "reward", "discount"]  # heads whose losses shape the latents
OBSERVATION_SCALE = 1.0  # weight of the observation's loss
REWARD_SCALE = 1.0  # weight of the reward's
DISCOUNT_SCALE = 5.0  # weight of the discount's
KL_SCALE = 0.01  # weight of the KL divergence; a number or a schedule
KL_FREE = 0.1  # nats below which it is not lowered; a number or a schedule
KL_BALANCE = None  # share of it that moves the prior; a number or a schedule; None: all of it moves both
KL_FORWARD = False  # whether it is KL(prior || posterior)

# Behaviour
GAMMA = 0.99  # discount per step
DISCOUNT_LAMBDA = 0.95  # lambda of the imagined returns
IMAG_HORIZON = 15  # steps imagined
IMAG_STARTS = 128  # replayed states from which they are imagined, per update; None: all of the batch
ACTOR_DISTRIBUTION = "tanh_normal"  # for continuous actions: "tanh_normal" or "truncated_normal"
ACTOR_INIT_STD = 1.0  # the first deviation of "tanh_normal", before the tanh
IMAG_GRADIENT = "auto"  # "dynamics", "reinforce" or "both"; "auto": "reinforce" for discrete actions
IMAG_GRADIENT_MIX = 0.1  # share of "dynamics" in "both"; a number or a schedule
ACTOR_ENTROPY = 0.05  # weight of the policy's entropy; a number or a schedule
ACTOR_STATE_ENTROPY = 0.0  # weight of the latents' entropy; a number or a schedule
FUTURE_ENTROPY = False  # whether both are paid as rewards
BEHAVIOR_STOP_GRAD = True  # whether the gradient stops at the actor's input
SLOW_TARGET_UPDATE = None  # updates between refreshes of a slow critic; None: there is none
SLOW_TARGET_FRACTION = 1.0  # share of the critic that a refresh takes

# Exploration
EXPL_BEHAVIOR = "greedy"  # who acts in training: "greedy" (the task's actor), "random" or "plan2explore"
EXPL_UNTIL = None  # step from which the task's actor does; None: never
EXPL_AMOUNT = 0.0  # deviation of noise on continuous actions in training, or the chance of a random discrete one
EVAL_NOISE = 0.0  # the same in evaluation
RESET_EVERY = None  # steps of a game after which the acting state is zeroed; None: never
DISAG_MODELS = 5  # members of Plan2Explore's ensemble
DISAG_TARGET = "embed"  # what they predict: "stoch", "deter", "feat" or "embed"
DISAG_OFFSET = 1  # how far ahead, in steps
DISAG_ACTION_COND = True  # whether they are told the action
DISAG_LOG = False  # whether the bonus is the logarithm of their disagreement
DISAG_NORMALIZE = True  # whether that disagreement is first divided by its mean over the imagined steps
EXPL_INTR_SCALE = 0.1  # weight of that bonus in the explorer's reward
EXPL_EXTR_SCALE = 0.0  # weight of the task's reward

# Training
REPLAY_BUFFER_SIZE = 1_000_000  # steps kept for replay
LEARNING_START_STEP = 1000  # step of the first update; actions are random until then
PRETRAIN = 100  # updates made then
UPDATE_INTERVAL = 5  # steps between later rounds of updates
NUM_UPDATES = 1  # updates per round
BATCH_SIZE = 24  # sequences per update
SEQUENCE_LENGTH = 16  # observations per sequence
OVERSAMPLE_ENDS = False  # whether a sequence that would run past its game's end is moved back
CLIP_REWARDS = "identity"  # what is done to rewards in training: "identity", "sign" or "tanh"
NORMALIZE_REWARDS = True  # whether they are then divided by the root mean square of those that are not 0
LR = 2e-3  # the world model's learning rate, and the ensemble's
LR_ACTOR = 1e-3  # the actor's
LR_CRITIC = 2e-3  # the critic's
GRAD_CLIPPING = 100.0  # largest norm of each one's gradient; None: no limit
PRECISION = 32  # bits of the numbers in layers; 16 comes with loss scaling

for_images = {
    "FINAL_STEP": 100_000,
    "EVAL_INTERVAL": 25_000,
    "CHECKPOINT_INTERVAL": 25_000,
    "STATE_WINDOW": 1,
    "IMAGE_SIZE": 64,
    "LIFE_ENDS_RETURN": False,
    "DYN_DETER": 128,
    "DYN_HIDDEN": 128,
    "FCS": [128, 128],
    "KL_SCALE": 0.1,
    "KL_FREE": 1.0,
    "REWARD_SCALE": 10.0,
    "REPLAY_BUFFER_SIZE": 300_000,
    "UPDATE_INTERVAL": 10,
    "BATCH_SIZE": 8,
    "LR": 1e-3,
    "LR_ACTOR": 3e-4,
    "LR_CRITIC": 1e-3,
}

version_2 = {
    "DYN_DISCRETE": 4,
    "LAYER_NORM": True,
    "KL_BALANCE": 0.8,
    "ACTOR_DISTRIBUTION": "truncated_normal",
    "SLOW_TARGET_UPDATE": 10,
}

# As in its first release. A few classes are too coarse for fine control from a few features.
version_2_for_continuous_vectors = {"DYN_DISCRETE": 0}

# Hafner et al. 2020
paper = {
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
paper_2 = {
    **paper,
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
paper_for_discrete = {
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
