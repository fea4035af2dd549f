"""What each constant may be."""

from __future__ import annotations

import math
import numbers
from typing import Any, Callable, Dict, Mapping, NamedTuple

from nec.errors import UserError, unknown
from nec.graph.devices import AUTO, normalize_device

MAX_STEPS = 10**15
MAX_ROWS = 10**9  # rows are numbered with 32 bits


class Constants(Dict[str, Any]):
    """Checked values, as items and as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Rule(NamedTuple):
    expects: str
    clean: Callable[[Any], Any]  # the value in its one standard form; raises ValueError


def _require(condition: bool, value: Any) -> Any:
    if not condition:
        raise ValueError
    return value


def _real(value: Any) -> Any:
    return _require(isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value), value)


def whole(low: int, high: int = MAX_STEPS) -> Rule:
    expects = f"a whole number from {low:,} to {high:,}" if high < MAX_STEPS else f"a whole number from {low:,} to 1e15"
    return Rule(expects, lambda value: int(_require(_real(value) == int(value) and low <= value <= high, value)))


def number(low: float, high: float) -> Rule:
    return Rule(
        f"a number from {low:g} to {high:g}",
        lambda value: float(_require(low <= _real(value) <= high, value)),
    )


def choice(*options: str) -> Rule:
    def clean(value: Any) -> str:
        return _require(isinstance(value, str) and value.strip().lower() in options, value).strip().lower()

    return Rule(" or ".join(map(repr, options)), clean)


def optional(rule: Rule) -> Rule:
    return Rule(f"{rule.expects}, or None", lambda value: None if value is None else rule.clean(value))


def list_of(rule: Rule, expects: str, length: int | None = None) -> Rule:
    def clean(value: Any) -> list:
        _require(isinstance(value, (list, tuple)) and length in (None, len(value)), value)
        return [rule.clean(item) for item in value]

    return Rule(expects, clean)


def _devices(value: Any) -> list[str]:
    # A shell takes the quotes out of ['/cpu:0','/cpu:1'].
    names = [name.strip() for name in value.strip("[]").split(",")] if isinstance(value, str) else value
    _require(
        isinstance(names, (list, tuple)) and len(names) > 0 and all(isinstance(name, str) for name in names),
        names,
    )
    return [AUTO] if list(names) == [AUTO] else [normalize_device(name) for name in names]


_FLAG = Rule("True or False", lambda value: _require(isinstance(value, bool), value))
_FRACTION = number(0, 1)
_POSITIVE = number(1e-12, 1e12)
_WIDTH = whole(1, 16_384)

RULES: dict[str, Rule] = {
    "FINAL_STEP": whole(1),
    "STATE_WINDOW": whole(1, 256),
    "STANDARDIZE_STEPS": optional(whole(1)),
    "IMAGE_SIZE": whole(1, 1024),
    "IMAGE_SHRINK": whole(1, 1024),
    "STANDARDIZE_PIXELS": _FLAG,
    "STICKY_ACTIONS": optional(_FRACTION),
    "LIFE_ENDS_RETURN": _FLAG,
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
    "SEEK_NOVELTY": _FLAG,
    "KEY_PROJECTION": optional(choice("gaussian", "orthogonal", "smooth")),
    "KEY_NETWORK": _FLAG,
    "KEY_NETWORK_LIMIT": optional(number(1e-6, 1e6)),
    "CONVS": list_of(
        list_of(_WIDTH, "", 3), "a list of (filters, kernel, stride) from 1 to 16,384, such as [(32, 8, 4)]"
    ),
    "FCS": list_of(_WIDTH, "a list of widths from 1 to 16,384, such as [64, 64]"),
    "REPLAY_BUFFER_SIZE": whole(1, MAX_ROWS),
    "BATCH_SIZE": whole(1, 65_536),
    "LEARNING_START_STEP": whole(0),
    "UPDATE_INTERVAL": whole(1),
    "LEAVE_ONE_OUT": _FLAG,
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
    "DND_OWN_VALUE": _FLAG,
    "DND_REVISIT": choice("blend", "rise", "max"),
    "DND_ALPHA": _FRACTION,
    "DND_LR": number(0, 1e12),
    "DND_SEARCH": choice("auto", "exact"),
    "DND_RECALL": _FRACTION,
    "DEVICES": Rule("['auto'] or a list of devices, such as ['/cpu:0', '/gpu:1']", _devices),
    "THREADS": whole(1, 1024),
    "EVAL_EPISODES": whole(0, 100_000),
    "EVAL_INTERVAL": whole(1),
    "EVAL_EPSILON": _FRACTION,
    "EVAL_MAX_STEPS": whole(1),
    "EVAL_IDLE_STEPS": optional(whole(1)),
    "RECORD_EPISODES": whole(0, 100_000),
    "CHECKPOINT_INTERVAL": whole(1),
}

# They shape the stored weights, so a run and whatever loads it must agree on them.
STRUCTURAL = (
    "STATE_WINDOW",
    "IMAGE_SIZE",
    "IMAGE_SHRINK",
    "STANDARDIZE_PIXELS",
    "KEY_PROJECTION",
    "KEY_NETWORK",
    "KEY_NETWORK_LIMIT",
    "CONVS",
    "FCS",
    "DND_KEY_SIZE",
)
# They leave what is learned alone, so they may change when a run is resumed.
ADJUSTABLE = (
    "FINAL_STEP",
    "DEVICES",
    "THREADS",
    "EVAL_EPISODES",
    "EVAL_INTERVAL",
    "RECORD_EPISODES",
    "CHECKPOINT_INTERVAL",
)


def checked_value(label: str, rule: Rule, value: Any) -> Any:
    try:
        return rule.clean(value)
    except (ValueError, OverflowError):
        raise UserError(f"{label} is {value!r:.60}, but must be {rule.expects}.") from None


def checked(values: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Standard names and values. `source` says where they came from, for messages."""
    result: dict[str, Any] = {}
    for given_name, value in values.items():
        name = given_name.strip().upper()
        if name not in RULES:
            error = unknown("constant", given_name, RULES, "docs/constants.md lists them all.")
            raise UserError(f"{source}: {error}")
        value = checked_value(f"{source}: {name}", RULES[name], value)
        if result.setdefault(name, value) != value:
            raise UserError(f"{source}: {name} is given twice, with different values. Keep one.")
    return result
