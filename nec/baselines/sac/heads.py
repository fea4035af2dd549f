"""The heads of recurrent SAC's critics: the reward's components, survival if it is paid, and entropy."""

from __future__ import annotations

from typing import Any, Mapping

from nec.core.experience import Spec


def pays_survival(constants: Mapping[str, Any]) -> bool:
    return bool(constants["ALIVE_BONUS"] or constants["FALL_PENALTY"])


def head_weights(spec: Spec, constants: Mapping[str, Any]) -> list[tuple[str, float]]:
    names, weights = spec.components or ("reward",), constants["Q_WEIGHTS"]
    if isinstance(weights, Mapping):
        weights = [weights[name] for name in names]
    survival = [("survival", 1.0)] if pays_survival(constants) else []
    return [*zip(names, weights or [1.0] * len(names)), *survival, ("entropy", 1.0)]
