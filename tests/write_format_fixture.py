"""Writes this stack's tiny runs for a new format version or a new agent: `python -m tests.write_format_fixture`.

Runs of a released format are never written again: they prove that it still opens.
"""

import os
import shutil
import tempfile

import numpy as np

import nec
from nec.graph.tensorflow import VERSION
from nec.registry import AGENTS
from nec.storage.checkpoint import FORMAT_VERSION
from tests.helpers import EPISODIC_AGENTS, ROOT, decision_numbers, tiny

if __name__ == "__main__":
    os.chdir(tempfile.mkdtemp())
    for agent in AGENTS:
        name = f"{agent}_tf{VERSION[0]}"
        home = ROOT / "tests" / f"format_{FORMAT_VERSION}" / name
        if home.exists():
            continue
        sizes = {"DND_KEY_SIZE": 4, "FCS": [4], "DYN_DETER": 4, "DYN_HIDDEN": 4, "DYN_STOCH": 2}
        constants = tiny(agent, EVAL_EPISODES=1, LEARNING_START_STEP=100, DND_LR=0.01 * (agent == "nec"), **sizes)
        env, features = ("CartPole-v1", 4) if agent in EPISODIC_AGENTS else ("Pendulum-v1", 3)
        folder = nec.train(env, agent=agent, steps=300, outdir=name, **constants)
        observations = np.random.default_rng(0).normal(size=(5, 1, features)).astype(np.float32) / 10
        values = decision_numbers(nec.load(name).agent, observations)
        nec.JsonLogger(folder / "expected_values.json").plot(observations=observations, q=values)
        shutil.copytree(folder, home, ignore=shutil.ignore_patterns(".*", "open_loop"))
