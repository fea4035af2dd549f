"""Writes keys in the form that TensorBoard's projector reads."""

from __future__ import annotations

import io
import math
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from nec.core.experience import Arrays
from nec.core.files import replacing

THUMBNAIL = 42


def show_keys(folder: Path, sample: Arrays) -> None:
    """`sample` is from `Agent.sample_keys`. The projector needs at least two points."""
    columns = dict(sample)
    keys, pictures = columns.pop("keys", np.zeros((0, 0))), columns.pop("pictures", None)
    if len(keys) < 2:
        return
    rows = [list(columns), *([f"{value:.6g}" for value in row] for row in zip(*columns.values()))]
    files = {
        "keys.bytes": keys.astype("<f4").tobytes(),
        "keys.tsv": "".join("\t".join(row) + "\n" for row in rows).encode(),
    }
    fields = f'tensor_name: "keys" tensor_shape: {list(keys.shape)} tensor_path: "keys.bytes" metadata_path: "keys.tsv"'
    if pictures is not None:
        files["keys.png"] = _sprite(pictures)
        fields += f' sprite {{ image_path: "keys.png" single_image_dim: [{THUMBNAIL}, {THUMBNAIL}] }}'
    files["projector_config.pbtxt"] = f"embeddings {{ {fields} }}\n".encode()
    for name, content in files.items():
        with replacing(folder / name) as file:
            file.write(content)


def _sprite(pictures: np.ndarray) -> bytes:
    """All thumbnails as one square PNG, row by row."""
    side = math.ceil(math.sqrt(len(pictures)))
    tiles = np.zeros((side * side, THUMBNAIL, THUMBNAIL, 3), np.uint8)
    for tile, picture in zip(tiles, pictures[..., :3] if pictures.shape[-1] >= 3 else pictures[..., :1]):
        tile[:] = np.atleast_3d(cv2.resize(np.ascontiguousarray(picture), tile.shape[:2], interpolation=cv2.INTER_AREA))
    sheet = tiles.reshape(side, side, THUMBNAIL, THUMBNAIL, 3).swapaxes(1, 2).reshape(side * THUMBNAIL, -1, 3)
    encoded = io.BytesIO()
    Image.fromarray(sheet).save(encoded, "PNG", compress_level=1)
    return encoded.getvalue()
