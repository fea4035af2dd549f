"""Combines the sources of constants, and checks the result."""

from __future__ import annotations

import importlib.util
import shlex
from pathlib import Path
from typing import Any, Mapping

from nec.config.constant import IMPORTED, UNSET, Constant, Constants, Declared, Kind, Overrides, by_name, earlier_values
from nec.config.files import read_constants
from nec.config.loop import LOOP
from nec.config.needs import Needs
from nec.core.errors import NotNamed, UserError
from nec.core.imports import is_import

SAVED = "the run's constants"


def constants_file(kind: Kind) -> tuple[dict[str, Any], str]:
    """The values in atari_constants.py or box_constants.py, and its path."""
    module = importlib.util.find_spec("atari_constants" if kind.images else "box_constants")
    assert module is not None and module.origin is not None
    return read_constants(Path(module.origin)), module.origin


def declarations(needs: type[Needs], values: Mapping[str, Any]) -> Declared:
    """The loop's, the agent's, and those of the parts that `values` choose. This imports the parts."""
    declared = by_name([*LOOP.values(), *needs.declares])
    for choosing in [constant for constant in declared.values() if constant.rule.find and constant.name in values]:
        for constant in _brought_by(choosing, values[choosing.name]):
            if declared.setdefault(constant.name, constant) != constant:
                raise UserError(f"the part in {choosing.name} declares {constant.name}, which is taken. Rename it.")
    return declared


def _brought_by(choosing: Constant, value: Any) -> list[Constant]:
    assert choosing.rule.find is not None
    part = choosing.rule.find(choosing.checked(value, "the choice of parts"))
    return list(part.declares) if part else []


def resolve(
    needs: type[Needs], kind: Kind, overrides: Overrides, saved: Mapping[str, Any] | None = None
) -> tuple[Constants, Declared]:
    """Later sources win: the constants file, the agent's own defaults, a loaded run's, the preset, the user's.

    Values that nothing declares are left out, and are the caller's to refuse.
    """
    from_file, path = constants_file(kind)
    own = by_name([*LOOP.values(), *needs.declares])
    # The file is NEC's, so another agent's constant of the same name keeps its own default.
    layers = [
        (path, {**earlier_values(each for each in own.values() if each.default_for(kind) is UNSET), **from_file}),
        (needs.__name__, {**_defaults(by_name(needs.declares), kind), **needs.variant(kind)}),
        (SAVED, with_earlier_values(saved, own) if saved else {}),
        (f"the preset {overrides.preset}", needs.presets(kind)[overrides.preset] if overrides.preset else {}),
        *((overrides.sources.get(name, "--set"), {name: value}) for name, value in overrides.values.items()),
    ]
    values = {name: value for _, layer in layers for name, value in layer.items()}
    sources = {name: source for source, layer in layers for name in layer}
    for name, constant in own.items():
        if (constant.rule.find or IMPORTED in constant.tags) and name in values:
            values[name] = constant.checked(values[name], sources[name])
            check_named(constant, values[name], sources[name], from_file.get(name))
    declared = declarations(needs, values)
    if saved:
        kept = {name: value for name, value in values.items() if name in own and saved.get(name) == value}
        values.update(_lacking(saved, declarations(needs, kept), own, sources))
    values = {**_defaults(declared, kind), **values}
    missing = ", ".join(name for name in declared if name not in values)
    if missing:
        raise UserError(f"{path} does not define {missing}. Add the values there, or give each Constant a default.")
    checked = {name: each.checked(values[name], sources.get(name, "its default")) for name, each in declared.items()}
    return Constants(checked), declared


def _defaults(declared: Declared, kind: Kind) -> dict[str, Any]:
    return {name: each.default_for(kind) for name, each in declared.items() if each.default_for(kind) is not UNSET}


def _lacking(saved: Mapping[str, Any], declared: Declared, own: Declared, sources: Mapping[str, str]) -> dict[str, Any]:
    """The earlier values of the constants that a saved run's parts have gained since, unless they are given."""
    gained = earlier_values(each for name, each in declared.items() if name not in own and name not in saved)
    return {name: value for name, value in gained.items() if name not in sources}


def check_named(constant: Constant, value: Any, source: str, in_file: Any) -> None:
    """A saved run and a JSON file are data, and may have come from anybody."""
    value = constant.checked(value, source)
    imports = bool(value) if IMPORTED in constant.tags else is_import(value)
    if imports and value != in_file and (source == SAVED or source.lower().endswith(".json")):
        flag = f"--set {shlex.quote(f'{constant.name}={value}')}"
        raise NotNamed(f"{constant.name} in {source} would import {value}", flag, f"{constant.name}={value!r}")


def with_earlier_values(saved: Mapping[str, Any], declared: Declared) -> dict[str, Any]:
    """A saved run's constants, with what it implies for those that came after it. The one migration."""
    earlier = earlier_values(each for name, each in declared.items() if name not in saved)
    return {**saved, **{name: declared[name].checked(value, "its `before`") for name, value in earlier.items()}}


def first_change(saved: Mapping[str, Any], asked: Mapping[str, Any], declared: Declared, names: list[str]) -> str:
    """How the first of these constants differs from a saved run's, or "" if none does. The one comparison."""
    saved = with_earlier_values(saved, declared)
    for name in names:
        if name not in saved:
            return f"no {name}, whose declaration does not say with `before` what that means"
        if saved[name] != asked[name]:
            return f"{name} = {saved[name]!r}, not {asked[name]!r}"
    return ""
