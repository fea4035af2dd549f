"""The runs that a sweep's lists stand for."""

from __future__ import annotations

import collections
import dataclasses
import functools
import itertools
import operator
import re
from pathlib import Path
from typing import Any, Mapping, Sequence

import xxhash

from nec.config import Overrides
from nec.config.presets import check_names
from nec.config.resolve import check_belonging, names_of
from nec.core.errors import UserError
from nec.run.request import Request

NO_PRESET = "default"
LONGEST_NAME = 120
MOST_RUNS = 10_000


def split_list(text: str) -> list[str]:
    """Split at commas outside brackets, so that `[64],[64,64]` is two values."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "[({") - (character in "])}")
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    items = [item.strip() for item in items]
    if not all(items):
        raise UserError(f"the list {text!r} has an empty item. Write it as A,B with no space.")
    return list(dict.fromkeys(items))


def combinations(
    base: Request,
    study: Path,
    logs: Path,
    envs: Sequence[str],
    agents: Sequence[str],
    presets: Sequence[str],
    seeds: Sequence[int],
    listed: Mapping[str, Sequence[Any]],
) -> list[Request]:
    """Seed by seed, so that an unfinished sweep already has a little of everything."""
    for agent in agents:
        check_names(agent, None)
    check_belonging({**base.overrides.values, **listed}, *agents)
    own = {agent: _own(agent, listed) for agent in agents}
    variants = sum(functools.reduce(operator.mul, map(len, lists.values()), 1) for lists in own.values())
    count = len(envs) * len(presets) * len(seeds) * variants
    if count > MOST_RUNS:
        raise UserError(f"that is {count:,} runs, and a sweep takes {MOST_RUNS:,}. List fewer values.")
    settings = [
        (env, agent, preset, dict(zip(own[agent], values)))
        for env, agent, preset in itertools.product(envs, agents, presets)
        for values in itertools.product(*own[agent].values())
    ]
    names = _folder_names(
        [
            [env, agent, *([] if preset == NO_PRESET else [preset]), *map("{}={}".format, values, values.values())]
            for env, agent, preset, values in settings
        ]
    )
    return [
        dataclasses.replace(
            base,
            env=env,
            agent=agent,
            seed=seed,
            outdir=str(study.absolute() / f"{name}_seed{seed}"),
            logdir=str(logs.absolute() / f"{name}_seed{seed}"),
            overrides=Overrides(
                None if preset == NO_PRESET else preset, {**_own(agent, base.overrides.values), **values}
            ),
        )
        for seed in seeds
        for name, (env, agent, preset, values) in dict(zip(names, settings)).items()
    ]


def _own(agent: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """A constant goes to those of a sweep's agents that have it."""
    return {name: value for name, value in values.items() if name in names_of(agent)}


def _folder_names(parts: list[list[str]]) -> list[str]:
    """Safe on any file system. Names that this would make alike get a hash of their full text."""
    full = ["_".join(words) for words in parts]
    safe = [
        "_".join(re.sub(r"[^\w.=+-]+", "-", word).replace("=-", "=").strip("-.") for word in words) for words in parts
    ]
    meanings = collections.defaultdict(set)
    for name, text in zip(safe, full):
        meanings[name[:LONGEST_NAME].lower()].add(text)
    return [
        name
        if len(name) <= LONGEST_NAME and len(meanings[name.lower()]) == 1
        else f"{name[:LONGEST_NAME]}_{xxhash.xxh32_hexdigest(text.encode())}"
        for name, text in zip(safe, full)
    ]
