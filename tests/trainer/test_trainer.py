import contextlib
import io
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest

from nec import EnvWrapper
from nec.storage.checkpoints import open_latest
from tests.helpers import TOY, board_scalars, lines, outcome, run_python, train


def test_the_run_folder_holds_what_the_docs_promise(capsys):
    arguments = ["--env", TOY + "Counter-v0", "--envs", 3, "--steps", "2_100", "--outdir", "a run é"]
    assert train(*arguments, EVAL_INTERVAL=900, EVAL_EPISODES=2, CHECKPOINT_INTERVAL=600) == 0
    folder = Path("results/a run é")
    games, evaluations, metrics = (lines(folder / f"{name}.json") for name in ("train", "evaluation", "metrics"))
    assert [(game["episode"], game["step"], game["reward"]) for game in games] == [
        (number + 1, 15 * (number // 3 + 1), 15) for number in range(420)
    ]
    assert [(line["step"], line["episode"], line["reward"], line["rewards"]) for line in evaluations] == [
        (step, step // 5, 15, [15, 15]) for step in (900, 1800, 2100)
    ]
    assert [line["step"] for line in metrics] == [999, 1998, 2100]
    assert {
        "time",
        "steps_per_second",
        "loss",
        "recall",
        "revisit_rate",
        "memory_size/dnd0",
        "memory_size/dnd1",
    } <= set(metrics[-1])
    for name in set(metrics[-1]) - {"step"}:
        assert board_scalars("logs/a run é", name)[-1] == (2100, pytest.approx(metrics[-1][name], rel=1e-6))
    assert sorted(os.listdir(folder / "checkpoints")) == ["best.ckpt", "step-0000001800.ckpt", "step-0000002100.ckpt"]
    assert json.loads((folder / "constants.json").read_text())["FINAL_STEP"] == 2100
    output = capsys.readouterr()
    assert "RAM: about" in output.out
    assert "step 2100/2100  return 15.0" in output.out
    assert ("\r" in output.out, output.err) == (False, "")


def test_a_terminal_gets_a_bar_with_return_speed_and_time_left():
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    with contextlib.redirect_stdout(terminal):
        assert train("--env", TOY + "Counter-v0", "--steps", 50) == 0
    assert all(part in terminal.getvalue() for part in ("\r", "50/50", "<00:00", "step/s", "return 15.0"))


def test_videos_are_h264_with_true_colours_and_a_demo_overwrites_none():
    arguments = ["--env", TOY + "Cue_units-v0", "--steps", 10, "--outdir", "run", "--record"]
    assert train(*arguments, RECORD_EPISODES=2) == 0
    assert sorted(path.name for path in Path("results/run").glob("*.mp4")) == ["10_0.mp4", "10_1.mp4"]
    details, *frames = imageio_ffmpeg.read_frames("results/run/10_0.mp4")
    assert (details["codec"], details["pix_fmt"][:7], details["size"], len(frames)) == ("h264", "yuv420p", (52, 34), 2)
    assert np.frombuffer(frames[0], np.uint8)[:3] == pytest.approx([200, 30, 30], abs=6)
    for _ in range(2):
        assert train("--demo", "--load", "run", "--record", *arguments[:2]) == 0
    assert sorted(os.listdir("results/run/demo")) == [f"10_{number}.mp4" for number in range(4)]


@pytest.mark.parametrize(
    "fault, source", [("raise", "broken physics"), ("observation", "observation"), ("reward", "reward")]
)
def test_a_faulty_environment_stops_the_run_and_never_reaches_a_checkpoint(fault, source, capsys):
    assert train("--env", f"{TOY}Faulty_{fault}-v0", "--outdir", "run", CHECKPOINT_INTERVAL=10) == 1
    message = capsys.readouterr().err
    assert "at step 30" in message
    assert source in message
    assert ("toy_envs.py" in message) == (fault == "raise")
    assert open_latest(Path("results/run/checkpoints")).content["step"] == 20


def test_max_time_saves_and_a_finished_run_can_be_extended():
    constants = {"EVAL_INTERVAL": 150, "EVAL_EPISODES": 1, "LEARNING_START_STEP": 50}
    assert train("--steps", 300, "--outdir", "whole", **constants) == 0
    assert train("--steps", 150, "--outdir", "parts", "--max-time", 0, **constants) == 0
    assert lines("results/parts/train.json") == []
    for steps in (150, 150, 300):
        assert train("--resume", "parts", "--steps", steps) == 0
    assert outcome("parts") == outcome("whole")


def test_ctrl_c_in_an_evaluation_saves_at_once_and_the_evaluation_is_made_up(monkeypatch):
    arguments = ["--env", TOY + "Counter-v0", "--steps", 20]
    assert train(*arguments, "--outdir", "whole") == 0
    original, calls = EnvWrapper.step, []

    def interrupted(env, action):
        calls.append(action)
        if len(calls) == 23:
            os.kill(os.getpid(), signal.SIGINT)
        return original(env, action)

    monkeypatch.setattr(EnvWrapper, "step", interrupted)
    assert train(*arguments, "--outdir", "stopped") == 130
    assert (len(calls), lines("results/stopped/evaluation.json")) == (23, [])
    assert train("--resume", "stopped", *arguments) == 0
    assert outcome("stopped") == outcome("whole")


def test_an_environment_that_cannot_be_replayed_starts_a_new_game_and_says_so(capsys):
    assert train("--env", TOY + "Unseedable-v0", "--steps", 10, "--outdir", "run") == 0
    assert train("--resume", "run", "--steps", 20, "--env", TOY + "Unseedable-v0") == 0
    assert "starts a new episode" in capsys.readouterr().err
    assert [game["step"] for game in lines("results/run/train.json")] == [7, 17]


RENDER = """
import sys
from nec.cli import main
status = main(["train", "--steps", "5", "--render", "--eval-render", "--env", "tests.toy_envs:Cue_units-v0"])
if not status:
    import pygame
    print(pygame.display.get_driver(), tuple(pygame.display.get_surface().get_at((5, 5)))[:3])
sys.exit(status)
"""


def test_render_says_what_is_missing_without_a_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    result = run_python(RENDER)
    assert (result.returncode, os.listdir()) == (2, [])
    assert "no display" in result.stderr


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
def test_render_draws_the_game_in_a_window():
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as server:
        try:
            result = run_python(RENDER, DISPLAY=f":{server.stdout.readline().strip()}")
        finally:
            server.terminate()
    assert (result.stdout.splitlines()[-1], result.stderr) == ("x11 (200, 30, 30)", "")
