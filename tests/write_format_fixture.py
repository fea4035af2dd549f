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

SIZES = {"DND_KEY_SIZE": 4, "FCS": [4], "DYN_DETER": 4, "DYN_HIDDEN": 4, "DYN_STOCH": 2}
FEW_ROWS = {"REPLAY_BUFFER_SIZE": 120, "N_STEP": 10, "DND_CAPACITY": 30, "Q_HEAD_FCS": [4], "FCS": []}
RUNS = {
    **{
        agent: {"agent": agent, "env": "CartPole-v1" if agent in (*EPISODIC_AGENTS, "dqn") else "Pendulum-v1"}
        for agent in AGENTS
    },
    "nec-images": {"agent": "nec", "env": "Qbert", "IMAGE_SIZE": 12, "CONVS": [(2, 4, 2)], "EVAL_MAX_STEPS": 50},
    "nec-head": {"agent": "nec", "env": "Acrobot-v1", "Q_HEAD_FCS": [4]},
    "nec-things": {"agent": "nec", "env": "Pong", "steps": 2200, "IMAGE_SIZE": 12, "TIME_LIMIT": 150, **FEW_ROWS},
    "nec-paper": {"agent": "nec", "env": "CartPole-v1", "preset": "paper"},
}

if __name__ == "__main__":
    os.chdir(tempfile.mkdtemp())
    for kind, options in RUNS.items():
        name, agent = f"{kind}_tf{VERSION[0]}", options["agent"]
        home = ROOT / "tests" / f"format_{FORMAT_VERSION}" / name
        if home.exists():
            continue
        constants = tiny(agent, EVAL_EPISODES=1, LEARNING_START_STEP=100, DND_LR=0.01 * (agent == "nec"), **SIZES)
        folder = nec.train(outdir=name, **{"steps": 300, **constants, **options})
        loaded, rng = nec.load(name).agent, np.random.default_rng(0)
        shape = (5, *loaded.spec.observation_shape)
        observations = rng.integers(100, size=shape) if loaded.spec.is_image else rng.normal(size=shape) / 10
        observations = observations.astype(loaded.spec.dtype)
        values = decision_numbers(loaded, observations)
        nec.JsonLogger(folder / "expected_values.json").plot(observations=observations, q=values)
        shutil.copytree(folder, home, ignore=shutil.ignore_patterns(".*", "open_loop"))
