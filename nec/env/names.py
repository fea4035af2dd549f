"""What an environment calls its actions and its features, for explanations."""

from __future__ import annotations

import contextlib
import enum
from typing import Any, Sequence

from nec.env.layers import attribute


def action_names(env: Any, otherwise: list[str]) -> list[str]:
    return _named(env, ("action_names", "get_action_meanings", "actions"), otherwise)


def feature_names(env: Any, otherwise: list[str]) -> list[str]:
    return _named(env, ("feature_names", "observation_names"), otherwise)


def _named(env: Any, places: Sequence[str], otherwise: list[str]) -> list[str]:
    """The first list of texts, enumeration or method that gives one, if it has the right length."""
    for place in places:
        found = attribute(env, place)
        with contextlib.suppress(TypeError):
            items = found() if callable(found) and not isinstance(found, enum.EnumMeta) else found
            names = [getattr(item, "name", item) for item in items]
            if len(names) == len(otherwise) and all(isinstance(name, str) for name in names):
                return names
    return otherwise
