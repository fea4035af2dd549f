"""Constants for Atari and other tasks seen as images. Steps are agent steps, over all environments."""

FINAL_STEP = 100_000  # length of the run, in steps

# Observations
STATE_WINDOW = 4  # frames stacked into one observation
STANDARDIZE_STEPS = 5000  # steps after which a pixel's mean and deviation are frozen; None: never
IMAGE_SIZE = 84  # side to which images are resized, in pixels
IMAGE_SHRINK = 2  # factor by which the encoder reduces that side
STANDARDIZE_PIXELS = True  # whether each pixel is standardized, or only scaled to 0..1
STICKY_ACTIONS = None  # Atari's chance of repeating the last action, per frame; None: what the id means
LIFE_ENDS_RETURN = True  # whether losing an Atari life ends a return in training
LIFE_PENALTY = 1.5  # cost of losing an Atari life in training, in typical rewards
ACTION_LEVELS = 5  # values in each dimension of continuous actions
ACTION_COMBINATIONS = 32  # most actions that get a memory each; beyond that, each dimension is chosen apart
STATE_HISTORY = 0  # earlier, different observations that tell a state from others that look the same

# Returns
GAMMA = 0.97  # discount per step
N_STEP = 50  # rewards summed before bootstrapping, in steps; None: the whole episode
ROOT_REWARDS = True  # whether rewards are learned as the signed root of their size in typical rewards
REFRESH_RATE = 1  # stored steps whose keys and values are renewed, per step; 0: none
REFRESH_CHUNK = 512  # stored steps renewed together
REFRESH_LAMBDA = None  # share of a renewed return that follows the stored trajectory; None: only keys are renewed

# Exploration
EXPLORATION_TYPE = "linear"  # "linear": epsilon falls from 1; "constant": it stays at EXPLORATION_EPSILON
EXPLORATION_EPSILON = 0.002  # final chance of a random action, per step
EXPLORATION_START_STEP = 2000  # step at which epsilon starts to fall
EXPLORATION_DURATION = 0  # steps over which it falls
EXPLORATION_HOLD = 12  # longest time for which a random action is held, in steps; 1: not held
EXPLORATION_HOLD_ENDINGS = None  # games ending before their time limit after which none is held; None: no limit
SEEK_NOVELTY = False  # whether rare states are favoured until rewards differ, and recurring ones try every action
UNREWARDED_EPSILON = 0.1  # least chance of a random action until the first reward, per step
UNREWARDED_STEPS = 400  # steps without a reward after which that holds again; None: never
LOOP_VISITS = 8  # visits in the last 256 steps after which an observation gets a random action; None: never
REPEAT_COST = 0.0  # share of its value that an action loses per repeat on one observation in a game

# Encoder
KEY_PROJECTION = "things"  # fixed part of the key: "things", "smooth", "orthogonal", "gaussian" or None
KEY_NETWORK = True  # whether the key has a learned part, built from CONVS and FCS
KEY_EMPHASIS = True  # whether that part also learns how much each number that "things" sees counts
KEY_NETWORK_LIMIT = 0.4  # longest learned part, as a share of the fixed part's length; None: no limit
CONVS = []  # convolutions, as (filters, kernel, stride); with none, FCS read what "things" sees
FCS = []  # widths of the hidden dense layers, in units

# Learning
REPLAY_BUFFER_SIZE = 500_000  # steps kept for replay
DEMONSTRATIONS = None  # a Minari data set or a file of segments to start from; None: none
BATCH_SIZE = 32  # steps per update
LEARNING_START_STEP = 2000  # step of the first update
UPDATE_INTERVAL = 64  # steps between updates
LEAVE_ONE_OUT = True  # whether a replayed step's own entry is kept from answering for it
LEAVE_OUT_STEPS = 100  # steps before and after it whose entries are too
REWARD_RANGE = (0.1, 100)  # sizes into which the loss scales a typical reward that lies outside; None: no limits
LR = 1e-4  # the encoder's learning rate
OPTIMIZER = "adam"  # the encoder's optimizer: "adam" or "rmsprop"
MOMENTUM = 0.9  # decay of the optimizer's mean gradient, per update; 0: none
EPSILON = 1e-6  # added to the optimizers' root mean square gradient
GRAD_CLIPPING = 10.0  # largest norm of the whole gradient; None: no limit

# Memory
DND_CAPACITY = 500_000  # entries per action
DND_P = 20  # neighbours per lookup
DND_KEY_SIZE = 64  # numbers per key
DND_KERNEL = "relative"  # weights of neighbours: "inverse", "relative" (free of the keys' scale) or "mean"
DND_DELTA = 0.1  # added to a squared distance; for "relative", as a share of the neighbours' mean
ACTION_KINSHIP = 0.5  # share of their memories that two actions lend each other if they move the player alike
DND_OWN_VALUE = False  # whether a state that a memory holds answers with its own value alone
DND_REVISIT = "blend"  # a known state's value: "renew" (by the refresh), "blend", "rise" (at once upwards) or "max"
DND_ALPHA = 0.3  # share of the new return in a blend
DND_LR = 0.0  # learning rate of retrieved keys and values; 0: gradients leave them alone
DND_SEARCH = "auto"  # "auto": an index on a CPU, exact on a GPU; "exact": exact everywhere
DND_RECALL = 0.85  # share of the true neighbours that the index tunes itself to find

# Head
Q_HEAD_SHARE = 0.5  # share of a value that comes from a network; 0: there is none
Q_HEAD_DOUBT = 0.0  # share of the returns' variance that the memory must miss for it to count; 0: always
Q_HEAD_LR = "linear(1.5e-3,2e-4,1e5)"  # its learning rate; a number or a schedule
Q_HEAD_INPUT = "features"  # what it reads: "features" (what the keys are made of) or "keys"
Q_HEAD_FCS = [256]  # widths of its hidden layers, in units
Q_HEAD_INTERVAL = 8  # steps between its updates
Q_HEAD_BACKGROUND = False  # whether it learns on a thread beside acting, at a fixed lag; unused here
Q_HEAD_N_STEP = 6  # mean number of rewards summed in its targets; a number or a schedule
Q_HEAD_RENEWAL = 0.93  # lambda of the returns with which it renews the memories' values; None: it does not
Q_HEAD_SLOW = True  # whether its slow copy acts
Q_HEAD_MIRROR = True  # whether half of what it learns from is mirrored left to right, if there is a player
Q_HEAD_BASELINE = True  # whether the memories hold only what a return has above its value of the state

# Hardware
DEVICES = ["auto"]  # memory i lives on DEVICES[i % len(DEVICES)]; "auto": every GPU, or else the CPU
THREADS = 1  # threads inside one TensorFlow op

# Evaluation and saving
EVAL_EPISODES = 10  # games per evaluation; 0: no evaluation
EVAL_INTERVAL = 50_000  # steps between evaluations
EVAL_EPSILON = 0.001  # chance of a random action in evaluation, per step
EVAL_MAX_STEPS = 27_000  # steps at which an evaluation game ends, if its environment declares no time limit
EVAL_IDLE_STEPS = 1000  # steps with no reward and nothing new to see that end an evaluation game; None: no limit
RECORD_EPISODES = 3  # games filmed per evaluation, with --record
CHECKPOINT_INTERVAL = 50_000  # steps between checkpoints
