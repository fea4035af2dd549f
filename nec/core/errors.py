"""The two ways in which a command fails."""

from __future__ import annotations

import difflib
from typing import Iterable


class UserError(Exception):
    """The input is wrong. The message names the cause and the fix; the command exits with 2."""


class RunError(Exception):
    """A run cannot go on. The message names the source; the command exits with 1."""


def unknown(kind: str, name: str, known: Iterable[str], hint: str = "") -> UserError:
    """The error for a name that does not exist, suggesting the nearest ones that do."""
    by_lower_case = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(name.lower(), list(by_lower_case), n=3)
    if nearest:
        hint = "Did you mean " + " or ".join(by_lower_case[option] for option in nearest) + "?"
    return UserError(f"unknown {kind} {name!r}. " + (hint or f"Choose from: {', '.join(by_lower_case.values())}."))


def missing_extra(user: str, extra: str, error: ImportError) -> UserError:
    return UserError(f'{user} needs the {extra} extra ({error}). Install it in a clone with: pip install ".[{extra}]"')


class NotNamed(UserError):
    """Saved data asks for an import or a path, and only the user may. `flag` and `argument` would name it."""

    def __init__(self, cause: str, flag: str, argument: str) -> None:
        super().__init__(f"{cause}. If you trust that, name it yourself: add {flag} or, in Python, {argument}.")
        self.cause, self.flag = cause, flag


def printable(text: str) -> str:
    """Control characters are spelled out, so that a name cannot steer a terminal or break an SVG."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
