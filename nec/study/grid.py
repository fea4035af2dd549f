"""The runs that a sweep's lists stand for."""

from __future__ import annotations

import collections
import dataclasses
import itertools
import re
from pathlib import Path
from typing import Any, Mapping, Sequence

import xxhash

from nec.config import Overrides
from nec.errors import UserError
from nec.request import Request

NO_PRESET = "default"
LONGEST_NAME = 120
MOST_RUNS = 10_000


def split_list(text: str) -> list[str]:
    """Split at commas outside brackets, so that `[64],[64,64]` is two values."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "[(") - (character in "])")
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
    settings = list(itertools.product(envs, agents, presets, *listed.values()))
    if len(settings) * len(seeds) > MOST_RUNS:
        raise UserError(
            f"that is {len(settings) * len(seeds):,} runs, and a sweep takes {MOST_RUNS:,}. List fewer values."
        )
    names = _folder_names(
        [
            [env, agent, *([] if preset == NO_PRESET else [preset]), *map("{}={}".format, listed, values)]
            for env, agent, preset, *values in settings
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
                None if preset == NO_PRESET else preset, {**base.overrides.values, **dict(zip(listed, values))}
            ),
        )
        for seed in seeds
        for name, (env, agent, preset, *values) in dict(zip(names, settings)).items()
    ]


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
