import contextlib
import gc
import json
import multiprocessing
import os
import subprocess
import sys
import types
from pathlib import Path

import numpy as np

import nec
from nec.cli import main
from nec.config import Constants, Overrides
from nec.core.devices import CPU
from nec.core.files import replacing
from nec.core.imports import imported
from nec.core.state import Blocks
from nec.episodic.memory.answer import answer
from nec.episodic.memory.dnd import DND, Entries, MemorySettings, RowStep
from nec.graph.noise import Noise
from nec.graph.parameters import Parameters
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from nec.registry import KERNELS, declared_by
from nec.run.plan import new_plan
from nec.run.request import Request
from nec.storage.checkpoints import open_latest

ROOT = Path(__file__).parent.parent
TOY = "tests.toy_envs:"
EPISODIC_AGENTS = ("nec", "mfec")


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
    gc.freeze()  # as in conftest.py
    os.chdir(folder)
    sys.exit(function(*arguments) or 0)


def in_new_process(function, *arguments):
    """The exit status of a function. The process is forked from one that has done the slow imports, and no more."""
    context = multiprocessing.get_context("forkserver")
    slow = ["nec.run.experiment", "nec.episodic.assemble", "nec.episodic.sight.sight", "tensorboard.summary"]
    context.set_forkserver_preload(slow)
    process = context.Process(target=_call_in, args=(os.getcwd(), function, arguments))
    process.start()
    process.join(300)
    return process.exitcode


def before_checkpoint_writes(callback):
    """A stand-in for `nec.storage.checkpoint.replacing` that calls back before each write."""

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


_CONVS = {"CONVS": [(8, 8, 4)]}  # four filters can all be dead from the start
_DREAMER = {
    **{"DYN_DETER": 16, "DYN_HIDDEN": 16, "DYN_STOCH": 4, "FCS": [16], "CNN_DEPTH": 2},
    **{"SEQUENCE_LENGTH": 3, "IMAG_HORIZON": 2, "BATCH_SIZE": 8, "PRETRAIN": 3, "UPDATE_INTERVAL": 10},
}
# Constants under which each agent builds at once and learns early, and what they add on images
TINY = {
    "dqn": ({"FCS": [16], "BATCH_SIZE": 8, "TARGET_UPDATE_INTERVAL": 10, "EPSILON_SCHEDULE": 0.3}, _CONVS),
    "ppo": ({"FCS": [16], "ROLLOUT_STEPS": 70, "BATCH_SIZE": 32, "PPO_EPOCH": 2}, _CONVS),
    "sac": ({"FCS": [16], "BATCH_SIZE": 8, "UPDATE_INTERVAL": 4}, _CONVS),
    "recurrent-sac": ({"FCS": [16], "BATCH_SIZE": 4, "RECURRENT_SIZE": 4, "SEGMENT_LEN": 4}, _CONVS),
    "dreamer": (_DREAMER, {}),
    "dreamer-v2": ({**_DREAMER, "DYN_DISCRETE": 4}, {}),
}


def tiny(agent, on_images=False, **constants):
    """Those of `constants` that the agent has, over its smallest ones."""
    always, for_images = TINY.get(agent, ({}, {}))
    own = {name: value for name, value in constants.items() if name in declared_by(agent)}
    return {**always, **(for_images if on_images else {}), **own}


def played(env, agent, steps, envs=1, **constants):
    """A tiny agent that has seen `steps` steps of a toy environment. It learns only if told when to start."""
    name, options = env if isinstance(env, tuple) else (env, {})
    assert set(constants) <= set(declared_by(agent))
    waiting = {"LEARNING_START_STEP": 10**6, "ROLLOUT_STEPS": 10**6, "NORMALIZE_OBSERVATIONS": False}
    values = {**tiny(agent, "Dot" in name, **waiting), "ENV_KWARGS": options, **constants}
    plan = new_plan(Request(name, agent, envs=envs, overrides=Overrides(None, values)), None)
    built = nec.make_agent(plan.spec, plan.constants, gpu=-1)
    trainer = nec.Trainer([plan.make_env(contextlib.ExitStack()) for _ in range(envs)], built, steps)
    while trainer.counters.step < steps:
        trainer.step()
    return built


def decision_numbers(agent, observations):
    """All that an agent works out on its way to acting."""
    count = len(observations)
    carry, rng = agent.initial_carry(count), np.random.default_rng(0)
    decision = agent.act(observations, np.ones(count, bool), carry, 0, rng, training=False)
    if "q" in decision.extras:
        return decision.extras["q"]
    return np.column_stack(
        [decision.actions, decision.carry["state"], decision.extras.get("log_prob", np.zeros(count))]
    )


def networks(agent):
    return agent.get_weights()["networks"]


def set_networks(agent, change):
    """`change(name, value)` gives each weight's new value, or None to leave it."""
    weights = agent.get_weights()
    for name, value in weights["networks"].items():
        new = change(name, value)
        value[...] = value if new is None else new
    agent.set_weights(weights)


def constant_outputs(agent, biases):
    """Make each named network give its bias, whatever its input."""
    values = {
        f"{name}/output/{part}": each for name, bias in biases.items() for part, each in (("kernel", 0), ("bias", bias))
    }
    assert set(values) <= set(networks(agent))
    set_networks(agent, lambda name, _: values.get(name))


def differentiate(agent, batch):
    """Each weight's gradient, and the outputs. The noise is the same every time."""
    vector, outputs = agent.descent.gradient(agent.completed(batch, np.random.default_rng(0)))
    weights = [each for objective in agent.descent.objectives for each in objective.variables]
    pieces = np.split(vector, np.cumsum([each.shape.num_elements() for each in weights]))
    return {each.op.name: piece for each, piece in zip(weights, pieces)}, outputs


def moved(before, after):
    """The first part of the name of each weight that differs."""
    return {name.split("/")[0] for name in before if (before[name] != after[name]).any()}


def evaluate(build):
    """The values of the tensors that `build(parameters, noise)` makes."""
    with tf.Graph().as_default(), tf.Session() as session:
        parameters = Parameters(np.random.default_rng(0), "glorot")
        tensors = build(parameters, Noise(tf.constant(0, tf.int64)))
        session.run([tf.assign(parameters.variables[name], value) for name, value in parameters.first_values.items()])
        return session.run(tensors)


class Memory:
    """One DND in a graph of its own, with the loss sum((Q - target)^2)."""

    def __init__(self, kernel="inverse", delta=0.001, **settings):
        graph, similarity = tf.Graph(), imported(KERNELS[kernel])(Constants(DND_DELTA=delta)).similarity
        with graph.as_default():
            self.dnd = dnd = DND("dnd0", CPU, MemorySettings(**settings))
            queries, targets = tf.placeholder(tf.float32, [None, dnd.settings.key_size]), tf.placeholder(tf.float32)
            lookup = dnd.lookup(queries)
            value = answer(similarity, queries, lookup, lookup.rows < dnd.settings.capacity).value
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
