"""Files as editors save them, file systems that lack features, and failures that must be reported."""

import errno
import fcntl
import importlib.util
import json
import os
import shutil
from pathlib import Path

import pytest

import nec
from nec.core import ram
from tests.helpers import TOY, lines, outcome, run_python, snapshot, train

SHORT = {"EVAL_EPISODES": 1, "EVAL_INTERVAL": 100}


def test_logs_as_editors_save_them_resume_like_clean_ones(capsys):
    assert train("--steps", 200, "--outdir", "clean", **SHORT) == 0
    forms = {
        "marked": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n").rstrip(),
        "spaced": lambda data: data.replace(b"\n", b" \n\n"),
        "packed": lambda data: data.replace(b" ", b"").replace(b"\n", b"\r"),
    }
    for name, change in forms.items():
        shutil.copytree("results/clean", f"results/{name}")
        for log in ("train", "evaluation", "metrics"):
            path = Path("results", name, f"{log}.json")
            path.write_bytes(change(path.read_bytes()))
    for name in ("clean", *forms):
        assert train("--resume", name, "--steps", 300) == 0
        assert outcome(name) == outcome("clean")
    assert capsys.readouterr().err == ""


def test_a_log_whose_numbers_were_written_anew_is_cut_at_the_checkpoints_game():
    for name in ("clean", "rewritten"):
        assert train("--steps", 300, "--outdir", name, CHECKPOINT_INTERVAL=200, **SHORT) == 0
        Path("results", name, "checkpoints/step-0000000300.ckpt").unlink()
    log = Path("results/rewritten/train.json")
    log.write_text(log.read_text().replace(".0,", ",") + "\0\0\0\n")
    assert train("--resume", "clean") == train("--resume", "rewritten") == 0
    assert lines(log) == lines("results/clean/train.json")


def test_a_log_that_is_no_longer_json_is_named_and_left_as_it_is(capsys):
    assert train("--steps", 100, "--outdir", "run", **SHORT) == 0
    log = Path("results/run/train.json")
    log.write_text("my notes\n" + log.read_text())
    before = snapshot(".")
    assert (train("--resume", "run", "--steps", 200), snapshot(".")) == (2, before)
    assert "line 1 of results/run/train.json is not a row in JSON" in capsys.readouterr().err


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


def test_a_file_system_that_can_neither_sync_nor_lock_works_and_a_failing_disk_does_not(monkeypatch, capsys):
    monkeypatch.setattr(os, "fsync", failing(errno.ENOTSUP))
    monkeypatch.setattr(fcntl, "flock", failing(errno.ENOSYS))
    assert train("--steps", 10, "--outdir", "run", **SHORT) == train("--resume", "run", "--steps", 20) == 0
    monkeypatch.setattr(os, "fsync", failing(errno.EIO))
    assert train("--resume", "run", "--steps", 30) == 1
    assert "Input/output error" in capsys.readouterr().err


@pytest.mark.parametrize(
    "script, cause", [("echo no such codec >&2; exit 3", "status 3. no such codec"), (None, "did not start")]
)
def test_a_video_that_fails_ends_the_run_with_its_cause_and_leaves_no_file(script, cause, monkeypatch, capsys):
    ffmpeg = Path("ffmpeg").absolute()
    if script:
        ffmpeg.write_text(f"#!/bin/sh\n{script}\n")
        ffmpeg.chmod(0o755)
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(ffmpeg))
    assert train("--steps", 10, "--outdir", "run", "--record", **SHORT) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message and not list(Path("results/run").glob("*mp4*"))


@pytest.mark.parametrize(
    "line, file",
    [("0::/jobs/mine/task", "jobs/memory.max"), ("4:memory:/jobs/mine", "memory/jobs/memory.limit_in_bytes")],
)
def test_a_limit_on_a_parent_control_group_counts(line, file, monkeypatch):
    for path, text in [
        ("own", f"1:cpu:/\n{line}\n"),
        (f"groups/{file}", "12345\n"),
        ("groups/jobs/mine/memory.max", "max\n"),
    ]:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    monkeypatch.setattr(ram, "CGROUPS", Path("groups"))
    monkeypatch.setattr(ram, "OWN_CGROUPS", Path("own"))
    assert ram.machine_bytes() == 12345


def test_the_estimate_of_ram_covers_a_refresh_with_many_actions():
    code = """
import json, tracemalloc, numpy as np, nec
from nec.registry import needs_of
from tests.toy_envs import Counter, spaces
def make():
    env = Counter(length=50)
    env.action_space = spaces.Discrete(30)
    return nec.EnvWrapper(env)
spec = make().spec
constants = nec.default_constants(spec, FINAL_STEP=2000, DND_P=40, REFRESH_RATE=1e-3, KEY_NETWORK=False)
agent = nec.make_agent(spec, constants)
nec.Trainer([make() for _ in range(20)], agent, 2000).start()
tracemalloc.start()
agent.additions[-1].refresh(np.arange(2000))
print(json.dumps([tracemalloc.get_traced_memory()[1], needs_of(spec, constants).footprint()["REFRESH_CHUNK"]]))
"""
    used, estimated = json.loads(run_python(code).stdout.splitlines()[-1])
    assert used < estimated < 1.5 * used


@pytest.mark.skipif(not importlib.util.find_spec("pybullet"), reason="pybullet is for the current stack")
def test_pybullet_prints_nothing():
    result = run_python("import nec; env = nec.EnvWrapper('InvertedPendulumBulletEnv-v0'); env.reset(0); print('end')")
    assert (result.stdout, result.stderr) == ("end\n", "")


def test_a_name_from_a_run_cannot_steer_the_terminal(capsys):
    assert train("--env", TOY + "\x1b[2J") == 2
    assert "\x1b" not in capsys.readouterr().err
    with pytest.raises(nec.UserError, match="--label"):
        nec.train(label="")
