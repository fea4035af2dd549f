"""The kinds of value that a constant or a flag may take."""

from __future__ import annotations

import json
import math
import numbers
import os
from typing import Any, Callable, NamedTuple

from nec.core.devices import AUTO, normalize_device
from nec.core.errors import UserError
from nec.core.imports import is_import
from nec.core.schedule import parse_schedule, value_at

MAX_STEPS = 10**15
MAX_ROWS = 10**9  # rows are numbered with 32 bits


class Rule(NamedTuple):
    expects: str
    clean: Callable[[Any], Any]  # the value in its one standard form; raises ValueError
    find: Callable[[Any], Any] | None = None  # where the value chooses a part: its class, or None


def checked_value(label: str, rule: Rule, value: Any) -> Any:
    try:
        return rule.clean(value)
    except (ValueError, OverflowError):
        raise UserError(f"{label} is {value!r:.60}, but must be {rule.expects}.") from None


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


def words_of(rule: Rule, expects: str) -> Rule:
    """A list of texts, each once. A shell takes the quotes out of ['a','b'], so bare words are read too."""

    def clean(value: Any) -> list:
        words = [word.strip() for word in value.strip("[]").split(",")] if isinstance(value, str) else value
        return list(dict.fromkeys(list_of(rule, expects).clean(words)))

    return Rule(expects, clean)


def schedule(low: float, high: float) -> Rule:
    constant = number(low, high)

    def clean(value: Any) -> float | str:
        if not isinstance(value, str):
            return constant.clean(value)
        name, arguments = parse_schedule(value)
        _require(all(low <= value_at(value, step) <= high for step in (0, math.inf)), value)
        return f"{name}({','.join(format(argument, '.15g') for argument in arguments)})"

    return Rule(f"{constant.expects}, or a schedule within that, such as 'linear({min(high, 1):g},{low:g},1e5)'", clean)


def _devices(value: Any) -> list[str]:
    # A shell takes the quotes out of ['/cpu:0','/cpu:1'].
    names = [name.strip() for name in value.strip("[]").split(",")] if isinstance(value, str) else value
    names = _require(list_of(TEXT, "").clean(names) != [], names)
    return [AUTO] if list(names) == [AUTO] else [normalize_device(name) for name in names]


def _imports(value: Any) -> list[str]:
    """A class or a function stands for its name. One may come twice."""
    items = [word.strip() for word in value.strip("[]").split(",")] if isinstance(value, str) else value
    _require(isinstance(items, (list, tuple)), items)
    names = [f"{each.__module__}:{each.__qualname__}" if hasattr(each, "__qualname__") else each for each in items]
    return _require(all(is_import(name) and all(name.split(":")) and "<" not in name for name in names), names)


def _keywords(value: Any) -> dict[str, Any]:
    """As constants.json will hold them, so that a resumed run gets the same ones."""
    _require(isinstance(value, dict) and all(isinstance(name, str) for name in value), value)
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except TypeError:
        raise ValueError from None


def _resources(value: Any) -> dict[str, float]:
    amounts = {"num_cpus": 1, "num_gpus": 0, **_keywords(value)}
    _require(len(amounts) == 2, value)
    amounts = {name: number(0, 1024).clean(amount) for name, amount in amounts.items()}
    return _require(all(amount <= 1 or amount == int(amount) for amount in amounts.values()), amounts)


def _weights(value: Any) -> dict[str, float] | list[float]:
    weight = number(-1e6, 1e6)
    if isinstance(value, dict):
        return _require(bool(value), {TEXT.clean(name): weight.clean(each) for name, each in value.items()})
    return _require(bool(value), list_of(weight, "").clean(value))


def _range(value: Any) -> list[float]:
    low, high = list_of(POSITIVE, "", 2).clean(value)
    return _require(low <= high, [low, high])


FRACTION, SIZE, POSITIVE = number(0, 1), number(0, 1e12), number(1e-12, 1e12)
WIDTH, COUNT, LENGTH, WORKERS = whole(1, 16_384), whole(1, 100_000), whole(2, 256), whole(0, 1024)
RANGE = Rule("two positive numbers in order, such as [0.1, 100]", _range)
FLAG = Rule("True or False", lambda value: _require(isinstance(value, bool), value))
TEXT = Rule("a text", lambda value: _require(isinstance(value, str) and value != "", value))
PATH = Rule("a file's path", lambda value: TEXT.clean(os.fspath(value) if isinstance(value, os.PathLike) else value))
IMPORTS = Rule("a list of module:Name, or of classes and functions at the top of a module", _imports)
DEVICES = Rule("['auto'] or a list of devices, such as ['/cpu:0', '/gpu:1']", _devices)
KEYWORDS = Rule("""a dict of JSON values by name, in quotes, such as "{'g': 9.81}\"""", _keywords)
RESOURCES = Rule("""a dict such as "{'num_cpus': 2, 'num_gpus': 0.5}", with whole numbers above 1""", _resources)
WEIGHTS = Rule("""a list of numbers, or a dict of them by name, in quotes, such as "{'speed': 2}\"""", _weights)
PRECISION = Rule("16 or 32", lambda value: int(_require(_real(value) in (16, 32), value)))
