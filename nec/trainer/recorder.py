"""Films games as H.264, which browsers play."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any, Sequence

import imageio_ffmpeg
import numpy as np

from nec.core.errors import RunError
from nec.core.experience import Decision
from nec.env.wrapper import EnvWrapper
from nec.trainer.watcher import Watcher


class VideoWriter:
    def __init__(self, path: Path, fps: float) -> None:
        self.path, self._fps = path, fps
        self._encoder: Any = None

    def add(self, image: np.ndarray) -> None:
        height, width, _ = image.shape
        image = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), "edge")  # H.264 needs even sides
        if self._encoder is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._shape = image.shape
            self._encoder = imageio_ffmpeg.write_frames(
                str(self.path.absolute()),
                (image.shape[1], image.shape[0]),
                fps=self._fps,
                quality=7,
                macro_block_size=2,
                ffmpeg_log_level="error",
                output_params=["-preset", "veryfast", "-movflags", "+faststart"],
            )
            self._encoder.send(None)
        if image.shape != self._shape:
            raise RunError(f"the environment's render() changed its size from {self._shape} to {image.shape}")
        self._encoder.send(image)

    def close(self) -> None:
        if self._encoder is not None:
            self._encoder.close()


def free_paths(folder: Path, step: int, game: int, endings: Sequence[str], overwrite: bool = False) -> list[Path]:
    """`<step>_<i><ending>` for each ending, with the first i from `game` on that is not taken."""
    candidates = ([folder / f"{step}_{number}{ending}" for ending in endings] for number in itertools.count(game))
    return next(paths for paths in candidates if overwrite or not any(map(Path.exists, paths)))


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
