"""The docs' explained frames, from the learning benchmark's runs: `python -m benchmarks.pictures`."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

import imageio_ffmpeg

from benchmarks.common import IMAGES, STUDIES
from nec.cli import main as nec
from nec.log import read_lines

RUNS = {"boxing": "atari100k/default/Boxing_nec_seed0", "cartpole": "vector/CartPole-v1/CartPole-v1_nec_seed0"}
FIRST_SHOWN_STEP = 200


def ffmpeg(*arguments: str | Path) -> None:
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-y", *arguments], check=True)


def main() -> None:
    for name, run in RUNS.items():
        with tempfile.TemporaryDirectory() as folder:
            flags = [
                "--demo",
                "--explain",
                "--set",
                "EVAL_MAX_STEPS=400",
                "--set",
                "EVAL_EPISODES=1",
                "--outdir",
                folder,
            ]
            assert nec(["train", "--load", str(STUDIES / run), *flags]) == 0
            (explained,) = Path(folder).glob("*.mp4")
            # A state that the agent knows has a single memory, which would show less.
            decisions = read_lines(explained.with_suffix(".jsonl"))[FIRST_SHOWN_STEP:]
            step = next(decision["step"] for decision in decisions if len(decision["memories"]) > 1)
            ffmpeg("-i", explained, "-vf", rf"select=eq(n\,{step})", "-frames:v", "1", IMAGES / f"explained_{name}.png")


if __name__ == "__main__":
    main()
