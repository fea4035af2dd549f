"""Films games as H.264, which browsers play."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import numpy as np

from nec.env.wrapper import EnvWrapper
from nec.errors import RunError
from nec.experience import Decision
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


class Recorder(Watcher):
    """Writes the first `episodes` games of each evaluation as `<step>_<i>.mp4`.

    With `overwrite` off, i counts on past the files that are already there.
    """

    def __init__(self, folder: str | Path, episodes: int = 3, overwrite: bool = False) -> None:
        self._folder, self._episodes, self._overwrite = Path(folder), episodes, overwrite
        self._video: VideoWriter | None = None

    def name(self, step: int, number: int) -> str:
        return f"{step}_{number}.mp4"

    def begin(self, env: EnvWrapper, step: int, game: int) -> None:
        if game < self._episodes:
            paths = (self._folder / self.name(step, number) for number in itertools.count(game))
            self._video = VideoWriter(
                next(path for path in paths if self._overwrite or not path.exists()), env.fps
            )

    def see(self, env: EnvWrapper, decision: Decision | None) -> None:
        if self._video is not None:
            self._video.add(env.render())

    def end(self) -> None:
        if self._video is not None:
            self._video.close()
        self._video = None
