"""Puts an agent's images and videos into the run's folder and into TensorBoard."""

from __future__ import annotations

import contextlib
import io

import numpy as np
from PIL import Image

from nec.core.files import replacing
from nec.log import RunLogs
from nec.trainer.recorder import VideoWriter

FPS = 8


def show_picture(logs: RunLogs, name: str, step: int, picture: np.ndarray) -> None:
    """`picture` is [height, width, 3], or [frames, height, width, 3]."""
    folder, encoded = logs.folder / name, io.BytesIO()
    folder.mkdir(exist_ok=True)
    if picture.ndim == 3:
        Image.fromarray(picture).save(encoded, "PNG")
        with replacing(folder / f"{step}.png") as file:
            file.write(encoded.getvalue())
    else:
        first, *rest = map(Image.fromarray, picture)
        first.save(encoded, "GIF", save_all=True, append_images=rest, duration=1000 // FPS, loop=0)
        with contextlib.closing(VideoWriter(folder / f"{step}.mp4", FPS)) as video:
            for frame in picture:
                video.add(frame)
    logs.board.add_image(name, encoded.getvalue(), step)
