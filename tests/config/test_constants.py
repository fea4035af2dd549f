import json
import re
from pathlib import Path

import pytest
from nec.config.presets import AGENTS, PRESETS, SHARED
from nec.config.rules import FILE_RULES, RULES

from nec import UserError
from nec.config import Kind, Overrides
from nec.config.files import read_constants
from nec.config.resolve import file_defaults, names_of
from nec.registry import constants_for
from tests.helpers import ROOT, outcome, train

CLEAN = {"FINAL_STEP": 100_000, "GAMMA": 0.5}


@pytest.mark.parametrize("name", ["box_constants.py", "atari_constants.py"])
def test_both_files_define_and_explain_every_constant(name):
    assert set(re.findall(r"(?m)^([A-Z_]+) = .*  # \S", (ROOT / name).read_text())) == set(FILE_RULES)
    assert set(file_defaults(name.startswith("atari"))) == set(FILE_RULES)


def documented(*pages):
    cells = [cell for page in pages for cell in re.findall(r"(?m)^\| (`[^|]+)", (ROOT / f"docs/{page}.md").read_text())]
    return set(re.findall(r"`([A-Z][A-Z_]+)`", " ".join(cells)))


@pytest.mark.parametrize(
    "agent, pages",
    [
        ("nec", []),
        ("ppo", ["agents", "ppo-sac"]),
        ("sac", ["agents", "ppo-sac"]),
        ("recurrent-sac", ["agents", "ppo-sac", "recurrent-sac"]),
        ("dreamer", ["agents", "dreamer"]),
    ],
)
def test_the_docs_list_every_constant(agent, pages):
    assert names_of(agent) - documented("constants", "scaling", *pages) == set()
    assert documented("constants", "scaling", *pages) <= set(RULES)


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("kind", [Kind(images, continuous) for images in (False, True) for continuous in (False, True)])
def test_no_preset_or_kind_of_task_adds_a_constant(agent, kind):
    for preset in [None, *(name for name, agents in PRESETS.items() if agent in agents)]:
        assert set(constants_for(agent, kind, Overrides(preset))) == names_of(agent)


def test_every_rule_belongs_to_some_agent():
    assert {name for agent in AGENTS for name in declared_by(agent)} == set(RULES)


def test_a_run_saved_without_the_shared_constants_goes_on_as_it_was():
    neutral = {"ENV_KWARGS": {}, "ACTION_REPEAT": 1, "TIME_LIMIT": None, "PIXELS": False, "COL_WORKERS": 0}
    assert {name: SHARED[name] for name in neutral} == neutral


def test_the_paper_preset_has_the_published_numbers():
    constants = constants_for("nec", Kind(images=True), Overrides("paper"))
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
