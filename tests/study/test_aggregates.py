import json
from pathlib import Path

import numpy as np
import pytest

from nec.cli import main
from nec.study.aggregates import STATISTICS, bootstrapped, improvement, profile
from nec.study.groups import group_runs
from nec.study.over_tasks import aggregate_rows
from nec.study.pools import pools_of
from nec.study.runs import find_runs, read_run
from nec.study.statistics import reference_scores
from tests.helpers import ROOT
from tests.study.test_compare import columns, compared, write_run

SCORES = np.array([[0.0, 0.5, 2.0], [0.2, 1.5, 6.0], [0.4, 0.7, 1.0], [0.2, 0.1, 3.0]])


def test_statistics_match_values_worked_out_by_hand():
    values = {name: statistic(SCORES) for name, statistic in STATISTICS.items()}
    middle = (0.2 + 0.4 + 0.5 + 0.7 + 1 + 1.5) / 6
    assert values == pytest.approx({"median": 0.7, "iqm": middle, "mean": 1.3, "optimality_gap": (3.2 + 1.7) / 12})
    assert profile(SCORES, np.array([0, 1])).tolist() == [11 / 12, 4 / 12]
    assert improvement(np.array([[1.0, 0], [3, 0]]), np.array([[1.0, 5], [2, 5]])) == pytest.approx((2.5 / 4 + 0) / 2)


def test_the_bootstrap_draws_within_each_task():
    assert bootstrapped(STATISTICS["mean"], np.array([[0.0, 10], [0, 10]])) == (5, 5, 5)
    scores = np.random.default_rng(0).normal(size=(20, 10)) + 100 * np.arange(10)
    _, low, high = bootstrapped(STATISTICS["mean"], scores)
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(scores.var(axis=0).sum() / 20) / 10, rel=0.05)
    assert np.isnan(bootstrapped(STATISTICS["mean"], scores[:1]).low)


def test_aggregates_are_over_means_of_seeds_and_labels_name_them(capsys):
    for seed, row in enumerate(SCORES):
        for task, score in zip("ABC", row):
            write_run(f"{task}{seed}", [0, 0, 10 * score], seed, task)
            write_run(f"rival{task}{seed}", [0, 0, -1], seed, task, agent="mfec")
            description = Path(f"study/{task}{seed}/run.json")
            description.write_text(json.dumps({**json.loads(description.read_text()), "label": "=mine $x$"}))
    rows = compared(*(f"--scale={task}=0,10" for task in "ABC"), file="aggregates.csv")
    own = {row["statistic"]: row for row in rows if row["label"] == "'=mine $x$"}
    for name, statistic in STATISTICS.items():
        assert [float(own[name][field]) for field in ("value", "low", "high")] == pytest.approx(
            bootstrapped(statistic, SCORES)
        )
    assert columns(compared(file="improvement.csv"), "label", "value", "tasks") == [("mfec", "0.0", "3")]
    assert "over raw scores" in capsys.readouterr().out
    for name in ("steps", "time", "aggregates", "profiles", "improvement"):
        assert Path(f"out/{name}.pdf").read_bytes().startswith(b"%PDF")
    assert main(["compare", "study", "--scale", "D=0,1"]) == main(["compare", "study", "--scale", "A=1"]) == 2


@pytest.mark.parametrize("sticky", [0, 0.25])
def test_published_agents_stand_beside_runs_of_their_protocol(sticky):
    games = [line.split(",")[0] for line in (ROOT / "nec/study/atari100k.csv").read_text().split()[1:]]
    for game in games:
        write_run(game, [0], env=game, sticky=sticky, FINAL_STEP=100_000)
        Path("study", game, "evaluation.json").write_text(
            json.dumps({"step": 100_000, "reward": reference_scores()[game][1]})
        )
    rows = aggregate_rows(pools_of(group_runs(list(map(read_run, find_runs(["study"]))))[0], {}, []))
    values = {(row["label"], row["statistic"]): round(row["value"], 2) for row in rows}
    assert values["nec", "median"] == 1
    assert [values.get((agent, "median")) for agent in ("SPR", "BBF")] == ([None, None] if sticky else [0.4, 0.92])
    assert ("SPR", "iqm") not in values
