"""Our side of the speed benchmarks: an agent in the middle of a long run."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any, Callable

import filelock
import numpy as np

import nec
from benchmarks.common import ROOT
from benchmarks.real_keys import GAME, paper_constants, real_keys
from nec.episodic.assemble import Nec
from nec.episodic.memory.answer import Neighbours
from nec.episodic.memory.dnd import DND, Entries
from nec.graph.tensorflow import tf
from nec.log import RunLogs
from nec.storage.checkpoint import Checkpoint, write_checkpoint

FILL_BATCH = 256
SETTLING_AUDITS = 12
SETTLING_GAMES = 16
SETTLING_SHARE = 0.05


def fill(agent: Nec, entries: int) -> None:
    """Give every memory the first real keys, through its ordinary writes, with random values.

    The result is cached, since filling takes minutes. Each memory then gets its own copy.
    """
    size = entries // len(agent.memories)
    cache = ROOT / ".cache" / f"memory_{size}" / "memory.ckpt"
    cache.parent.mkdir(exist_ok=True)
    with filelock.FileLock(cache.with_name("lock")):  # contestants start together
        if not cache.exists():
            first = nec.make_agent(agent.spec, paper_constants(), gpu=-1).memories[0]
            keys, rng = real_keys(), np.random.default_rng(0)
            for start in range(0, size, FILL_BATCH):
                ids = np.arange(start, min(start + FILL_BATCH, size))
                first.write(Entries(ids + 2**62, keys[ids], rng.uniform(0, 200, len(ids)), ids, np.full(len(ids), -1)))
            write_checkpoint(cache, first.get_weights())
    checkpoint = Checkpoint(cache)
    for memory in agent.memories:
        memory.set_weights(checkpoint.content)
    checkpoint.close()


def _settle_probes(agent: Nec) -> None:
    """A real run would have tuned them on its way to this size, over many games: some are far harder than others."""
    env, rng, observations = nec.EnvWrapper(GAME, 4), np.random.default_rng(2), []
    for game in range(SETTLING_GAMES):
        env.reset(game)
        while not env.step(int(rng.integers(env.spec.actions))).last:
            observations += [env.observation] if rng.random() < SETTLING_SHARE else []
    keys, first = agent.estimate(np.array(observations)).keys, agent.memories[0]
    for memory in agent.memories:
        assert memory.index is not None and first.index is not None
        memory.index.probes = first.index.probes
    for _ in range(SETTLING_AUDITS):
        recall = first.recall(keys[rng.choice(len(keys), 64, replace=False)])
        for index in (memory.index for memory in agent.memories if memory.index is not None):
            index.steer(recall, agent.constants.DND_RECALL)


def _played_keys(agent: Nec, rng: np.random.Generator) -> np.ndarray:
    ids = rng.integers(agent.replay.oldest + agent.spec.window, agent.replay.count, 64)
    return agent.estimate(agent.replay.observations(ids)).keys


def _without_memory() -> None:
    """The floor: nothing is searched or stored, and every lookup gives the same two neighbours."""

    def lookup(memory: DND, queries: tf.Tensor, _rows: tf.Tensor | None = None) -> Neighbours:
        rows = tf.zeros_like(queries[:, :2], tf.int32) + tf.range(2)
        return Neighbours(rows, tf.one_hot(rows, memory.settings.key_size), tf.cast(rows, tf.float32))

    DND.lookup = lookup  # type: ignore[method-assign, assignment]
    DND.write = lambda memory, entries: 0  # type: ignore[method-assign, assignment]


def warmed_up(
    game: str,
    preset: str | None,
    entries: int = 0,
    envs: int = 1,
    floor: bool = False,
    warm_up: int = 2000,
    **changes: Any,
) -> tuple[Callable[[], int], Callable[[], dict[str, Any]]]:
    """A function that makes one whole training step, and one that reports on the agent."""
    if floor:
        _without_memory()
        changes["DND_LR"] = 0
    wrappers = [nec.EnvWrapper(game, 4 if game == GAME else 1, life_ends_return=True) for _ in range(envs)]
    # In a real run the queries come from the same play as the entries, and these entries come from random play.
    # The agent makes every lookup, whether or not it then acts at random.
    random_play = {"EXPLORATION_TYPE": "constant", "EXPLORATION_EPSILON": 1}
    schedule = random_play if entries else {"EXPLORATION_START_STEP": 0, "EXPLORATION_DURATION": 2000}
    constants = nec.default_constants(
        wrappers[0].spec, preset=preset, LEARNING_START_STEP=warm_up, **schedule, **changes
    )
    agent = nec.make_agent(wrappers[0].spec, constants, gpu=-1)
    if entries and not floor:
        fill(agent, entries)
        agent.replay._frames[:] = 1  # as much RAM as a full replay
    folder = Path(tempfile.mkdtemp())
    trainer = nec.Trainer(wrappers, agent, 10**9, logs=RunLogs(folder, nec.TfBoardLogger(folder)))
    while trainer.counters.step < warm_up + 4 * constants.UPDATE_INTERVAL:
        trainer.step()
    if entries and not floor and constants.DND_SEARCH == "auto":
        _settle_probes(agent)
    rng, seen = np.random.default_rng(1), dict(trainer.counters.seconds)

    def advance() -> int:
        trainer.step()
        return envs

    def details() -> dict[str, Any]:
        stages = {stage: total - seen[stage] for stage, total in trainer.counters.seconds.items()}
        seen.update(trainer.counters.seconds)
        memory = agent.memories[rng.integers(len(agent.memories))]
        recall = memory.recall(_played_keys(agent, rng)) if memory.index is not None and len(memory) else None
        probes = memory.index.probes if memory.index is not None else None
        return {"stages": stages, "recall": recall, "probes": probes, "entries": sum(map(len, agent.memories))}

    return advance, details
