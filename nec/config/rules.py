"""What each constant may be."""

from __future__ import annotations

from typing import Any, Dict, Mapping

from nec.config import values
from nec.config.values import (
    FLAG,
    TEXT,
    Rule,
    checked_value,
    choice,
    list_of,
    number,
    optional,
    schedule,
    whole,
    words_of,
)
from nec.core.errors import UserError, unknown

MAX_ROWS = 10**9  # rows are numbered with 32 bits


class Constants(Dict[str, Any]):
    """One agent's checked values, as items and as attributes."""

    agent = "nec"

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


_FRACTION = number(0, 1)
_POSITIVE = number(1e-12, 1e12)
_WIDTH = whole(1, 16_384)
_SIZE = number(0, 1e12)
_COUNT = whole(1, 100_000)
_WORKERS = whole(0, 1024)
_LENGTH = whole(2, 256)

# Those of box_constants.py and atari_constants.py
FILE_RULES: dict[str, Rule] = {
    "FINAL_STEP": whole(1),
    "STATE_WINDOW": whole(1, 256),
    "STANDARDIZE_STEPS": optional(whole(1)),
    "IMAGE_SIZE": whole(1, 1024),
    "IMAGE_SHRINK": whole(1, 1024),
    "STANDARDIZE_PIXELS": FLAG,
    "STICKY_ACTIONS": optional(_FRACTION),
    "LIFE_ENDS_RETURN": FLAG,
    "LIFE_PENALTY": number(0, 1000),
    "GAMMA": _FRACTION,
    "N_STEP": optional(whole(1, 100_000)),
    "REFRESH_RATE": number(0, 10_000),
    "REFRESH_CHUNK": whole(1, MAX_ROWS),
    "REFRESH_LAMBDA": optional(_FRACTION),
    "EXPLORATION_TYPE": choice("linear", "constant"),
    "EXPLORATION_EPSILON": _FRACTION,
    "EXPLORATION_START_STEP": whole(0),
    "EXPLORATION_DURATION": whole(0),
    "EXPLORATION_HOLD": whole(1, 1_000_000),
    "SEEK_NOVELTY": FLAG,
    "KEY_PROJECTION": optional(choice("gaussian", "orthogonal", "smooth")),
    "KEY_NETWORK": FLAG,
    "KEY_NETWORK_LIMIT": optional(number(1e-6, 1e6)),
    "CONVS": list_of(
        list_of(_WIDTH, "", 3), "a list of (filters, kernel, stride) from 1 to 16,384, such as [(32, 8, 4)]"
    ),
    "FCS": list_of(_WIDTH, "a list of widths from 1 to 16,384, such as [64, 64]"),
    "REPLAY_BUFFER_SIZE": whole(1, MAX_ROWS),
    "BATCH_SIZE": whole(1, 65_536),
    "LEARNING_START_STEP": whole(0),
    "UPDATE_INTERVAL": whole(1),
    "LEAVE_ONE_OUT": FLAG,
    "LR": number(0, 1e12),
    "OPTIMIZER": choice("adam", "rmsprop"),
    "MOMENTUM": number(0, 0.9999),
    "EPSILON": _POSITIVE,
    "GRAD_CLIPPING": optional(_POSITIVE),
    "DND_CAPACITY": whole(1, MAX_ROWS),
    "DND_P": whole(1, 2048),
    "DND_KEY_SIZE": _WIDTH,
    "DND_KERNEL": choice("inverse", "relative", "mean"),
    "DND_DELTA": _POSITIVE,
    "DND_OWN_VALUE": FLAG,
    "DND_REVISIT": choice("renew", "blend", "rise", "max"),
    "DND_ALPHA": _FRACTION,
    "DND_LR": number(0, 1e12),
    "DND_SEARCH": choice("auto", "exact"),
    "DND_RECALL": _FRACTION,
    "DEVICES": values.DEVICES,
    "THREADS": whole(1, 1024),
    "EVAL_EPISODES": whole(0, 100_000),
    "EVAL_INTERVAL": whole(1),
    "EVAL_EPSILON": _FRACTION,
    "EVAL_MAX_STEPS": whole(1),
    "EVAL_IDLE_STEPS": optional(whole(1)),
    "RECORD_EPISODES": whole(0, 100_000),
    "CHECKPOINT_INTERVAL": whole(1),
}
_SHARED_RULES = {
    "ENV_KWARGS": values.KEYWORDS,
    "ACTION_REPEAT": whole(1, 1000),
    "TIME_LIMIT": optional(whole(1)),
    "PIXELS": FLAG,
    "INFO_KEYWORDS": words_of(TEXT, "a list of names, such as ['lives']"),
    "ENV_PROCESSES": _WORKERS,
    "COL_WORKERS": _WORKERS,
    "COL_COMMUNICATION": choice("lockstep", "synchronous", "asynchronous"),
    "COL_WORKER_RESOURCES": values.RESOURCES,
    "WORKER_TIMEOUT": number(1, 1e6),
}
_GRADIENT_RULES = {
    "NORMALIZE_OBSERVATIONS": FLAG,
    "NORMALIZE_REWARDS": FLAG,
    "CLIP_REWARDS": choice("identity", "sign", "tanh"),
    "INITIALIZATION": choice("orthogonal", "glorot", "he"),
    "ACTIVATION": choice("relu", "elu", "selu", "tanh"),
    "LAYER_NORM": FLAG,
    "RESIDUAL": FLAG,
    "RECURRENT_SIZE": _WIDTH,
    "SEQUENCE_LENGTH": _LENGTH,
    "ACTOR_DISTRIBUTION": choice("gaussian", "bernoulli", "tanh_normal", "truncated_normal"),
    "NUM_UPDATES": _COUNT,
    "LR_ACTOR": _SIZE,
    "LR_SCHEDULE": schedule(0, 1e6),
    "WEIGHT_DECAY": _FRACTION,
    "JIT": FLAG,
    "ROLLOUT_STEPS": whole(1, MAX_ROWS),
    "FRACTION_WORKERS": _FRACTION,
    "FRACTION_SAMPLES": _FRACTION,
    "GRAD_WORKERS": _WORKERS,
    "GRAD_COMMUNICATION": choice("synchronous", "asynchronous"),
    "GRAD_WORKER_RESOURCES": values.RESOURCES,
}
_PPO_RULES = {
    "SHARE_TRUNK": FLAG,
    "RECURRENT_POLICY": FLAG,
    "PPO_EPOCH": _COUNT,
    "GAE_LAMBDA": _FRACTION,
    "CLIP_PARAM": schedule(0, 1e6),
    "USE_CLIPPED_VALUE_LOSS": FLAG,
    "VALUE_LOSS_COEF": _SIZE,
    "ENTROPY_COEF": schedule(0, 1e6),
}
_SAC_RULES = {
    "POLYAK": _FRACTION,
    "TARGET_UPDATE_INTERVAL": whole(1),
    "INITIAL_ALPHA": _POSITIVE,
    "TARGET_ENTROPY": number(-100, 0.69),  # uniform on -1..1 has ln 2
    "TARGET_ENTROPY_RATIO": _FRACTION,
    "LR_ALPHA": _SIZE,
    "MODEL_TYPE": choice("feed_forward", "recurrent", "attention"),
    "ATTENTION_WINDOW": _LENGTH,
    "ATTENTION_HEADS": whole(1, 256),
    "DROPOUT": number(0, 0.99),
    "NOISY": FLAG,
    "SEGMENT_LEN": _LENGTH,
    "N_STEP_TRAIN": whole(1, 256),
    "PRIORITIZATION": FLAG,
    "PRIORITY_WEIGHT": _FRACTION,
    "PRIORITY_EXPONENT": schedule(0, 1),
    "IMPORTANCE_EXPONENT": schedule(0, 1),
    "RESCALING": FLAG,
    "REWARD_FIELD": optional(TEXT),
    "Q_WEIGHTS": optional(values.WEIGHTS),
    "ALIVE_BONUS": _SIZE,
    "FALL_PENALTY": _SIZE,
    "LOAD_PARTS": words_of(choice("actor", "critics", "replay"), "a list of 'actor', 'critics' and 'replay'"),
    "SEGMENT_FILE": optional(values.PATH),
    "NUM_PRETRAIN_EPOCH": whole(0, 100_000),
    "PRETRAIN_CRITIC_STEPS": whole(0),
}
_DREAMER_RULES = {
    **dict.fromkeys(["DYN_DETER", "DYN_HIDDEN", "DYN_STOCH", "CNN_DEPTH"], _WIDTH),
    **dict.fromkeys(["OBSERVATION_SCALE", "REWARD_SCALE", "DISCOUNT_SCALE", "LR_CRITIC"], _SIZE),
    **dict.fromkeys(["EXPL_AMOUNT", "EVAL_NOISE", "EXPL_INTR_SCALE", "EXPL_EXTR_SCALE"], _SIZE),
    **dict.fromkeys(["KL_SCALE", "KL_FREE", "ACTOR_ENTROPY", "ACTOR_STATE_ENTROPY"], schedule(0, 1e6)),
    **dict.fromkeys(["PRED_DISCOUNT", "KL_FORWARD", "FUTURE_ENTROPY", "BEHAVIOR_STOP_GRAD"], FLAG),
    **dict.fromkeys(["DISAG_ACTION_COND", "DISAG_LOG", "DISAG_NORMALIZE", "OVERSAMPLE_ENDS", "LIMIT_CONTEXT"], FLAG),
    **dict.fromkeys(["IMAG_STARTS", "SLOW_TARGET_UPDATE", "EXPL_UNTIL", "RESET_EVERY"], optional(whole(1))),
    "DYN_DISCRETE": whole(0, 1024),
    "GRAD_HEADS": words_of(
        choice("observation", "reward", "discount"), "a list of 'observation', 'reward' and 'discount'"
    ),
    "KL_BALANCE": optional(schedule(0, 1)),
    "ACTOR_INIT_STD": number(1e-3, 100),
    "DISCOUNT_LAMBDA": _FRACTION,
    "IMAG_HORIZON": whole(1, 256),
    "IMAG_GRADIENT": choice("auto", "dynamics", "reinforce", "both"),
    "IMAG_GRADIENT_MIX": schedule(0, 1),
    "SLOW_TARGET_FRACTION": _FRACTION,
    "EXPL_BEHAVIOR": choice("greedy", "random", "plan2explore"),
    "DISAG_MODELS": whole(2, 256),
    "DISAG_TARGET": choice("stoch", "deter", "feat", "embed"),
    "DISAG_OFFSET": whole(1, 255),
    "PRETRAIN": whole(0, 100_000),
    "PRECISION": values.PRECISION,
}
RULES = {**FILE_RULES, **_SHARED_RULES, **_GRADIENT_RULES, **_PPO_RULES, **_SAC_RULES, **_DREAMER_RULES}

# What every agent takes from the constants file
LOOP = (
    *("FINAL_STEP", "STATE_WINDOW", "IMAGE_SIZE", "STICKY_ACTIONS", "LIFE_ENDS_RETURN", "THREADS"),
    *("EVAL_EPISODES", "EVAL_INTERVAL", "EVAL_MAX_STEPS", "EVAL_IDLE_STEPS", "RECORD_EPISODES", "CHECKPOINT_INTERVAL"),
)

# They shape the stored weights, so a run and whatever loads it must agree on them.
STRUCTURAL = (
    *("STATE_WINDOW", "IMAGE_SIZE", "IMAGE_SHRINK", "STANDARDIZE_PIXELS", "CONVS", "FCS"),
    *("KEY_PROJECTION", "KEY_NETWORK", "KEY_NETWORK_LIMIT", "DND_KEY_SIZE"),
    *("NORMALIZE_OBSERVATIONS", "ACTIVATION", "LAYER_NORM", "RESIDUAL", "ACTOR_DISTRIBUTION"),
    *(
        "SHARE_TRUNK",
        "RECURRENT_POLICY",
        "RECURRENT_SIZE",
        "MODEL_TYPE",
        "ATTENTION_WINDOW",
        "ATTENTION_HEADS",
        "NOISY",
    ),
    *("DYN_DETER", "DYN_HIDDEN", "DYN_STOCH", "DYN_DISCRETE", "CNN_DEPTH"),
)
# They change neither what is learned nor how it is scored.
INCIDENTAL = (
    *("DEVICES", "THREADS", "CHECKPOINT_INTERVAL", "RECORD_EPISODES", "INFO_KEYWORDS"),
    *("ENV_PROCESSES", "COL_WORKER_RESOURCES", "GRAD_WORKER_RESOURCES", "WORKER_TIMEOUT"),
)
# They leave what is learned alone, so they may change when a run is resumed.
ADJUSTABLE = ("FINAL_STEP", "EVAL_EPISODES", "EVAL_INTERVAL", *INCIDENTAL)
# They say how one run starts or where it runs, so a run that loads it does not take them over.
NOT_INHERITED = (
    *("LOAD_PARTS", "SEGMENT_FILE", "PRETRAIN_CRITIC_STEPS"),
    *("ENV_PROCESSES", "COL_WORKERS", "GRAD_WORKERS"),
)


def checked(given: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Standard names and values. `source` says where they came from, for messages."""
    result: dict[str, Any] = {}
    for given_name, value in given.items():
        name = given_name.strip().upper()
        if name not in RULES:
            error = unknown("constant", given_name, RULES, "docs/constants.md and docs/agents.md lead to them all.")
            raise UserError(f"{source}: {error}")
        value = checked_value(f"{source}: {name}", RULES[name], value)
        if result.setdefault(name, value) != value:
            raise UserError(f"{source}: {name} is given twice, with different values. Keep one.")
    return result
