import errno
import os
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
import xxhash

import nec
from nec.core.state import Blocks
from nec.storage import checkpoint, run_folder
from nec.storage.checkpoint import Checkpoint, DamagedCheckpoint, write_checkpoint
from nec.storage.checkpoints import Checkpoints
from tests.helpers import TOY, before_checkpoint_writes, board_scalars, lines, outcome, plain, snapshot, train

SHORT = {"EVAL_EPISODES": 1, "EVAL_INTERVAL": 100, "CHECKPOINT_INTERVAL": 100, "LEARNING_START_STEP": 50}
FILE = Path("one.ckpt")


def test_a_state_comes_back_whole():
    big = np.arange(900_000, dtype=np.float32).reshape(-1, 3)
    state = {
        "a": [1, None, "é", 2**100],
        "b": np.eye(2),
        "c": Blocks.of(big),
        "d": np.zeros((0, 3)),
        "e": np.array(True),
    }
    write_checkpoint(FILE, state)
    content = Checkpoint(FILE).content
    assert plain(content) == plain(state)
    assert [content[name].shape for name in "bcde"] == [(2, 2), (300_000, 3), (0, 3), ()]


def test_any_changed_or_missing_byte_is_noticed():
    write_checkpoint(FILE, {"a": np.arange(3)})
    data = FILE.read_bytes()
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            FILE.write_bytes(damaged)
            with pytest.raises(DamagedCheckpoint, match=r"one\.ckpt"):
                Checkpoint(FILE)


@pytest.mark.parametrize(
    "version, manifest, message",
    [(2, b"{}", "Upgrade"), (1, b'{"$array": 0, "dtype": "O", "shape": [1]}', "not a number")],
)
def test_only_data_of_a_known_format_is_read(version, manifest, message):
    data = b"NEC-CKPT" + struct.pack("<IQ", version, len(manifest)) + manifest + bytes(8)
    FILE.write_bytes(data + xxhash.xxh3_64_digest(data))
    with pytest.raises(nec.UserError, match=message):
        Checkpoint(FILE)


def test_the_best_weights_outlast_worse_ones_and_restarts():
    for step, reward in enumerate([1.0, 5.0, 2.0]):
        Checkpoints(Path(), {}).save_if_best(step, reward, {})
    assert Checkpoint(Path("best.ckpt")).content["step"] == 1


def test_a_damaged_checkpoint_is_named_and_the_one_before_is_used(capsys):
    for name, steps in (("whole", 400), ("run", 300)):
        assert train("--steps", steps, "--outdir", name, **SHORT) == 0
    os.truncate("results/run/checkpoints/step-0000000300.ckpt", 500)
    assert train("--resume", "run", "--steps", 400) == 0
    assert "step-0000000300.ckpt is damaged" in capsys.readouterr().err
    assert outcome("run") == outcome("whole")


def test_without_a_sound_checkpoint_the_logs_are_left_alone():
    assert train("--steps", 200, "--outdir", "run", **SHORT) == 0
    shutil.rmtree("results/run/checkpoints")
    before = snapshot(".")
    assert (train("--resume", "run"), snapshot(".")) == (2, before)


def test_a_full_disk_leaves_the_earlier_checkpoints_and_no_litter(monkeypatch, capsys):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    assert train("--steps", 200, "--outdir", "run", **SHORT) == 0
    before = snapshot("results/run/checkpoints")
    with monkeypatch.context() as patched:
        patched.setattr(checkpoint, "replacing", before_checkpoint_writes(full))
        assert train("--resume", "run", "--steps", 300) == 1
    assert "No space left" in capsys.readouterr().err
    assert snapshot("results/run/checkpoints") == before
    assert train("--resume", "run") == 0
    assert [line["step"] for line in lines("results/run/evaluation.json")] == [100, 200, 300]


def test_files_of_the_users_own_are_never_deleted():
    assert train("--steps", 100, "--outdir", "run", **SHORT) == 0
    mine = [Path("results/run/checkpoints", name) for name in ("notes.txt", "step-0000000100.ckpt.keep", "step-1.ckpt")]
    mine.append(Path("logs/run/events.out.tfevents.1.other"))
    for path in mine:
        path.write_text("mine")
    assert train("--resume", "run", "--steps", 400) == 0
    assert [path.read_text() for path in mine] == ["mine"] * 4


def test_resuming_a_copy_leaves_the_originals_curves():
    assert train("--steps", 100, "--outdir", "run", **SHORT) == 0
    shutil.copytree("results/run", "results/copy")
    assert train("--resume", "run", "--steps", 300) == 0
    assert train("--resume", "copy", "--steps", 200) == 0
    assert [step for step, _ in board_scalars("logs/run", "eval_reward")] == [100, 200, 300]


def test_a_run_that_has_lost_its_description_is_still_not_overwritten():
    assert train("--steps", 100, "--outdir", "run", **SHORT) == 0
    Path("results/run/run.json").unlink()
    Path("results/run/.lock").touch()
    before = snapshot(".")
    assert (train("--steps", 100, "--outdir", "run"), snapshot(".")) == (2, before)


def test_two_processes_cannot_write_one_run(capsys):
    assert train("--env", TOY + "Counter-v0", "--steps", 10, "--outdir", "run") == 0
    with run_folder.locked(Path("results/run")):
        assert train("--resume", "run", "--steps", 20) == 2
    assert "another process" in capsys.readouterr().err


def test_runs_that_start_in_one_second_get_different_folders(monkeypatch):
    monkeypatch.setattr(run_folder.time, "strftime", lambda _: "20260101000000")
    assert [run_folder.new_timestamp_folder().name for _ in range(2)] == ["20260101000000", "20260101000000-2"]


@pytest.mark.parametrize("source", ["first", "results/first", "results/first/checkpoints/best.ckpt"])
@pytest.mark.parametrize("searches", [("exact", "auto"), ("auto", "exact")])
def test_load_starts_a_new_run_from_the_weights_and_memories(source, searches):
    constants = {"EVAL_EPISODES": 1, "FCS": [7], "DND_LR": 0.01, "DND_SEARCH": searches[0]}
    assert train("--env", "Acrobot-v1", "--steps", 300, "--outdir", "first", **constants) == 0
    assert train("--load", source, "--steps", 1, "--outdir", "second", DND_SEARCH=searches[1]) == 0
    first, second = (nec.load(name).agent for name in ("first", "second"))
    observations = first.replay.observations(np.arange(50))
    assert second.estimate(observations).q == pytest.approx(first.estimate(observations).q, rel=0.02)
    assert second.replay.count == (1 if source.endswith("best.ckpt") else 301)
