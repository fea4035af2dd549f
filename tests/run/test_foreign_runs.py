"""A run folder is data: opening one imports nothing that the user did not name, and writes nothing outside it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nec
from nec.cli import main
from nec.run.experiment import _board_owner
from nec.run.trust import check_keywords
from tests.helpers import ROOT, board_scalars, flags, lines, outcome, snapshot, train

QUICK = {"EVAL_EPISODES": 1, "RECORD_EPISODES": 1}
SHIPPED = """
import nec
from nec.env.libraries import gym
from tests.toy_envs import Counter

def make(log=None):
    if log:
        open(log, "w").close()
    return Counter()

class Agent(nec.Nec):
    pass

class Kernel(nec.Kernel):
    def similarity(self, distances, mean_distance):
        return 1 / (1 + distances)

gym.register("Shipped-v0", make)
"""


@pytest.fixture
def shipped(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("shipped.py").write_text(SHIPPED)
    yield
    sys.modules.pop("shipped", None)


@pytest.mark.filterwarnings("ignore:.*Overriding")
@pytest.mark.parametrize(
    "naming", [["--env", "shipped:Shipped-v0"], ["--agent", "shipped:Agent"], ["--set", "DND_KERNEL=shipped:Kernel"]]
)
def test_a_saved_module_is_imported_only_by_the_command_that_the_message_gives(naming, shipped, capsys):
    assert train(*naming, "--steps", 10, "--outdir", "my run", **QUICK) == 0
    assert capsys.readouterr().out.endswith(f"'results/my run' {' '.join(naming)}\n")
    del sys.modules["shipped"]
    assert main(["compare", "my run"]) == 0
    with pytest.raises(nec.UserError, match="shipped"):
        nec.load("my run")
    for way in (["--load", "my run"], ["--load", "my run", "--demo"], ["--resume", "my run", "--steps", 20]):
        assert train(*way) == 2
    assert "shipped" not in sys.modules
    command = shlex.split(capsys.readouterr().err.rpartition("name it yourself: ")[2])
    assert main(command[command.index("train") :]) == 0
    assert lines("results/my run/evaluation.json")[-1]["step"] == 20


def test_a_json_file_of_constants_cannot_import_either(shipped, capsys):
    Path("theirs.json").write_text('{"DND_KERNEL": "shipped:Kernel"}')
    for command in (["train"], ["sweep", "--outdir", "study"]):
        assert main([*command, "--constants", "theirs.json"]) == 2
        assert capsys.readouterr().err.endswith("--set DND_KERNEL=shipped:Kernel\n")
    assert "shipped" not in sys.modules


@pytest.mark.filterwarnings("ignore:.*Overriding")
def test_a_saved_path_reaches_the_environment_only_when_it_is_named_again(shipped, capsys):
    start, path = ["--env", "shipped:Shipped-v0"], flags(ENV_KWARGS={"log": "notes.txt"})
    assert train(*start, *path, "--steps", 10, "--outdir", "run", **QUICK) == 0
    Path("notes.txt").write_text("mine")
    assert train(*start, "--resume", "run") == train(*start, "--load", "run", "--demo") == 2
    assert main(["sweep", *start, "--load", "run", "--outdir", "study"]) == 2
    assert Path("notes.txt").read_text() == "mine" and "ENV_KWARGS hold 'notes.txt'" in capsys.readouterr().err
    assert train(*start, *path, "--resume", "run", "--steps", 20) == 0


@pytest.mark.parametrize(
    "keywords",
    [{"a": "/etc"}, {"a": ["~"]}, {"a": {"b": "os:system"}}, {"log_dir": "out"}, {"a": "Makefile"}, {"a": ".."}],
)
def test_which_keywords_need_naming(keywords):
    Path("Makefile").touch()
    check_keywords({"map_name": "8x8", "desc": ["SFFF", "#..#"], "g": 9.81, "version": "1.5", "mode": None})
    with pytest.raises(nec.UserError, match="ENV_KWARGS"):
        check_keywords(keywords)


@pytest.mark.parametrize("workers", [{"ENV_PROCESSES": 1}, {"COL_WORKERS": 1}])
def test_workers_import_nothing_from_the_folder_that_the_user_stands_in(workers):
    assert train("--steps", 10, "--outdir", "run", **QUICK, **workers) == 0
    for module in ("cv2", "xxhash", "cloudpickle"):
        Path("results/run", f"{module}.py").write_text("open('imported', 'w')")
    words = [sys.executable, str(ROOT / "train.py"), "--resume", ".", "--steps", "20"]
    assert subprocess.run(words, cwd="results/run").returncode == 0
    assert not Path("results/run/imported").exists()


@pytest.mark.parametrize("name", ["checkpoints", "open_loop", "demo", "train.json"])
def test_a_link_that_would_be_written_through_is_refused(name, capsys):
    assert train("--steps", 10, "--outdir", "run", **QUICK) == 0
    inside, outside = Path("results/run", name), Path("mine").absolute()
    inside.rename(outside) if inside.exists() else outside.mkdir()
    inside.symlink_to(outside)
    before = snapshot(".")
    way = ["--demo", "--record", "--load", "run"] if name == "demo" else ["--resume", "run", "--steps", 20]
    assert (train(*way), snapshot(".")) == (2, before)
    assert f"{name} is a link" in capsys.readouterr().err


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_other_links_are_replaced_and_their_targets_stay(link):
    assert train("--steps", 10, "--outdir", "run", "--record", **QUICK) == 0
    mine = Path("mine.txt").absolute()
    mine.write_text("mine")
    names = [".lock", "20_0.mp4", ".20_0.mp4.partial", "timeline.json", "checkpoints/.saving.partial"]
    for path in [*(Path("results/run", name) for name in names), *Path("logs/run").iterdir()]:
        if path.exists():
            path.unlink()
        link(mine, path)
    assert train("--resume", "run", "--steps", 20, "--profile") == 0
    assert mine.read_text() == "mine"


def test_resuming_a_copy_made_of_hard_links_leaves_the_original():
    assert train("--steps", 100, "--outdir", "run", **QUICK) == 0
    shutil.copytree("results/run", "results/copy", copy_function=os.link)
    before = outcome("run")
    assert train("--resume", "copy", "--steps", 200) == 0
    assert outcome("run") == before


def test_a_saved_log_folder_is_used_only_if_it_holds_the_runs_own_curves():
    assert train("--steps", 10, "--outdir", "run", "--logdir", Path("chosen").absolute(), **QUICK) == 0
    assert train("--resume", "run", "--steps", 20) == 0
    assert [step for step, _ in board_scalars("chosen", "eval_reward")] == [10, 20]
    folder, victim = Path("results/run"), Path("victim")
    victim.mkdir()
    description = json.loads((folder / "run.json").read_text())
    description.update(logdir="../../victim", board_owner=_board_owner(folder, victim, description["created"]))
    (folder / "run.json").write_text(json.dumps(description))
    assert train("--resume", "run", "--steps", 30) == 0
    assert os.listdir(victim) == []


@pytest.mark.parametrize("name", ["CartPole-v1_nec_seed0", "CartPole-v1_nec_seed0.log"])
def test_a_sweep_writes_through_no_link(name):
    Path("results/study").mkdir(parents=True)
    Path("mine").mkdir()
    Path("results/study", name).symlink_to(Path("mine").absolute())
    assert (main(["sweep", "--steps", "5", "--outdir", "study"]), os.listdir("mine")) == (2, [])
