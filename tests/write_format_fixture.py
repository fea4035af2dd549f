"""Writes this stack's tiny runs for a new format version: `python -m tests.write_format_fixture`.

Runs of a released format are never written again: they prove that it still opens.
"""

import os
import shutil
import tempfile

import numpy as np

import nec
from nec.checkpoint import FORMAT_VERSION
from nec.config.presets import AGENTS
from nec.graph.tensorflow import VERSION
from tests.helpers import ROOT

if __name__ == "__main__":
    os.chdir(tempfile.mkdtemp())
    for agent in AGENTS:
        name = f"{agent}_tf{VERSION[0]}"
        learning = {"FCS": [4], "LEARNING_START_STEP": 100, "DND_LR": 0.01} if agent == "nec" else {}
        folder = nec.train(agent=agent, steps=300, outdir=name, EVAL_EPISODES=1, DND_KEY_SIZE=4, **learning)
        observations = np.random.default_rng(0).normal(size=(5, 1, 4)).astype(np.float32) / 10
        values = nec.load(name).agent.estimate(observations).q
        nec.JsonLogger(folder / "expected_values.json").plot(observations=observations, q=values)
        shutil.copytree(folder, ROOT / "tests" / f"format_{FORMAT_VERSION}" / name, ignore=shutil.ignore_patterns(".*"))
