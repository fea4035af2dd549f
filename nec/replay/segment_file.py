"""Segments as a NumPy .npz file without pickles. docs/recurrent-sac.md gives the layout."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path
from typing import Iterator, Sequence

import numpy as np

from nec.core.errors import UserError
from nec.core.experience import LEGAL, SCREEN, VECTOR, Arrays, Spec
from nec.core.files import replacing
from nec.core.ram import machine_bytes
from nec.replay.segments import segment_columns

NAMES = ("observation", "action", "reward", "terminal", "length", "first")
ASIDE = (LEGAL, VECTOR, SCREEN)  # optional, with a row for each observation
_MEANINGS = {
    "observation": "segments, SEGMENT_LEN + 1, STATE_WINDOW, the frame's shape",
    "action": "segments, SEGMENT_LEN, actions",
    "reward": "segments, SEGMENT_LEN, the reward's components",
    "terminal": "segments, SEGMENT_LEN",
}


def write_segments(path: Path, segments: Sequence[Arrays], spec: Spec) -> None:
    arrays = {
        name: np.array([segment[name] for segment in segments]) for name in (*NAMES, *ASIDE) if name in segments[0]
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        np.savez_compressed(file, components=np.array(spec.components, str), **arrays)  # type: ignore[arg-type]


def read_segments(path: Path, spec: Spec, length: int) -> Arrays:
    """Checked against the task, with whatever the padding held set to 0."""
    return _checked(path, _read(path), spec, length)


def read_games(path: Path) -> Iterator[Arrays]:
    """Segments of any shape, joined where one goes on from the one before. There is one observation more than steps."""
    arrays = _read(path)
    for name, axes in (("observation", 4), ("action", 3), ("reward", 3)):
        if name not in arrays or arrays[name].ndim < axes:
            raise UserError(f"{path} has no array {name!r} of ({_MEANINGS[name]}). Write it with --demo --segments.")
    (_, length, actions), (_, _, window, *frame) = arrays["action"].shape, arrays["observation"].shape
    parts = tuple(map(str, np.ravel(arrays.get("components", [])))) or ("",) * arrays["reward"].shape[2]
    spec = Spec(tuple(frame), arrays["observation"].dtype.name, window, actions, continuous=True, components=parts)
    if arrays["observation"].shape[1] != length + 1:
        raise UserError(
            f"{path} lacks observations: {length} steps need {length + 1}, the last included. Write it anew."
        )
    segments = {**_checked(path, arrays, spec, length), **{name: arrays[name] for name in ASIDE if name in arrays}}
    pieces: list[Arrays] = []
    for number, size in enumerate(segments["length"].tolist()):
        known = _overlap(segments, number)
        if known is None and pieces:
            yield {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
            pieces = []
        of_steps = slice(known or 0, size)
        of_observations = slice(0 if known is None else known + 1, size + 1)
        piece = {name: segments[name][number, of_steps] for name in NAMES[1:4]}
        piece.update(
            {name: segments[name][number, of_observations] for name in ("observation", *ASIDE) if name in segments}
        )
        pieces.append(piece)
    yield {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _overlap(segments: Arrays, number: int) -> int | None:
    """How many of a segment's steps the one before it has too. None if it does not go on from that."""
    observations, length = segments["observation"], segments["action"].shape[1]
    if number and not segments["first"][number] and segments["length"][number - 1] == length:
        for shared in (length - length // 2, 0):
            if (observations[number - 1, length - shared :] == observations[number, : shared + 1]).all():
                return shared
    return None


def _checked(path: Path, arrays: Arrays, spec: Spec, length: int) -> Arrays:
    columns = segment_columns(spec, length, 0)
    if "observation" not in arrays or not arrays["observation"].shape or not len(arrays["observation"]):
        raise UserError(f"{path} has no segments: its array 'observation' is missing or empty. Give another file.")
    count = len(arrays["observation"])
    arrays = {"length": np.full(count, length), "first": np.zeros(count, bool), **arrays}
    named = tuple(map(str, np.ravel(arrays.get("components", []))))
    if named and named != spec.components:
        raise UserError(
            f"{path} has the reward components {list(named)}, but this run has {list(spec.components)}. "
            "Set REWARD_FIELD and Q_WEIGHTS to match."
        )
    for name in NAMES:
        if name not in arrays or arrays[name].dtype.kind not in "biuf":
            raise UserError(f"{path} has no array of numbers named {name!r}. It needs {', '.join(NAMES[:4])}.")
        if arrays[name].shape != (count, *columns[name][0]):
            raise UserError(
                f"{path}: {name} has the shape {arrays[name].shape}, but this run needs {(count, *columns[name][0])} "
                f"({_MEANINGS.get(name, 'segments')}). Change the constants, or write the file anew."
            )
    if not np.isin(arrays["length"], np.arange(1, length + 1)).all():
        raise UserError(f"{path}: every length must be a whole number from 1 to {length}. Correct the file.")
    for name in NAMES[:4]:
        steps = np.arange(arrays[name].shape[1]) - (name == "observation")
        arrays[name][steps >= arrays["length"][:, None]] = 0
    _check_values(path, arrays, spec)
    return {name: arrays[name].astype(columns[name][1]) for name in NAMES}


def _read(path: Path) -> Arrays:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > machine_bytes() / 2:
                raise UserError(f"{path} unpacks to more than half of this machine's RAM. Use fewer segments.")
        with np.load(path, allow_pickle=False) as file:
            return {name: np.asarray(file[name]) for name in (*NAMES, *ASIDE, "components") if name in file}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{path} cannot be read as segments: {error}. Give an .npz file without pickles.") from error


def _check_values(path: Path, arrays: Arrays, spec: Spec) -> None:
    action, observation = arrays["action"], arrays["observation"]
    is_real = np.arange(action.shape[1]) < arrays["length"][:, None]
    is_one_hot = np.isin(action, (0, 1)).all() and (action.sum(axis=-1) == is_real).all()
    for is_right, demand in (
        *((np.isfinite(arrays[name]).all(), f"{name} must be finite") for name in NAMES),
        *((np.isin(arrays[name], (0, 1)).all(), f"{name} must be 0 or 1") for name in ("terminal", "first")),
        (not spec.continuous or np.abs(action).max() <= 1, "actions must be scaled to lie from -1 to 1"),
        (spec.continuous or is_one_hot, "discrete actions must be one-hot"),
        (not spec.is_image or (observation == observation.astype(np.uint8)).all(), "pixels must be bytes"),
    ):
        if not is_right:
            raise UserError(f"{path}: {demand}. Correct the file.")
