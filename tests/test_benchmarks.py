import json

import pytest

import nec
from benchmarks import common, learning
from nec.core.revision import revision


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
