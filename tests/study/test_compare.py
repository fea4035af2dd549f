import csv
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from nec.cli import main
from nec.config import Kind
from nec.config.resolve import constants_file
from nec.env.libraries import atari_games
from nec.study.statistics import human_normalized, interquartile_mean, interval, reference_scores
from tests.helpers import run_python


def write_run(name, scores, seed=0, env="CartPole-v1", agent="nec", sticky=None, **constants):
    """A run that evaluates every 100 steps, and takes 2 seconds for them."""
    folder, steps = Path("study", name), [100 * (number + 1) for number in range(len(scores))]
    folder.mkdir(parents=True)
    protocol = None if sticky is None else {"game": env, "frames_per_step": 4, "sticky_actions": sticky}
    description = {"format": 1, "agent": agent, "env": env, "seed": seed, "envs": 1, "atari_protocol": protocol}
    files = {
        "run": [{**description, "preset": None, "load": None, "reward_threshold": None}],
        "constants": [{**constants_file(Kind(images=False))[0], "FINAL_STEP": 300, **constants}],
        "evaluation": [{"step": step, "reward": score} for step, score in zip(steps, scores)],
        "train": [{"step": step, "reward": score} for step, score in zip(steps, scores)],
        "metrics": [{"step": step, "time": step / 50} for step in steps],
    }
    for file, rows in files.items():
        (folder / f"{file}.json").write_text("".join(json.dumps(row) + "\n" for row in rows))


def compared(*arguments, file="summary.csv"):
    assert main(["compare", "study", "--out", "out", *arguments]) == 0
    with Path("out", file).open(encoding="utf-8") as table:
        return list(csv.DictReader(table))


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_statistics_match_values_worked_out_by_hand():
    assert interquartile_mean(np.array([100, 1, 2, 3, 4, 5, 10, -50])) == (2 + 3 + 4 + 5) / 4
    assert interquartile_mean(np.array([1, 2, 6])) == 3
    # Winsorized, these are 2, 2, 3, 4, 4: squares of 4 over 3 * 2, and Student's t with 2 degrees of freedom.
    reach = 4.3027 * np.sqrt(4 / 6)
    assert np.ravel(interval(np.array([[5.0], [2], [3], [4], [1]]))) == pytest.approx([3 - reach, 3 + reach], abs=1e-3)
    # The median of 9 lies between the second lowest and the second highest in 96% of draws.
    assert np.ravel(interval(np.array([[0.0], [1], *[[5]] * 5, [7], [9]]))).tolist() == [1, 7]
    assert human_normalized("Pong", -3.05) == pytest.approx(0.5)
    assert len(reference_scores()) == 57
    assert set(reference_scores()) <= set(atari_games())


def test_runs_are_grouped_by_what_differs():
    for seed, last in enumerate([30, 40, 80]):
        write_run(f"slow{seed}", [0, 10, last], seed, LR=0.1, CHECKPOINT_INTERVAL=seed + 1)
    write_run("fast", [25, 25, 90], LR=0.5)
    write_run("other", [1, 2, 3], agent="mfec", LR=0.9)
    rows = compared("--target", "20")
    assert columns(rows, "group", "seeds", "iqm", "steps_to_target", "seconds_to_target") == [
        ("mfec", "1", "3.0", "", ""),
        ("nec LR=0.1", "3", "50.0", "300", "6.0"),
        ("nec LR=0.5", "1", "90.0", "100", "2.0"),
    ]
    assert columns(rows, "low", "high") == [("", "")] * 3
    assert columns(rows, "worst", "best")[1] == ("30.0", "80.0")
    assert {"steps.png", "steps.svg", "time.png", "time.svg"} <= {path.name for path in Path("out").iterdir()}


def test_unfinished_runs_are_compared_at_the_step_that_all_have_reached(capsys):
    write_run("done", [1, 2, 1000])
    write_run("copy", [1, 2])
    write_run("running", [3, 4], seed=1)
    write_run("starting", [], seed=2)
    with open("study/running/evaluation.json", "a") as log:
        log.write('{"step": 300, "rew')
    assert columns(compared(), "seeds", "unfinished", "step", "iqm") == [("2", "1", "200", "3.0")]
    output = capsys.readouterr().out
    assert "starting has no score yet" in output
    assert "copy repeats the settings and seed of done" in output


def test_runs_under_different_protocols_are_not_pooled(capsys):
    write_run("a", [14.6], 0, "Pong", sticky=0)
    write_run("b", [-20.7], 1, "Pong", sticky=0.25)
    write_run("c", [163.9], 0, "Qbert", sticky=0)
    write_run("d", [1, 2, 6], 0)
    write_run("e", [1, 2, 6], 1, EVAL_EPISODES=0)
    assert sorted(columns(compared(), "task", "seeds", "iqm", "human_normalized")) == [
        ("CartPole-v1", "1", "3.0", ""),
        ("CartPole-v1", "1", "6.0", ""),
        ("Pong", "1", "-20.7", "0.0"),
        ("Pong", "1", "14.6", "1.0"),
        ("Qbert", "1", "163.9", "0.0"),
    ]
    output = capsys.readouterr().out
    assert "the runs on Pong differ in sticky_actions: those are not pooled" in output
    assert re.search(r"human-normalized +2 +1 +0.500", output)


def test_names_stay_text(capsys):
    write_run("=1+1", [1], env="$\\nope$ <b>&\x1b[31m")
    assert columns(compared(file="runs.csv"), "run", "score") == [("'=1+1", "1.0")]
    assert "$\\nope$ <b>&\\x1b[31m" in "".join(ElementTree.parse("out/steps.svg").getroot().itertext())
    assert "\x1b" not in capsys.readouterr().out


def test_it_needs_no_tensorflow_and_refuses_an_empty_folder():
    write_run("a", [1])
    Path("empty").mkdir()
    code = """
import sys
from nec.cli import main
print(main(["compare", "study", "--out", "out"]), main(["compare", "empty"]), "tensorflow" in sys.modules)
"""
    assert run_python(code).stdout.endswith("0 2 False\n")


@pytest.mark.parametrize("seeds", [5, 6, 8, 10, 12])
@pytest.mark.parametrize("kind", ["normal", "uniform", "exponential", "split"])
def test_an_interval_holds_the_true_value_at_least_as_often_as_it_says(seeds, kind):
    rng, size = np.random.default_rng(0), (seeds, 40_000)
    scores = rng.normal(size=size) + 5 * (rng.random(size) < 0.3) if kind == "split" else getattr(rng, kind)(size=size)
    true, (low, high) = interquartile_mean(scores.ravel()), interval(scores)
    assert 0.95 <= np.mean((low <= true) & (high >= true)) < 0.999


def test_no_interval_comes_from_few_seeds_or_from_equal_scores(capsys):
    assert np.isnan(interval(np.arange(4.0)[:, None])).all()
    assert np.isnan(interval(np.array([[500.0]] * 8))).all()
    for seed in range(4):
        write_run(f"run{seed}", [seed], seed)
    compared()
    assert "95% interval" not in capsys.readouterr().out + Path("out/steps.svg").read_text()
    write_run("run4", [4], 4)
    assert float(compared()[0]["low"]) < 2 and "95%" in capsys.readouterr().out
