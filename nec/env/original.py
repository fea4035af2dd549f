"""Copies of an environment that the user has made, with all that they have changed in it."""

from __future__ import annotations

import contextlib
import copy
from typing import Any

import cloudpickle

from nec.core.errors import UserError
from nec.env.description import NUMBERS, attributes_of, refers_to_itself
from nec.env.layers import layers_of
from nec.env.libraries import gym


class Original:
    """Call it for a copy. It can be sent to a worker."""

    def __init__(self, env: Any) -> None:
        self._env, self._wanted = env, attributes_of(env)
        # Such a layer is copied by calling its constructor again, so its attributes have to travel beside it.
        self._attributes = [
            _copyable(vars(layer)) if isinstance(layer, gym.utils.EzPickle) else {} for layer in layers_of(env)
        ]

    def __call__(self) -> Any:
        whole = (self._env, self._attributes)
        try:
            is_tangled = refers_to_itself(self._env)
            env, attributes = cloudpickle.loads(cloudpickle.dumps(whole)) if is_tangled else copy.deepcopy(whole)
        except Exception as error:
            raise UserError(f"this environment cannot be copied: {error}. Pass a function that makes it.") from error
        for layer, own in zip(layers_of(env), attributes):
            vars(layer).update(own)
        wanted, found = self._wanted, attributes_of(env)
        for name in sorted(wanted.keys() & found.keys()):
            if wanted[name] != found[name] and "None" not in (wanted[name], found[name]):  # None: a dropped cache
                raise UserError(
                    f"copying this environment turns its {name} from {wanted[name]} into {found[name]}. "
                    "Pass a function that makes it.".replace(NUMBERS, "")
                )
        return env


def _copyable(attributes: dict[str, Any]) -> dict[str, Any]:
    """A simulator's handles are not, and the copy keeps those that its constructor has made."""
    kept = {}
    for name, value in attributes.items():
        with contextlib.suppress(Exception):
            copy.deepcopy(value)
            kept[name] = value
    return kept
