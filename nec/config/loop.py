"""The constants of the loop, which every agent has."""

from __future__ import annotations

from typing import Any

from nec.config import values
from nec.config.constant import ADJUSTABLE, IMPORTED, INCIDENTAL, NOT_INHERITED, PROTOCOL, STRUCTURAL, Constant, by_name
from nec.config.values import FLAG, FRACTION, TEXT, WORKERS, choice, number, optional, whole, words_of


def _neutral(value: Any) -> dict[str, Any]:
    return {"default": value, "before": value}


RUN = [
    Constant("FINAL_STEP", whole(0), "The length of the run.", "steps", tags={ADJUSTABLE}),
    Constant("CHECKPOINT_INTERVAL", whole(1), "The time between checkpoints.", "steps", tags={INCIDENTAL}),
    Constant(
        "THREADS",
        whole(1, 1024),
        "Threads inside one TensorFlow op. Above 1 helps large networks on machines with spare cores.",
        tags={INCIDENTAL},
    ),
]
ENVIRONMENT = [
    Constant(
        "ENV_KWARGS",
        values.KEYWORDS,
        """Keyword arguments for the environment, as JSON values: `--set "ENV_KWARGS={'g': 9.81}"`. Not for Atari.""",
        tags={PROTOCOL},
        **_neutral({}),
    ),
    Constant(
        "WRAPPERS",
        values.IMPORTS,
        "Wrappers or functions, as `module:Name`, that are applied in order to each copy of the environment.",
        tags={PROTOCOL, IMPORTED},
        **_neutral([]),
    ),
    Constant(
        "OBSERVATION_KEYS",
        optional(words_of(TEXT, "a list of names, such as ['image']")),
        "The members of a `Dict` observation to use. `None`: all that hold numbers.",
        tags={STRUCTURAL},
        **_neutral(None),
    ),
    Constant(
        "GRID_SURROUNDINGS",
        FLAG,
        "Read a grid a second time, around the one cell that the actions move, if it has one.",
        default=True,
        tags={STRUCTURAL},
        before=False,
    ),
    Constant(
        "ACTION_MASKS",
        FLAG,
        "Keep to the legal actions, if the environment says which those are.",
        default=True,
        before=False,
    ),
    Constant(
        "ACTION_REPEAT",
        whole(1, 1000),
        "The frame skip: steps of the environment for which each action is held, with their rewards summed. "
        "Atari always holds 4 frames.",
        tags={PROTOCOL},
        **_neutral(1),
    ),
    Constant(
        "TIME_LIMIT",
        optional(whole(1)),
        "Where a game is cut off, besides the environment's own limit. Returns bootstrap there.",
        "steps",
        tags={PROTOCOL},
        **_neutral(None),
    ),
    Constant(
        "PIXELS",
        FLAG,
        "The agent sees what the environment renders, and the defaults are those for images.",
        tags={PROTOCOL},
        **_neutral(False),
    ),
    Constant(
        "INFO_KEYWORDS",
        words_of(TEXT, "a list of names, such as ['lives']"),
        "Fields of a game's last `info` to copy to `train.json`. One that is missing or not finite is `null`.",
        tags={INCIDENTAL},
        **_neutral([]),
    ),
    Constant("STATE_WINDOW", whole(1, 256), "Frames stacked into one observation.", tags={STRUCTURAL}),
    Constant(
        "IMAGE_SIZE",
        whole(1, 1024),
        "The side to which images are resized, and at which they are stored.",
        "pixels",
        tags={STRUCTURAL},
    ),
    Constant(
        "STICKY_ACTIONS",
        optional(FRACTION),
        "Atari's chance per frame of repeating the last action. `None`: what the id means.",
    ),
    Constant(
        "LIFE_ENDS_RETURN",
        FLAG,
        'A lost life ends a return in training. Atari reports them; your own environment can set `info["life_lost"]`.',
    ),
]
EVALUATION = [
    Constant(
        "EVAL_EPISODES",
        whole(0, 100_000),
        "Games per evaluation or demo. 0 turns evaluation off; a demo of such a run plays 10.",
        tags={ADJUSTABLE},
    ),
    Constant(
        "EVAL_INTERVAL",
        whole(1),
        "The time between evaluations. There is always one at the end.",
        "steps",
        tags={ADJUSTABLE},
    ),
    Constant(
        "EVAL_MAX_STEPS", whole(1), "Where a game ends if its environment declares no time limit.", tags={PROTOCOL}
    ),
    Constant(
        "EVAL_IDLE_STEPS",
        optional(whole(1)),
        "Steps in a row with no reward and no new observation that end a game. `None`: no limit.",
        tags={PROTOCOL},
    ),
    Constant("RECORD_EPISODES", whole(0, 100_000), "Games filmed per evaluation or demo.", tags={INCIDENTAL}),
]
COLLECTORS = [
    Constant(
        "ENV_PROCESSES",
        WORKERS,
        "Subprocesses for the training environments.",
        tags={INCIDENTAL, NOT_INHERITED},
        **_neutral(0),
    ),
    Constant("COL_WORKERS", WORKERS, "What `--col-workers` sets.", tags={NOT_INHERITED}, **_neutral(0)),
    Constant(
        "COL_COMMUNICATION",
        choice("lockstep", "synchronous", "asynchronous"),
        "`'lockstep'`: the agent acts for the collectors. `'synchronous'`, `'asynchronous'`: each has a copy of it.",
        **_neutral("lockstep"),
    ),
    Constant(
        "COL_WORKER_RESOURCES",
        values.RESOURCES,
        """Reserved for each collector, as `"{'num_cpus': 2, 'num_gpus': 0.5}"`. """
        "A local Ray offers as many CPUs as are asked for.",
        tags={INCIDENTAL},
        **_neutral({"num_cpus": 1, "num_gpus": 0}),
    ),
    Constant(
        "WORKER_TIMEOUT",
        number(1, 1e6),
        "The time without an answer after which a worker counts as dead. One answer is a gradient, or up to 128 "
        "steps of each of its environments.",
        "seconds",
        tags={INCIDENTAL},
        **_neutral(300),
    ),
]
LOOP = by_name([*RUN, *ENVIRONMENT, *EVALUATION, *COLLECTORS])
