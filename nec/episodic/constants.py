"""The constants of NEC, whose defaults are in box_constants.py and atari_constants.py, and the published values."""

from __future__ import annotations

from nec import registry
from nec.config import common, values
from nec.config.constant import FILE, INCIDENTAL, NOT_INHERITED, STRUCTURAL, Constant
from nec.config.values import FLAG, FRACTION, MAX_ROWS, POSITIVE, SIZE, WIDTH, choice, number, optional, schedule, whole
from nec.episodic.kernels import Kernel
from nec.episodic.keys.part import Keys

OBSERVATIONS = [
    common.ACTION_LEVELS,
    Constant(
        "ACTION_COMBINATIONS",
        whole(1, 4096),
        "The most that get a memory each. With more, there is one for each value of each dimension.",
        tags={STRUCTURAL},
        before=32,
    ),
    Constant(
        "STATE_HISTORY",
        whole(0, 64),
        "Earlier, different observations that tell a state from others that look the same. Keys do not see them.",
        tags={STRUCTURAL},
        before=0,
    ),
    Constant(
        "IMAGE_SHRINK",
        whole(1, 1024),
        "The encoder sees a side of `IMAGE_SIZE / IMAGE_SHRINK`. `CONVS` must fit that.",
        tags={STRUCTURAL},
    ),
    Constant(
        "STANDARDIZE_PIXELS",
        FLAG,
        "Standardize each pixel; otherwise only scale it to 0..1. Vectors are always standardized.",
        tags={STRUCTURAL},
    ),
    Constant(
        "STANDARDIZE_STEPS",
        optional(whole(1)),
        "Steps of varying after which a feature's statistics are frozen. `None`: never.",
    ),
]
RETURNS = [
    common.GAMMA,
    common.N_STEP,
    Constant(
        "LIFE_PENALTY",
        number(0, 1000),
        "What a lost life costs in training, as a multiple of the mean size of nonzero rewards.",
    ),
    Constant(
        "ROOT_REWARDS",
        FLAG,
        "Learn from the signed root of a reward's size in typical rewards. Values are then in that unit.",
        tags={STRUCTURAL},
        before=False,
    ),
    Constant(
        "REFRESH_RATE",
        number(0, 10_000),
        "Replayed steps whose entries are renewed, per step; up to 4 times as many if states recur. 0: none.",
    ),
    Constant("REFRESH_CHUNK", whole(1, MAX_ROWS), "How many are renewed together. The run pauses for one chunk."),
    Constant("REFRESH_LAMBDA", optional(FRACTION), "The lambda of renewed returns. `None`: only keys are renewed."),
]
EXPLORATION = [
    Constant(
        "EXPLORATION_TYPE",
        choice("linear", "constant"),
        "`'linear'`: epsilon falls from 1. `'constant'`: it does not change.",
    ),
    Constant("EXPLORATION_EPSILON", FRACTION, "The final chance of starting a random action."),
    Constant("EXPLORATION_START_STEP", whole(0), "The step at which epsilon starts to fall."),
    Constant("EXPLORATION_DURATION", whole(0), "The steps over which it falls."),
    Constant(
        "EXPLORATION_HOLD",
        whole(1, 1_000_000),
        "The longest time for which a random action is held. 1: not held.",
        "steps",
    ),
    Constant(
        "EXPLORATION_HOLD_ENDINGS",
        optional(whole(1)),
        "Games that end before their time limit, after which no action is held any more. `None`: they always are.",
        before=None,
    ),
    Constant(
        "SEEK_NOVELTY",
        FLAG,
        "Renewed values favour rare states until five rewards have differed from the first. In training, a "
        "state that recurs tries each action once.",
    ),
    Constant("UNREWARDED_EPSILON", FRACTION, "The least epsilon until the first reward has come.", before=0.0),
    Constant(
        "UNREWARDED_STEPS",
        optional(whole(1)),
        "Steps without a reward after which that holds again. `None`: never.",
        before=None,
    ),
    Constant(
        "LOOP_VISITS",
        optional(whole(1, 256)),
        "An observation seen this often in the last 256 steps gets a random action, in evaluation too. `None`: never.",
        before=None,
    ),
    Constant(
        "REPEAT_COST",
        FRACTION,
        "The share of its value that an action loses each time that it is taken on the same observation in a game, in "
        "evaluation too.",
        before=0.0,
    ),
    common.EVAL_EPSILON,
]
ENCODER = [
    Constant(
        "KEY_PROJECTION",
        registry.part(Keys, registry.PROJECTIONS, None),
        "The fixed part of a key: `'orthogonal'`, `'gaussian'`, `None`, your own or, on images, "
        "`'things'` or `'smooth'`.",
        tags={STRUCTURAL},
    ),
    Constant(
        "KEY_NETWORK",
        registry.part(Keys, registry.NETWORKS, False),
        "Its learned part: `True` for `CONVS`, `FCS` and a linear layer of `DND_KEY_SIZE`, `False` or your own. "
        "Where `False` would leave no key, the fixed part is `'orthogonal'`.",
        tags={STRUCTURAL},
    ),
    Constant(
        "KEY_EMPHASIS",
        FLAG,
        "With `'things'`, the learned part includes how much each number of the percept counts. Without `CONVS` and "
        "`FCS` that is all of it.",
        tags={STRUCTURAL},
        before=False,
    ),
    Constant(
        "KEY_NETWORK_LIMIT",
        optional(number(1e-6, 1e6)),
        "The learned part's greatest length, as a share of the fixed part's. `None`: no limit.",
        tags={STRUCTURAL},
    ),
    common.CONVS,
    common.FCS,
]
LEARNING = [
    common.REPLAY_BUFFER_SIZE.using(meaning="Steps kept for updates, refreshing and `--explain`."),
    Constant(
        "DEMONSTRATIONS",
        optional(values.PATH),
        "What `--demonstrations` sets: a Minari data set's id or folder, or a file of segments.",
        tags={FILE, NOT_INHERITED},
        before=None,
    ),
    common.BATCH_SIZE,
    common.LEARNING_START_STEP,
    common.UPDATE_INTERVAL,
    Constant("LEAVE_ONE_OUT", FLAG, "In the loss, a step's own entry does not answer for it."),
    Constant(
        "LEAVE_OUT_STEPS", whole(0, 10_000), "Nor do the entries from so many steps before and after it.", before=0
    ),
    common.REWARD_RANGE,
    common.OPTIMIZER.using(meaning=f"The encoder's: {common.OPTIMIZER.meaning} Keys and values always use RMSProp."),
    common.LR.using(meaning="The encoder's learning rate."),
    common.MOMENTUM,
    common.EPSILON,
    common.GRAD_CLIPPING,
]
MEMORY = [
    Constant("DND_CAPACITY", whole(1, MAX_ROWS), "Entries per action. RAM follows what is filled."),
    Constant("DND_P", whole(1, 2048), "Neighbours per lookup."),
    Constant("DND_KEY_SIZE", WIDTH, "Numbers per key.", tags={STRUCTURAL}),
    Constant(
        "DND_KERNEL",
        registry.part(Kernel, registry.KERNELS),
        "A neighbour's weight at squared distance d. `'inverse'`: 1 / (d + delta). `'relative'`: the same with "
        "d divided by the neighbours' mean. `'mean'`: all alike. Or your own.",
    ),
    Constant("DND_DELTA", POSITIVE, "That delta."),
    Constant(
        "ACTION_KINSHIP",
        FRACTION,
        "How far two actions that move the player of `'things'` alike share their memories and their head. 0: never, "
        "as with `DND_OWN_VALUE`, or where each dimension of an action is chosen apart.",
        tags={STRUCTURAL},
        before=0.0,
    ),
    Constant("DND_OWN_VALUE", FLAG, "A state that a memory holds answers with its own value alone."),
    Constant(
        "DND_REVISIT",
        choice("renew", "blend", "rise", "max"),
        "How a new return changes a known state's value. `'renew'`: only through the refresh, or as `'blend'` "
        "if that renews no values. `'blend'`: by `DND_ALPHA`. `'rise'`: at once if higher, blended if lower. "
        "`'max'`: only if higher.",
    ),
    Constant("DND_ALPHA", FRACTION, "The share of the new return in a blend."),
    Constant("DND_LR", SIZE, "The learning rate of retrieved keys and values. 0: gradients leave them alone."),
    Constant(
        "DND_SEARCH",
        choice("auto", "exact"),
        "`'auto'`: an index on a CPU, exact on a GPU. `'exact'`: exact everywhere.",
    ),
    Constant("DND_RECALL", FRACTION, "The share of the true neighbours that the index tunes itself to find."),
    Constant(
        "DEVICES",
        values.DEVICES,
        "Memory i lives on `DEVICES[i % len(DEVICES)]`. `['auto']` is every GPU, or else the CPU.",
        tags={INCIDENTAL},
    ),
]
HEAD = [
    Constant(
        "Q_HEAD_SHARE",
        FRACTION,
        "The share of an action's value that comes from a network, beside the memory's. 0: none.",
        tags={STRUCTURAL},
        before=0.0,
    ),
    Constant(
        "Q_HEAD_DOUBT",
        FRACTION,
        "It learns and counts only while the memories leave more than this share of the returns' variance unexplained. "
        "0: always.",
        before=0.0,
    ),
    Constant("Q_HEAD_LR", schedule(0, 1), "Its learning rate; may be a schedule.", before="linear(1.5e-3,2e-4,1e5)"),
    Constant(
        "Q_HEAD_INPUT",
        choice("features", "keys"),
        "`'features'`: it reads what the keys are made of, and normalizes its layers. `'keys'`: it reads the keys.",
        tags={STRUCTURAL},
        before="keys",
    ),
    Constant("Q_HEAD_FCS", common.FCS.rule, "The widths of its hidden layers.", tags={STRUCTURAL}, before=[256]),
    Constant("Q_HEAD_INTERVAL", whole(1), "Steps per update of 128.", before=8),
    Constant(
        "Q_HEAD_BACKGROUND",
        FLAG,
        "It learns on a thread beside acting, at a fixed lag. Never on images, or while it reads the keys.",
        before=False,
    ),
    Constant(
        "Q_HEAD_N_STEP",
        schedule(1, 256),
        "The mean number N of rewards in its targets: their lambda is 1 - 1 / N. May be a schedule.",
        before=10,
    ),
    Constant(
        "Q_HEAD_RENEWAL",
        optional(FRACTION),
        "The lambda of the returns with which it renews the memories' values. `None`: it leaves them alone.",
        before=None,
    ),
    Constant(
        "Q_HEAD_SLOW",
        FLAG,
        "Its slow copy acts. It always does without `ROOT_REWARDS`, or in the background.",
        before=False,
    ),
    Constant(
        "Q_HEAD_MIRROR",
        FLAG,
        "Half of each batch is mirrored left to right, if it reads the features of `'things'` with a player. Not with "
        "a vector beside the image, or where each dimension of an action is chosen apart.",
        tags={STRUCTURAL},
        before=False,
    ),
    Constant(
        "Q_HEAD_BASELINE",
        FLAG,
        "The memories hold what a return has above the head's value of its state. Only with `Q_HEAD_RENEWAL`, and "
        "without `REFRESH_LAMBDA`, `Q_HEAD_DOUBT`, `SEEK_NOVELTY` and `DND_OWN_VALUE`.",
        tags={STRUCTURAL},
        before=False,
    ),
]
DECLARED = [*OBSERVATIONS, *RETURNS, *EXPLORATION, *ENCODER, *LEARNING, *MEMORY, *HEAD]

_NO_ADDITIONS = {
    "REFRESH_RATE": 0,
    "EXPLORATION_HOLD": 1,
    "SEEK_NOVELTY": False,
    "LEAVE_ONE_OUT": False,
    "STANDARDIZE_STEPS": 1000,
    "STANDARDIZE_PIXELS": False,
    "IMAGE_SHRINK": 1,
    "LIFE_PENALTY": 0,
    "EXPLORATION_START_STEP": 0,
}

# Pritzel et al. 2017. docs/algorithm.md says which of these the paper gives and where the rest come from.
PAPER = {
    **_NO_ADDITIONS,
    "GAMMA": 0.99,
    "N_STEP": 100,
    "EXPLORATION_TYPE": "linear",
    "EXPLORATION_EPSILON": 0.001,
    "EXPLORATION_START_STEP": 5000,
    "EXPLORATION_DURATION": 20_000,
    "KEY_PROJECTION": None,
    "KEY_NETWORK": True,
    "REPLAY_BUFFER_SIZE": 100_000,
    "BATCH_SIZE": 32,
    "LEARNING_START_STEP": 50_000,
    "UPDATE_INTERVAL": 4,
    "LR": 7.9e-6,
    "OPTIMIZER": "rmsprop",
    "MOMENTUM": 0,
    "EPSILON": 0.01,
    "GRAD_CLIPPING": None,
    "DND_CAPACITY": 500_000,
    "DND_P": 50,
    "DND_KEY_SIZE": 128,
    "DND_KERNEL": "inverse",
    "DND_DELTA": 0.001,
    "DND_OWN_VALUE": False,
    "DND_REVISIT": "blend",
    "DND_ALPHA": 0.1,
    "DND_LR": 7.9e-6,
    "DND_RECALL": 0.93,  # 50 neighbours lie in many cells, and each hundredth beyond this costs a tenth more time
}
PAPER_FOR_IMAGES = {
    "CONVS": [(32, 8, 4), (64, 4, 2), (64, 3, 1)],
    "FCS": [],
    "STATE_WINDOW": 4,
    "IMAGE_SIZE": 84,
}

# Blundell et al. 2016
MFEC = {
    **_NO_ADDITIONS,
    "STATE_WINDOW": 1,
    "GAMMA": 1,
    "N_STEP": None,
    "EXPLORATION_TYPE": "constant",
    "EXPLORATION_EPSILON": 0.005,
    "KEY_PROJECTION": "gaussian",
    "KEY_NETWORK": False,
    "DND_P": 11,
    "DND_KEY_SIZE": 64,
    "DND_KERNEL": "mean",
    "DND_OWN_VALUE": True,
    "DND_REVISIT": "max",
    "DND_ALPHA": 0.1,
    "DND_LR": 0,
}
MFEC_FOR_VECTORS = {"UPDATE_INTERVAL": 4, "LR": 1e-3}
MFEC_FOR_IMAGES = {
    "CONVS": [(16, 4, 2), (32, 4, 2)],
    "FCS": [32],
    "UPDATE_INTERVAL": 32,
    "EXPLORATION_DURATION": 5000,
    "LEARNING_START_STEP": 5000,
    "DND_DELTA": 0.01,
    "DND_RECALL": 0.95,
}

# Keys from the whole screen and convolutions, with no head: for routes that repeat exactly, and to compare with
SCREEN = {
    "N_STEP": 100,
    "LIFE_PENALTY": 2.0,
    "EXPLORATION_TYPE": "constant",
    "EXPLORATION_EPSILON": 0.001,
    "EXPLORATION_START_STEP": 0,
    "EXPLORATION_DURATION": 5000,
    "EXPLORATION_HOLD": 32,
    "KEY_PROJECTION": "smooth",
    "CONVS": [(16, 4, 2), (32, 4, 2)],
    "FCS": [32],
    "UPDATE_INTERVAL": 32,
    "LEARNING_START_STEP": 5000,
    "REWARD_RANGE": (0.1, 100),
    "DND_P": 8,
    "DND_KEY_SIZE": 128,
    "DND_DELTA": 0.01,
    "DND_OWN_VALUE": True,
    "DND_REVISIT": "rise",
    "DND_ALPHA": 0.1,
    "DND_RECALL": 0.95,
}

# What differs from box_constants.py on a grid
GRID = {
    "STATE_HISTORY": 1,
    "EXPLORATION_HOLD": 1,
    "EXPLORATION_DURATION": 500,
    "REPEAT_COST": 0.3,
    "GAMMA": 0.95,
    "EXPLORATION_EPSILON": 0.02,
    "FCS": [32],
    "UPDATE_INTERVAL": 32,
    "LR": 1e-4,
    "DND_KEY_SIZE": 64,
    "DND_RECALL": 0.85,
    "Q_HEAD_SHARE": 0.5,
    "Q_HEAD_FCS": [128],
    "Q_HEAD_LR": "linear(1.5e-3,2e-4,1e5)",
    "Q_HEAD_INTERVAL": 8,
    "Q_HEAD_BACKGROUND": False,
    "Q_HEAD_N_STEP": 5,
}

# Demonstrations take the place of the random start.
SHOWN = {"EXPLORATION_START_STEP": 0, "EXPLORATION_DURATION": 0}
