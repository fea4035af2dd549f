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

from nec import registry
from nec.config import Kind, Overrides
from nec.config.constant import Declared
from nec.config.resolve import check_named, constants_file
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
    agents = list(dict.fromkeys(map(registry.agent_name, agents)))
    choices = {**{name: [value] for name, value in base.overrides.values.items()}, **listed}
    variants = [(agent, each) for agent in agents for each in _declarations(agent, choices, base.overrides.sources)]
    for name in choices.keys() - {name for _, (_, declared) in variants for name in declared}:
        chosen = {agent: declared for agent, (_, declared) in variants}
        raise registry.not_declared(name, base.overrides.sources.get(name, "--set"), chosen)
    own = [(agent, _own(choices, parts, declared, base)) for agent, (parts, declared) in variants]
    count = sum(functools.reduce(operator.mul, map(len, lists.values()), 1) for _, lists in own)
    count *= len(envs) * len(presets) * len(seeds)
    if count > MOST_RUNS:
        raise UserError(f"that is {count:,} runs, and a sweep takes {MOST_RUNS:,}. List fewer values.")
    settings = [
        (env, agent, preset, dict(zip(lists, values)))
        for env, (agent, lists), preset in itertools.product(envs, own, presets)
        for values in itertools.product(*lists.values())
    ]
    names = _folder_names(
        [
            [env, agent, *filter(None, [preset != NO_PRESET and preset, base.label])]
            + [f"{name}={values[name]}" for name in listed if name in values]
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
            overrides=Overrides(None if preset == NO_PRESET else preset, values, base.overrides.sources),
        )
        for seed in seeds
        for name, (env, agent, preset, values) in dict(zip(names, settings)).items()
    ]


def _declarations(
    agent: str, choices: Mapping[str, Sequence[Any]], sources: Mapping[str, str]
) -> list[tuple[dict[str, Any], Declared]]:
    """Each combination of the agent's parts, with the constants that it then has."""
    from_file = constants_file(Kind(images=False))[0]
    own = registry.declared_by(agent)
    names = [name for name, each in own.items() if each.rule.find and name in choices]
    combined = [dict(zip(names, values)) for values in itertools.product(*(choices[name] for name in names))]
    for parts in combined:
        for name, value in parts.items():
            check_named(own[name], value, sources.get(name, "--set"), from_file.get(name))
            if not registry.is_importable(own[name].checked(value, "--set")):
                raise UserError(f"a sweep's processes cannot import the class in {name}. Move it to a module.")
    return [(parts, registry.declared_by(agent, {**from_file, **parts})) for parts in combined]


def _own(
    choices: Mapping[str, Sequence[Any]], parts: Mapping[str, Any], declared: Declared, base: Request
) -> dict[str, list[Any]]:
    """A constant goes to those of a sweep's agents and parts that have it."""
    lists = {**choices, **{name: [value] for name, value in parts.items()}}
    return {
        name: [declared[name].checked(value, base.overrides.sources.get(name, "--set")) for value in values]
        for name, values in lists.items()
        if name in declared
    }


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
