"""Reads constants from files and from the command line."""

from __future__ import annotations

import ast
import json
import runpy
import types
from pathlib import Path
from typing import Any

from nec.config.constant import standard_names
from nec.core.errors import UserError

MAX_FILE_BYTES = 1_000_000
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def parse_value(text: str) -> Any:
    """A Python literal, or else a bare word."""
    text = text.strip()
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return _WORDS.get(text.lower(), text)


def split_assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise UserError(f"--set {text!r} has no value. Write it as --set NAME=VALUE.")
    return name.strip(), value


def read_constants(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"there is no constants file {path}. Give a .py file or a run's constants.json.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over 1 MB, the limit for a constants file. Is it the right file?")
    readers = {".json": _read_json, ".py": _read_python}
    if path.suffix.lower() not in readers:
        raise UserError(f"{path} is not a constants file: its name must end in .py or .json.")
    return standard_names(readers[path.suffix.lower()](path), str(path))


def _read_json(path: Path) -> dict[str, Any]:
    def without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        values = dict(pairs)
        for name, value in pairs:
            if values[name] != value and value == value:
                raise UserError(f"{path}: {name} is given twice, with different values. Keep one.")
        return values

    try:
        values = json.loads(path.read_bytes(), object_pairs_hook=without_conflicts)
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(
            f"{path} cannot be read as JSON: {error}. JSON has double quotes, no comments and no trailing comma."
        ) from error
    if not isinstance(values, dict):
        raise UserError(f'{path} must hold one object, such as {{"GAMMA": 0.99}}.')
    return values


def _read_python(path: Path) -> dict[str, Any]:
    """The file is run. All its plain values must be constants, so that a misspelt one is not passed over."""
    try:
        names = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise UserError(f"running {path} failed with {type(error).__name__}: {error}. Correct the file.") from error
    return {
        name: value
        for name, value in names.items()
        if not (name.startswith("_") or name == "annotations" or _is_helper(name, value))
    }


def _is_helper(name: str, value: Any) -> bool:
    """A module, a function or a class, unless that is given to a constant as a part."""
    is_part = isinstance(value, type) and name.isupper() and name != value.__name__
    return isinstance(value, types.ModuleType) or (callable(value) and not is_part)
