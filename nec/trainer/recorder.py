"""Films games as H.264, which browsers play."""

from __future__ import annotations

import itertools
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Sequence

import imageio_ffmpeg
import numpy as np

from nec.core.errors import RunError
from nec.core.experience import Decision
from nec.core.files import remove
from nec.env.wrapper import EnvWrapper
from nec.trainer.watcher import Watcher


class VideoWriter:
    """The file appears once ffmpeg has finished it."""

    def __init__(self, path: Path, fps: float) -> None:
        self.path, self._fps = path, fps
        self._partial = path.absolute().with_name(f".{path.name}.partial")
        self._ffmpeg: subprocess.Popen[bytes] | None = None

    def add(self, image: np.ndarray) -> None:
        height, width, _ = image.shape
        image = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), "edge")  # H.264 needs even sides
        if self._ffmpeg is None:
            self._shape = image.shape
            self._ffmpeg = self._start()
        if image.shape != self._shape:
            raise RunError(f"the environment's render() changed its size from {self._shape} to {image.shape}")
        assert self._ffmpeg.stdin
        try:
            self._ffmpeg.stdin.write(image.tobytes())
        except BrokenPipeError:
            self.close(is_whole=False)

    def _start(self) -> subprocess.Popen[bytes]:
        """Not through imageio-ffmpeg's writer, which keeps ffmpeg's exit status to itself."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        remove(self._partial)
        frames = f"-f rawvideo -pix_fmt rgb24 -s {self._shape[1]}x{self._shape[0]} -r {self._fps:.2f} -i -"
        video = "-vcodec libx264 -pix_fmt yuv420p -crf 15 -preset veryfast -movflags +faststart -f mp4"
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            words = [
                imageio_ffmpeg.get_ffmpeg_exe(),
                "-v",
                "error",
                *frames.split(),
                *video.split(),
                str(self._partial),
            ]
            # In a session of its own, so that Ctrl-C leaves it to finish the video.
            return subprocess.Popen(words, stdin=subprocess.PIPE, stderr=self._messages, start_new_session=True)
        except (OSError, RuntimeError) as error:
            raise RunError(f"there is no video {self.path}, since ffmpeg did not start: {error}") from None

    def close(self, is_whole: bool = True) -> None:
        ffmpeg, self._ffmpeg = self._ffmpeg, None
        if ffmpeg is None:
            return
        ffmpeg.communicate()
        with self._messages:
            self._messages.seek(0)
            said = " ".join(self._messages.read().decode(errors="replace").split())[-300:]
        if ffmpeg.returncode or not (is_whole and self._partial.is_file() and self._partial.stat().st_size):
            remove(self._partial)
            raise RunError(
                f"there is no video {self.path}: ffmpeg ended with status {ffmpeg.returncode}. {said}".strip()
            )
        self._partial.replace(self.path)


def free_paths(folder: Path, step: int, game: int, endings: Sequence[str], overwrite: bool = False) -> list[Path]:
    """`<step>_<i><ending>` for each ending, with the first i from `game` on that is not taken."""
    candidates = ([folder / f"{step}_{number}{ending}" for ending in endings] for number in itertools.count(game))
    return next(paths for paths in candidates if overwrite or not any(map(os.path.lexists, paths)))


class Recorder(Watcher):
    """Writes the first `episodes` games of each evaluation as `<step>_<i>.mp4`.

    With `overwrite` off, i counts on past the files that are already there.
    """

    def __init__(self, folder: str | Path, episodes: int = 3, overwrite: bool = False) -> None:
        self._folder, self._episodes, self._overwrite = Path(folder), episodes, overwrite
        self._video: VideoWriter | None = None

    def begin(self, env: EnvWrapper, step: int, game: int) -> None:
        if game < self._episodes:
            (path,) = free_paths(self._folder, step, game, [".mp4"], self._overwrite)
            self._video = VideoWriter(path, env.fps)

    def see(self, env: EnvWrapper, decision: Decision | None) -> None:
        if self._video is not None:
            self._video.add(env.render())

    def end(self) -> None:
        if self._video is not None:
            self._video.close()
        self._video = None
