"""The examples of docs/extending.md, as a user's module outside the package."""

import csv
import importlib
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import nec
from nec.cli import main
from nec.core.revision import PACKAGE
from tests.helpers import flags, lines, outcome, run_python, tiny, train

EXAMPLES = re.findall(r"```python\n(.*?)```", (PACKAGE.parent / "docs/extending.md").read_text(), re.DOTALL)
EARLY = {"EVAL_EPISODES": 1, "LEARNING_START_STEP": 50}
PLUG_INS = [
    ("DND_KERNEL", "Bell", "BELL_WIDTH"),
    ("KEY_PROJECTION", "Waves", "WAVE_RATE"),
    ("KEY_NETWORK", "Waves", "WAVE_RATE"),
    ("agent", "OptimisticNec", "OPTIMISM"),
    ("agent", "Bandit", "STEP_SIZE"),
]


@pytest.fixture
def mine(monkeypatch):
    Path("mine.py").write_text("\n\n".join(EXAMPLES))
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path.cwd())])
    monkeypatch.setattr("nec.registry._given", {})
    yield importlib.import_module("mine")
    del sys.modules["mine"]


def test_each_example_is_short():
    assert [len(example.splitlines()) < 30 for example in EXAMPLES] == [True] * 4


@pytest.mark.parametrize("door, name, constant", PLUG_INS)
def test_a_plug_in_trains_and_resumes_by_name_and_as_a_class(mine, door, name, constant):
    early = {"EVAL_EPISODES": 1} if name == "Bandit" else EARLY
    naming = ["--agent", f"mine:{name}"] if door == "agent" else flags(**{door: f"mine:{name}"})
    assert train(*naming, "--steps", 300, "--outdir", "named", "--profile", **early, **{constant: 0.5}) == 0
    assert train(*naming, "--steps", 300, "--outdir", "default", **early) == 0
    as_class = {door: getattr(mine, name)}
    nec.train(steps=170, outdir="class", **as_class, **early, **{constant: 0.5})
    nec.train(steps=300, resume="class", **as_class)
    named, resumed = outcome("named"), outcome("class")
    assert (resumed["train"], resumed["agent"]) == (named["train"], named["agent"])
    assert named["agent"] != outcome("default")["agent"]
    assert nec.load("class", **as_class).act(np.zeros(4)) in (0, 1)
    assert train(*naming, **{constant: -1}) == train(**{constant: 0.5}) == 2


@pytest.mark.one_stack
def test_plug_ins_sweep_and_are_compared_without_being_imported(mine):
    sweep = ["sweep", "--outdir", "study", "--steps", "60", "--jobs", "1", "--set", "EVAL_EPISODES=1"]
    kernels = flags(DND_KERNEL="relative,mine:Bell", BELL_WIDTH="0.5,2", STEP_SIZE="0.1,0.2")
    assert main([*sweep, "--agent", "nec,mine:Bandit", *kernels]) == 0
    assert main([*sweep, "--label", "waves", "--seeds", "2", *flags(KEY_PROJECTION="mine:Waves", WAVE_RATE=2)]) == 0
    assert main([*sweep, "--agent", "mine:Bandit", *flags(STEP_SIZE="0.1,0.2"), "--steps", "70"]) == 0
    Path("mine.py").write_text("raise SystemExit('imported')")
    assert run_python("from nec.cli import main; main('compare study --out out'.split())").stderr == ""
    with open("out/summary.csv") as table:
        rows = {re.sub(r" code=\S+", "", row["group"]): (row["seeds"], row["step"]) for row in csv.DictReader(table)}
    assert rows == {
        **{f"mine:Bandit STEP_SIZE={size}": ("1", "70") for size in (0.1, 0.2)},
        **{f"nec DND_KERNEL=mine:Bell BELL_WIDTH={width}": ("1", "60") for width in (0.5, 2.0)},
        "nec DND_KERNEL=relative BELL_WIDTH=None": ("1", "60"),
        "waves": ("2", "60"),
    }


def test_only_the_learned_part_of_a_key_is_trained(mine):
    for door, is_trained in (("KEY_PROJECTION", False), ("KEY_NETWORK", True)):
        runs = [nec.train(steps=steps, **{door: mine.Waves}, **EARLY) for steps in (1, 200)]
        first, last = (nec.load(run, **{door: mine.Waves}).agent.get_weights()["encoder"] for run in runs)
        assert (first["encoder/waves"] != last["encoder/waves"]).any() == is_trained


def test_the_built_in_ones_come_through_the_same_door():
    nec.train(steps=100, outdir="short", DND_KERNEL="inverse", **EARLY)
    nec.train(steps=100, outdir="long", agent=nec.Nec, DND_KERNEL="nec.episodic.kernels:Inverse", **EARLY)
    assert outcome("long") == outcome("short")


def test_an_additions_state_is_saved_without_more_ado():
    class Tally(nec.Addition):
        steps = 0

        def observe(self, transition, ids):
            self.steps += len(ids)

        def get_state(self):
            return {"steps": self.steps}

        def set_state(self, state):
            self.steps = state["steps"]

    class Tallying(nec.Nec):
        def own_additions(self):
            return [Tally()]

    nec.train(agent=Tallying, resume=nec.train(agent=Tallying, steps=10, outdir="run", **EARLY), steps=25)
    assert outcome("run")["agent"]["Tally"] == {"steps": 25}


def test_a_part_may_feed_several_arrays_and_resumes_with_them():
    class Pair(nec.Keys):
        def prepare(self, observations):
            return observations[:, -1, :2], observations[:, -1, 2:]

        def build(self, inputs, parameters):
            return (inputs[0] - inputs[1]) @ parameters.add("pair", np.ones((2, self.constants.DND_KEY_SIZE)))

    nec.train(steps=200, outdir="whole", KEY_NETWORK=Pair, **EARLY)
    nec.train(steps=200, resume=nec.train(steps=120, outdir="halves", KEY_NETWORK=Pair, **EARLY), KEY_NETWORK=Pair)
    assert outcome("halves")["agent"] == outcome("whole")["agent"]


def test_a_parts_later_constant_needs_a_before_and_another_kernel_may_take_over(mine, monkeypatch):
    run = nec.train(steps=50, DND_KERNEL=mine.Bell, **EARLY)
    nec.train(steps=5, load=run, DND_KERNEL="inverse")
    width = mine.Bell.declares
    monkeypatch.setattr(mine.Bell, "declares", [*width, nec.Constant("TILT", nec.whole(0), default=5)])
    with pytest.raises(nec.UserError, match="no TILT"):
        nec.train(steps=60, resume=run, DND_KERNEL=mine.Bell)
    monkeypatch.setattr(mine.Bell, "declares", [*width, nec.Constant("TILT", nec.whole(0), default=5, before=0)])
    assert (
        nec.load(nec.train(steps=60, resume=run, DND_KERNEL=mine.Bell), DND_KERNEL=mine.Bell).agent.constants.TILT == 0
    )


def test_mistakes_in_a_plug_in_are_named(mine):
    class Narrow(nec.Keys):
        def build(self, inputs, parameters):
            return inputs[:, -1]

    class Greedy(mine.Bell):
        declares = (nec.Constant("GAMMA", nec.number(0, 1), default=0),)

    from nec.baselines.ppo.agent import Ppo

    class Local(Ppo):
        pass

    class Bare(mine.Bandit):
        def __init__(self):
            pass

    for options, message in [
        ({"agent": Bare}, "spec, constants, seed, gpu"),
        ({"KEY_PROJECTION": Narrow}, "DND_KEY_SIZE is 16"),
        ({"DND_KERNEL": Greedy}, "declares GAMMA, which is taken"),
        ({"DND_KERNEL": Narrow}, "is not a nec.Kernel"),
        ({"agent": object()}, "subclass of nec.Agent"),
        ({"agent": Local, "col_workers": 1}, "workers cannot import"),
    ]:
        with pytest.raises(nec.UserError, match=message):
            nec.train(steps=5, **options)
    assert lines(nec.train(agent=Local, steps=100, **tiny("ppo", EVAL_EPISODES=1)) / "metrics.json")[-1]["updates"]
