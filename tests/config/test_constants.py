import json
import re
import shutil
from pathlib import Path

import pytest

import nec
from nec import UserError
from nec.config import Kind, Overrides
from nec.config.constant import UNSET
from nec.config.files import read_constants
from nec.episodic.needs import NecNeeds
from nec.registry import AGENTS, constants_for, declared_by, needs_type
from tests import constant_tables
from tests.helpers import ROOT, outcome, train

CLEAN = {"FINAL_STEP": 100_000, "GAMMA": 0.5}
FORMAT_1 = ROOT / "tests" / "format_1"
KINDS = [Kind(False, grid=True), *(Kind(images, real) for images in (False, True) for real in (False, True))]


@pytest.mark.parametrize("name", ["box_constants.py", "atari_constants.py"])
def test_both_files_define_and_explain_every_constant_without_a_default(name):
    expected = {name for name, constant in declared_by("nec").items() if constant.default is UNSET}
    assert set(re.findall(r"(?m)^([A-Z_]+) = .*  # \S", (ROOT / name).read_text())) == expected


def test_the_docs_tables_are_those_of_the_declarations():
    stale = [page.name for page in constant_tables.PAGES if page.read_text() != constant_tables.renewed(page)]
    assert stale == [], "run python -m tests.constant_tables"
    listed = {name for page in constant_tables.PAGES for name in re.findall(r"(?m)^\| `(\w+)`", page.read_text())}
    assert {name for agent in AGENTS for name in declared_by(agent)} <= listed


@pytest.mark.parametrize("agent", AGENTS)
def test_every_preset_names_only_constants_that_its_agent_has(agent):
    needs = needs_type(agent)
    for kind in KINDS:
        for preset, values in needs.presets(kind).items():
            assert {*values, *needs.variant(kind)} <= set(constants_for(agent, kind, Overrides(preset)))


@pytest.mark.parametrize("agent", AGENTS)
def test_a_constant_that_released_runs_lack_says_what_they_imply(agent):
    released = json.loads((FORMAT_1 / f"{agent}_tf2" / "constants.json").read_text())
    assert [name for name, each in declared_by(agent).items() if name not in released and each.before is UNSET] == []


@pytest.mark.parametrize("agent, preset", [("nec", "paper"), ("mfec", None)])
@pytest.mark.parametrize("kind", ["vectors", "images"])
def test_the_published_algorithms_keep_every_value(agent, preset, kind):
    pinned = json.loads((ROOT / "tests/config/published.json").read_text())[f"{preset or agent} on {kind}"]
    later = {name: each.checked(each.before, "") for name, each in declared_by(agent).items() if name not in pinned}
    later["ACTION_MASKS"] = True  # it is about the task, and no part of an algorithm
    assert constants_for(agent, Kind(kind == "images"), Overrides(preset)) == {**pinned, **later}


def test_a_format_1_run_resumes_to_the_same_result_after_constants_are_added(monkeypatch, capsys):
    class Grown(nec.Nec):
        def __init__(self, spec, constants, seed, gpu):
            constants = type(constants)(constants, GAMMA=constants.GAMMA * constants.HASTE)
            constants["DND_KEY_SIZE"] += constants.SPARE_WIDTH
            super().__init__(spec, constants, seed, gpu)

    for name in ("before", "after", "hasty"):
        shutil.copytree(FORMAT_1 / "nec_tf2", f"results/{name}")
    assert train("--resume", "before", "--steps", 600) == 0
    added = [
        nec.Constant("HASTE", nec.number(0, 1), default=0.5, before=1),
        nec.Constant("SPARE_WIDTH", nec.whole(0), default=3, tags={nec.STRUCTURAL}, before=0),
    ]
    monkeypatch.setattr(NecNeeds, "declares", [*NecNeeds.declares, *added])
    monkeypatch.setattr(NecNeeds, "agent", Grown)
    assert train("--resume", "after", "--steps", 600) == 0
    assert outcome("after") == outcome("before")
    assert train("--resume", "hasty", HASTE=0.5) == train("--load", "hasty", SPARE_WIDTH=3) == 2
    assert re.search("HASTE = 1.0, not 0.5.*SPARE_WIDTH = 0, not 3", capsys.readouterr().err, re.DOTALL)
    chosen = [
        constants_for(agent, Kind(False), Overrides(preset)) for agent, preset in [("nec", None), ("nec", "paper")]
    ]
    assert [constants.HASTE for constants in chosen] == [0.5, 1]


def test_an_older_constants_file_gets_the_earlier_value_and_a_broken_one_is_named(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    text = (ROOT / "box_constants.py").read_text()
    Path("box_constants.py").write_text(text.replace("REWARD_RANGE =", "_gone ="))
    assert constants_for("nec", Kind(False), Overrides()).REWARD_RANGE is None
    for broken, message in [
        (text.replace("GAMMA =", "_gone ="), "not define GAMMA"),
        (text + "GAMA = 1", "mean GAMMA"),
    ]:
        Path("box_constants.py").write_text(broken)
        with pytest.raises(UserError, match=message):
            constants_for("nec", Kind(False), Overrides())


def test_what_is_assigned_to_constants_takes_effect_and_is_checked():
    spec = nec.EnvWrapper("CartPole-v1").spec
    constants = nec.default_constants(spec)
    constants.DND_P = 3.0
    assert nec.make_agent(spec, constants).memories.settings.neighbours == 3
    for change, message in [({"DND_P": 0}, "DND_P is 0"), ({"DND_PP": 3}, "Did you mean DND_P")]:
        changed = nec.default_constants(spec)
        changed.update(change)
        with pytest.raises(UserError, match=message):
            nec.make_agent(spec, changed)


def test_the_paper_preset_has_the_published_numbers():
    constants = constants_for("nec", Kind(images=True), Overrides("paper"))
    published = {
        **{"DND_CAPACITY": 500_000, "DND_P": 50, "DND_DELTA": 0.001, "DND_KERNEL": "inverse", "DND_KEY_SIZE": 128},
        **{"N_STEP": 100, "GAMMA": 0.99, "REPLAY_BUFFER_SIZE": 100_000, "BATCH_SIZE": 32, "UPDATE_INTERVAL": 4},
        **{"CONVS": [[32, 8, 4], [64, 4, 2], [64, 3, 1]], "KEY_PROJECTION": None, "REFRESH_RATE": 0},
        **{"OPTIMIZER": "rmsprop", "LR": 7.9e-6, "DND_LR": 7.9e-6, "DND_REVISIT": "blend", "DND_ALPHA": 0.1},
    }
    assert {name: constants[name] for name in published} == published


def from_file(path):
    return constants_for("nec", Kind(images=False), Overrides().plus(read_constants(path), str(path)))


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
    "file, content",
    [
        ("a.json", b'\xef\xbb\xbf{\r\n"FINAL_STEP": 1e5,\r\n"GAMMA": 0.5\r\n}\r\n'),
        ("b é.JSON", b'{"final_step": 100000.0, "Gamma": 5e-1}'),
        ("c.json", json.dumps(CLEAN).encode("utf-16")),
        ("d.py", b"\xef\xbb\xbffinal_step = 10 ** 5\r\nGAMMA = .5\r\n"),
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(file, content):
    Path(file).write_bytes(content)
    assert json.dumps({name: from_file(Path(file))[name] for name in CLEAN}) == json.dumps(CLEAN)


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
        from_file(Path(name))


def test_a_runs_constants_file_saved_on_windows_gives_the_same_run():
    assert train("--steps", 150, "--outdir", "clean", GAMMA=0.5, EVAL_EPISODES=1) == 0
    text = Path("results/clean/constants.json").read_text().lower().replace(": 150,", ": 1.5e2,")
    Path("édité 1.json").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert train("--constants", "édité 1.json", "--outdir", "edited") == 0
    assert outcome("edited") == outcome("clean")
