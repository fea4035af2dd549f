import contextlib
import json
import multiprocessing
import os
import subprocess
import sys
import types
from pathlib import Path

import numpy as np

import nec
from nec.checkpoints import open_latest
from nec.cli import main
from nec.files import replacing
from nec.graph.devices import CPU
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from nec.memory.dnd import DND, Entries, MemorySettings, RowStep
from nec.memory.kernel import answer
from nec.state import Blocks

ROOT = Path(__file__).parent.parent
TOY = "tests.toy_envs:"


def flags(**constants):
    return [word for name, value in constants.items() for word in ("--set", f"{name}={value}")]


def train(*arguments, **constants):
    """The exit status of `nec train`, run in this process."""
    return main(["train", *map(str, arguments), *flags(**constants)])


def command(*arguments):
    """The words and options that start `nec` in a new process."""
    return [sys.executable, "-m", "nec", *map(str, arguments)], {"env": {**os.environ, "PYTHONPATH": str(ROOT)}}


def run_python(code, **environment):
    variables = {**os.environ, "PYTHONPATH": str(ROOT), **environment}
    return subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True, text=True, timeout=300)


def _call_in(folder, function, arguments):
    os.chdir(folder)
    sys.exit(function(*arguments) or 0)


def in_new_process(function, *arguments):
    """The exit status of a function. The process is forked from one that has done the slow imports, and no more."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["nec.experiment", "nec.agents.episodic.agent", "tensorboard.summary"])
    process = context.Process(target=_call_in, args=(os.getcwd(), function, arguments))
    process.start()
    process.join(300)
    return process.exitcode


def before_checkpoint_writes(callback):
    """A stand-in for `nec.checkpoint.replacing` that calls back before each write."""

    @contextlib.contextmanager
    def watched(*paths):
        with replacing(*paths) as file:
            yield types.SimpleNamespace(write=lambda data: (callback(), file.write(data)))

    return watched


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def snapshot(folder):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def plain(state):
    """A state with its arrays as bytes, for comparing."""
    if isinstance(state, Blocks):
        return b"".join(block.tobytes() for _, block in state)
    if isinstance(state, np.ndarray):
        return state.tobytes()
    if isinstance(state, dict):
        return {name: plain(value) for name, value in state.items()}
    return [plain(value) for value in state] if isinstance(state, (list, tuple)) else state


def outcome(run):
    """All of a run that must not depend on the clock."""
    folder = Path("results", run)
    with contextlib.closing(open_latest(folder / "checkpoints")) as checkpoint:
        agent = plain(checkpoint.content["agent"])
    return {"agent": agent, **{name: (folder / f"{name}.json").read_bytes() for name in ("train", "evaluation")}}


def board_scalars(folder, tag):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(folder), purge_orphaned_data=False).Reload()
    return [(event.step, event.value) for event in events.Scalars(tag)]


def make_agent(env, agent="nec", preset=None, seed=0, **constants):
    return nec.make_agent(env.spec, nec.default_constants(env.spec, agent, preset, **constants), seed, gpu=-1)


class Memory:
    """One DND in a graph of its own, with the loss sum((Q - target)^2)."""

    def __init__(self, kernel="inverse", delta=0.001, **settings):
        graph = tf.Graph()
        with graph.as_default():
            self.dnd = dnd = DND("dnd0", CPU, MemorySettings(**settings))
            queries, targets = tf.placeholder(tf.float32, [None, dnd.settings.key_size]), tf.placeholder(tf.float32)
            lookup = dnd.lookup(queries)
            value = answer(kernel, delta, queries, lookup, lookup.rows < dnd.settings.capacity).value
            loss = tf.reduce_sum(tf.square(value - targets))
            gradients = tf.gradients(loss, [queries, lookup.keys, lookup.values])
            if dnd.settings.learning_rate:
                step = dnd.row_step(lookup, *gradients[1:])
                moved, effect = dnd.take_step(RowStep(*step))
        session = Session(graph, [CPU])
        dnd.bind(session)
        self._lookup = session.function([queries], [value, lookup.rows])
        if all(gradient is not None for gradient in gradients):
            self.gradients = session.function([queries, targets], gradients)
        if dnd.settings.learning_rate:
            self._step = session.function([queries, targets], step)
            self._take = session.function(step, [moved], [effect])

    def write(self, states, keys, returns):
        zeros = np.zeros(len(states), int)
        return self.dnd.write(Entries(np.array(states), np.array(keys, np.float32), np.array(returns), zeros, zeros))

    def q(self, queries):
        return self._lookup(queries)[0]

    def neighbours(self, queries):
        return self._lookup(queries)[1]

    def use(self, queries):
        self.dnd.touch(self.neighbours(queries))

    def learn(self, queries, targets):
        step = self._step(queries, targets)
        self.dnd.follow(step[0], *self._take(*step))

    @property
    def keys(self):
        return self.dnd.keys.read(np.arange(len(self.dnd)))

    @property
    def values(self):
        return self.dnd.values.read(np.arange(len(self.dnd)))
