import json
import re
from pathlib import Path

import pytest

from nec import UserError
from nec.config import Overrides, resolve_constants
from nec.config.files import read_constants
from nec.config.resolve import file_defaults
from nec.config.rules import RULES
from tests.helpers import ROOT, outcome, train

CLEAN = {"FINAL_STEP": 100_000, "GAMMA": 0.5}


@pytest.mark.parametrize("name", ["box_constants.py", "atari_constants.py"])
def test_both_files_define_and_explain_every_constant(name):
    assert set(re.findall(r"(?m)^([A-Z_]+) = .*  # \S", (ROOT / name).read_text())) == set(RULES)
    assert set(file_defaults(name.startswith("atari"))) == set(RULES)


def test_the_docs_list_every_constant():
    assert set(re.findall(r"(?m)^\| `([A-Z_]+)`", (ROOT / "docs/constants.md").read_text())) == set(RULES)


def test_the_paper_preset_has_the_published_numbers():
    constants = resolve_constants("nec", True, Overrides("paper"))
    published = {
        **{"DND_CAPACITY": 500_000, "DND_P": 50, "DND_DELTA": 0.001, "DND_KERNEL": "inverse", "DND_KEY_SIZE": 128},
        **{"N_STEP": 100, "GAMMA": 0.99, "REPLAY_BUFFER_SIZE": 100_000, "BATCH_SIZE": 32, "UPDATE_INTERVAL": 4},
        **{"CONVS": [[32, 8, 4], [64, 4, 2], [64, 3, 1]], "KEY_PROJECTION": None, "REFRESH_RATE": 0},
        **{"OPTIMIZER": "rmsprop", "LR": 7.9e-6, "DND_LR": 7.9e-6, "DND_REVISIT": "blend", "DND_ALPHA": 0.1},
    }
    assert {name: constants[name] for name in published} == published


def test_later_sources_win():
    Path("mine.py").write_text("import math\n_base = 10\nDND_P = _base + 1\nN_STEP = math.floor(7.5)\n")
    arguments = ["--preset", "paper", "--constants", "mine.py", "--steps", "1e1", "--outdir", "run"]
    assert train(*arguments, N_STEP=8, OPTIMIZER="adam", EVAL_EPISODES=0) == 0
    saved = json.loads(Path("results/run/constants.json").read_text())
    assert [saved[name] for name in ("DND_KEY_SIZE", "DND_P", "N_STEP", "OPTIMIZER", "FINAL_STEP")] == [
        128,
        11,
        8,
        "adam",
        10,
    ]


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.json", b'\xef\xbb\xbf{\r\n"FINAL_STEP": 1e5,\r\n"GAMMA": 0.5\r\n}\r\n'),
        ("b é.JSON", b'{"final_step": 100000.0, "Gamma": 5e-1}'),
        ("c.json", json.dumps(CLEAN).encode("utf-16")),
        ("d.py", b"\xef\xbb\xbffinal_step = 10 ** 5\r\nGAMMA = .5\r\n"),
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(name, content):
    Path(name).write_bytes(content)
    assert json.dumps(read_constants(Path(name))) == json.dumps(CLEAN)


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.json", '{"GAMMA": 0.5, "gamma": 0.9}', "given twice"),
        ("a.json", '{"GAMMA": 0.5, "GAMMA": 0.9}', "given twice"),
        ("a.json", '{"GAMMA": "0,5"}', "GAMMA is '0,5'"),
        ("a.json", '{"GAMMA": NaN}', "GAMMA is nan"),
        ("a.json", '{"GAMMA": 0.5,}', "line 1"),
        ("a.json", "[1]", "one object"),
        ("a.py", "gama = 0.5", "Did you mean GAMMA"),
        ("a.py", "GAMMA = ", "SyntaxError"),
        ("a.yaml", "GAMMA: 0.5", r"\.py or \.json"),
        pytest.param("a.json", "{}" + " " * 1_000_000, "over 1 MB", id="large"),
    ],
)
def test_ambiguous_files_get_a_message_that_names_the_cause(name, content, message):
    Path(name).write_text(content)
    with pytest.raises(UserError, match=message):
        read_constants(Path(name))


def test_a_runs_constants_file_saved_on_windows_gives_the_same_run():
    assert train("--steps", 150, "--outdir", "clean", GAMMA=0.5, EVAL_EPISODES=1) == 0
    text = Path("results/clean/constants.json").read_text().lower().replace(": 150,", ": 1.5e2,")
    Path("édité 1.json").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert train("--constants", "édité 1.json", "--outdir", "edited") == 0
    assert outcome("edited") == outcome("clean")
