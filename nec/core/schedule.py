"""Constants that change with the step: a number, or a text such as 'linear(1,0,1e5)'."""

from __future__ import annotations

import functools
import math
import re
from typing import Callable, NamedTuple


class _Form(NamedTuple):
    arguments: int
    duration: int  # which of them is a number of steps
    value: Callable[..., float]


def _linear(step: float, start: float, end: float, duration: float) -> float:
    return start + (end - start) * min(step / duration, 1)


_FORMS = {
    "linear": _Form(3, 2, _linear),
    "warmup": _Form(2, 0, lambda step, duration, value: _linear(step, 0, value, duration)),
    "exp": _Form(3, 2, lambda step, start, end, half_life: end + (start - end) * 2 ** (-step / half_life)),
    "horizon": _Form(3, 2, lambda step, start, end, duration: 1 - 1 / _linear(step, start, end, duration)),
}


@functools.lru_cache(maxsize=None)
def parse_schedule(text: str) -> tuple[str, tuple[float, ...]]:
    """The form's name and its arguments. Raises ValueError."""
    match = re.fullmatch(r"\s*(\w+)\s*\((.*)\)\s*", text.lower())
    if not match or match.group(1) not in _FORMS:
        raise ValueError(text)
    name, arguments = match.group(1), tuple(map(float, match.group(2).split(",")))
    form = _FORMS[name]
    if len(arguments) != form.arguments or not all(map(math.isfinite, arguments)) or arguments[form.duration] <= 0:
        raise ValueError(text)
    if name == "horizon" and min(arguments[:2]) < 1:
        raise ValueError(text)
    return name, arguments


def value_at(schedule: float | str, step: float) -> float:
    if not isinstance(schedule, str):
        return schedule
    name, arguments = parse_schedule(schedule)
    return _FORMS[name].value(step, *arguments)
