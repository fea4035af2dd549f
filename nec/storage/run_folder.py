"""Finds, claims and describes the folders of runs."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
import time
from pathlib import Path
from typing import Any, Iterator

import filelock

from nec.core.errors import UserError, unknown
from nec.core.files import UNSUPPORTED, check_writable

RESULTS, LOGS = Path("results"), Path("logs")
RUN_FORMAT = 1
_LOCK = ".lock"
_WRITTEN_INTO = ("train.json", "evaluation.json", "metrics.json", "checkpoints", "open_loop")
_RUN_FILES = re.compile(r"(constants|train|evaluation|metrics|timeline)\.json|checkpoints|open_loop|\d+_\d+\.mp4")


def under(root: Path, name: str | os.PathLike) -> Path:
    """`root`/`name`, or `name` itself if it is absolute."""
    return root / os.path.expanduser(name)


def run_name(folder: Path) -> Path:
    """Its path below results/, or else the folder's own name."""
    absolute, results = folder.resolve(), RESULTS.resolve()
    return absolute.relative_to(results) if results in absolute.parents else Path(absolute.name)


def is_run(folder: Path) -> bool:
    return os.path.isfile(folder / "run.json")


def find_run(name: str | os.PathLike, or_file: bool = False) -> Path:
    """The run, or the checkpoint file, that a name or a path stands for."""
    for path in (under(RESULTS, name), under(Path(), name)):
        if is_run(path) or (or_file and os.path.isfile(path)):
            return path
        if path.name == "checkpoints" and is_run(path.parent):
            return path.parent
    known = [str(path.parent.relative_to(RESULTS)) for path in RESULTS.glob("*/run.json")]
    raise unknown("run", str(name), known, f"Give a run's name under {RESULTS}/, or the path of its folder.")


def read_description(folder: Path) -> dict[str, Any]:
    path = folder / "run.json"
    try:
        description = json.loads(path.read_bytes())
        version = description["format"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise UserError(f"{path} is damaged: {error!r}. Restore it, or --load one of the run's checkpoints.") from error
    if version != RUN_FORMAT:
        raise UserError(f"{path} has format {version}, and this release reads {RUN_FORMAT}. Upgrade nec.")
    return description


def check_vacant(folder: Path) -> None:
    check_writable(folder, "--outdir")
    if is_run(folder):
        raise UserError(f"{folder} already holds a run. Go on with --resume {folder}, or choose another --outdir.")
    # A start that was killed at once leaves a lock and perhaps constants.json, but no run.json.
    leftovers = ["constants.json"] if (folder / _LOCK).exists() else []
    for path in folder.iterdir() if folder.is_dir() else ():
        if _RUN_FILES.fullmatch(path.name) and path.name not in leftovers:
            raise UserError(f"a run in {folder} would overwrite {path.name}. Choose another --outdir.")


def new_timestamp_folder() -> Path:
    """Making the folder claims it, so two runs that start in one second get different ones."""
    stamp = time.strftime("%Y%m%d%H%M%S")
    for number in itertools.count(1):
        folder = RESULTS / (stamp if number == 1 else f"{stamp}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        return folder
    raise AssertionError


def check_contained(folder: Path) -> None:
    """Refuse links through which a run would write elsewhere. Its other files are replaced, never written into."""
    for path in (folder / name for name in _WRITTEN_INTO):
        check_no_link(path, "Put a copy of its content in its place, or start a new run with --load.")


def check_no_link(path: Path, advice: str) -> None:
    if path.is_symlink() or (path.exists() and not (path.is_file() or path.is_dir())):
        raise UserError(f"{path} is a link or a special file, and a run writes only in its own folder. {advice}")


@contextlib.contextmanager
def locked(folder: Path, wait: float = 0) -> Iterator[None]:
    """The right to write a run. The system releases it if the process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / _LOCK
    if path.is_symlink() or (path.exists() and (path.stat().st_size or not path.is_file())):
        path.unlink()  # no lock of ours, and locking would empty it
    held = filelock.FileLock(path)
    try:
        held.acquire(timeout=wait)
    except filelock.Timeout:
        raise UserError(f"another process is writing {folder}. Stop it first, or wait for it.") from None
    except NotImplementedError:
        pass  # this file system has no locks
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
    try:
        yield
    finally:
        held.release()
