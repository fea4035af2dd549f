"""Imports what a user has named as `module:Name`."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from types import ModuleType
from typing import Any

from nec.core.errors import RunError, UserError


def is_import(name: Any) -> bool:
    return isinstance(name, str) and ":" in name


def import_module(module: str) -> ModuleType:
    if module.partition(".")[0] != "nec" and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # an installed `nec` does not look here by itself
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UserError(
            f"cannot import {module!r}: {error}. Install what is missing, or run from the module's folder."
        ) from error
    except UserError:
        raise
    except Exception as error:
        raise RunError(f"importing {module!r} raised {error!r}") from error


def imported(name: str) -> Any:
    module, _, path = name.rpartition(":")
    try:
        return functools.reduce(getattr, path.split("."), import_module(module))
    except AttributeError:
        raise UserError(f"the module {module!r} has no {path!r}. Correct the name in {name!r}.") from None
