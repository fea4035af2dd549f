"""Files that are either whole or absent, whenever the process dies."""

from __future__ import annotations

import contextlib
import errno
import json
import os
from pathlib import Path
from typing import IO, Any, Iterator

from nec.core.errors import UserError

# What network and shared file systems answer when they cannot sync or lock
UNSUPPORTED = {errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.ENOLCK, errno.EBADF}


@contextlib.contextmanager
def replacing(path: Path, temporary: Path | None = None) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete and on the disk."""
    temporary = temporary or path.with_name(f".{path.name}.partial")
    try:
        remove(temporary)  # it may be a link
        with temporary.open("xb") as file:
            yield file
            file.flush()
            sync(file.fileno())
        temporary.replace(path)
    except BaseException:
        with contextlib.suppress(OSError):
            temporary.unlink()
        raise
    with contextlib.suppress(PermissionError):  # a folder that may be written, but not read
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            sync(folder)  # the new name, too, must reach the disk before anything older is deleted
        finally:
            os.close(folder)


def sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise


def remove(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        path.unlink()


def write_json(path: Path, values: dict[str, Any]) -> None:
    """One line per entry, which keeps short lists readable."""
    lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in values.items())
    with replacing(path) as file:
        file.write(f"{{\n{lines}\n}}\n".encode())


def check_writable(folder: Path, flag: str) -> None:
    """Refuse a folder that could not be made or written, without making it."""
    try:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    except OSError as error:
        raise UserError(f"cannot write to {folder}: {error.strerror}. Choose another {flag}.") from error
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        problem = "is not writable" if existing.is_dir() else "is a file"
        raise UserError(f"cannot write to {folder}: {existing} {problem}. Choose another {flag}.")
