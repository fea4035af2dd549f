import re
import types

import numpy as np
import pytest

import nec
from tests.helpers import ROOT, lines, outcome
from tests.toy_envs import Cue


def test_the_examples_in_the_docs_run():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert len(examples) >= 4
    names = {}
    for example in examples:
        exec(example.replace("import gymnasium as gym", "from nec.env.libraries import gym"), names)
    assert lines("results/corridor/evaluation.json")[-1]["reward"] > 0
    assert lines("parts/train.json")


def test_an_object_trains_like_a_function_and_the_policy_speaks_its_actions():
    np.random.seed(1)
    nec.train(Cue(), steps=300, outdir="object")
    assert np.random.random() == np.random.RandomState(1).random_sample()
    nec.train(Cue, steps=300, outdir="function")
    assert outcome("object") == outcome("function")
    with pytest.raises(nec.UserError, match="Cue object"):
        nec.load("object")
    policy = nec.load("object", Cue())
    assert [policy.act(np.array([1e6 + 1e-3 * cue, 0, 7])) for cue in (0, 1)] == [5, 6]
    with pytest.raises(nec.UserError, match="2 features"):
        policy.act(np.zeros(2))


def test_a_misspelt_option_is_refused():
    with pytest.raises(nec.UserError, match="Did you mean outdir"):
        nec.train(outdr="run")


def test_dump_constants_takes_a_module(tmp_path):
    nec.dump_constants(types.SimpleNamespace(GAMMA=0.5, helper=print), tmp_path / "constants.json")
    assert (tmp_path / "constants.json").read_text() == '{\n  "GAMMA": 0.5\n}\n'
