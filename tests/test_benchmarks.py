import json

import numpy as np
import pytest

import nec
from benchmarks import atari100k, common, image_additions, learning
from benchmarks.suites import IMAGE_CHANGES, image_mixes
from nec.core.revision import revision
from nec.study.statistics import reference_scores


@pytest.mark.parametrize("path", sorted(common.RESULTS.glob("*.json")), ids=lambda path: path.stem)
def test_every_result_names_its_commit_and_versions(path):
    figures = json.loads(path.read_text())
    for row in [figures] if "commit" in figures else figures.values():
        assert len(row["commit"]) >= 40 and row["versions"]["python"]


def test_a_partial_rerun_replaces_its_own_rows_only(tmp_path, monkeypatch):
    monkeypatch.setattr(common, "RESULTS", tmp_path / "kept")
    monkeypatch.setattr(learning, "STUDIES", tmp_path)
    earlier = {"commit": "earlier", "versions": {}}
    common.publish_rows("learning_suite", {"elsewhere": earlier, "here": earlier})
    nec.train(agent="mfec", steps=50, outdir=tmp_path / "suite" / "here", EVAL_EPISODES=1)
    learning._keep("suite")
    rows = common.kept("learning_suite")
    assert rows["elsewhere"] == earlier
    assert rows["here"]["commit"] == str(revision()["commit"]) and rows["here"]["versions"]["tensorflow"]


def test_the_interval_of_a_gain_holds_the_true_ratio_19_times_in_20():
    rng, (random, human) = np.random.default_rng(0), reference_scores()["Boxing"]

    def sweep(level):
        scores = random + (human - random) * level * rng.lognormal(0, np.linspace(0.1, 0.8, 6)[:, None], (6, 3))
        return dict(enumerate([{"task": "Boxing", "last_games": [each]} for each in seeds] for seeds in scores))

    ratios, lows, highs = np.transpose([atari100k.gain(sweep(1.5), sweep(1)) for _ in range(400)])
    assert np.median(ratios) == pytest.approx(1.5, rel=0.03)
    assert 0.93 < np.mean((lows < 1.5) & (highs > 1.5)) < 0.98


def test_the_mixes_tell_each_addition_from_the_others_and_from_what_two_do_together():
    worths = np.linspace(-0.2, 0.8, len(IMAGE_CHANGES))
    has = np.array([[change not in mix for change in IMAGE_CHANGES] for mix in image_mixes()])

    def found(logs):
        return [
            image_additions.effects({number: logs[number] for number in half}) for half in np.arange(24).reshape(2, 12)
        ]

    np.testing.assert_allclose(found(3 + has @ worths), [worths, worths], atol=1e-12)
    np.testing.assert_allclose(np.mean(found(has @ worths + (has[:, 0] == has[:, 4])), axis=0), worths, atol=1e-12)
