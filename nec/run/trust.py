"""A saved run is data, and may have come from anybody. What could import or write is taken only from the user."""

from __future__ import annotations

import os
import re
import shlex
from typing import Any, Mapping

from nec.config.constant import IMPORTED, Declared
from nec.core.errors import NotNamed, UserError
from nec.core.imports import is_import
from nec.core.state import State
from nec.env.atari import parse_atari_id

_PATH_OR_IMPORT = re.compile(r"[/\\:~$]|\w\.[A-Za-z_]|^\.[A-Za-z_.]|^\.$")
_PLACE = re.compile(r"path|file|dir(ectory|s)?$|dir_|folder|module|import|entry_point|command", re.IGNORECASE)


def saved_env(saved: State) -> str:
    env = saved["env"]
    if not saved["env_is_id"]:
        raise UserError(f"this run trained on a {env} object, not on an id. Give its environment again.")
    if is_import(env) and not parse_atari_id(env):
        raise NotNamed(
            f"this run's environment would import {env.rpartition(':')[0]!r}", _flag("--env", env), f"env={env!r}"
        )
    return env


def saved_agent(saved: State) -> str:
    agent = saved["agent"]
    if is_import(agent):
        raise NotNamed(f"this run's agent would import {agent!r}", _flag("--agent", agent), f"agent={agent!r}")
    return agent


def check_keywords(keywords: Mapping[str, Any]) -> None:
    """Numbers and plain words are taken over. An environment may open, write or import whatever else it is given."""
    doubtful = _doubtful(keywords, "")
    if doubtful is not None:
        cause = f"this run's ENV_KWARGS hold {doubtful!r}, which may be a file to write or a module to import"
        raise NotNamed(cause, _flag("--set", f"ENV_KWARGS={dict(keywords)!r}"), f"ENV_KWARGS={dict(keywords)!r}")


def _doubtful(value: Any, name: str) -> str | None:
    if isinstance(value, str):
        return value if _PATH_OR_IMPORT.search(value) or _PLACE.search(name) or os.path.lexists(value) else None
    if isinstance(value, Mapping):
        found = [each for key, item in value.items() for each in (_doubtful(item, key), key if "/" in key else None)]
    else:
        found = [_doubtful(item, name) for item in value] if isinstance(value, list) else []
    return next((each for each in found if each is not None), None)


def _flag(name: str, value: str) -> str:
    return f"{name} {shlex.quote(value)}"


def flags_to_name(saved: State, declared: Declared) -> list[str]:
    """All that a command needs to open this run, beside the run's name."""
    constants = saved["constants"]
    names = [
        name
        for name, each in declared.items()
        if (each.rule.find and is_import(constants[name])) or (IMPORTED in each.tags and constants[name])
    ]
    flags = [_flag("--agent", saved["agent"])] * is_import(saved["agent"])
    flags += [_flag("--env", saved["env"])] * (is_import(saved["env"]) and not parse_atari_id(saved["env"]))
    flags += [_flag("--set", f"{name}={constants[name]}") for name in names]
    keywords = constants["ENV_KWARGS"]
    return flags + [_flag("--set", f"ENV_KWARGS={keywords!r}")] * (_doubtful(keywords, "") is not None)
