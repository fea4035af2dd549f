"""Which code is running."""

from __future__ import annotations

import contextlib
import functools
import subprocess
from pathlib import Path

import xxhash

from nec.core.state import State

PACKAGE = Path(__file__).resolve().parent.parent
_LEAVES_RUNS_ALONE = ("study", "cli.py")


@functools.lru_cache(maxsize=None)
def revision() -> State:
    """The digest of the package's source, which any install has, and the commit of its checkout, if it is one."""
    paths = sorted(
        path for path in PACKAGE.rglob("*.py") if path.relative_to(PACKAGE).parts[0] not in _LEAVES_RUNS_ALONE
    )
    return {"source": digest_of(*paths), "commit": _commit()}


def digest_of(*paths: Path) -> str:
    digest = xxhash.xxh3_64()
    for path in paths:
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


def _commit() -> str | None:
    """With "-dirty" if the package has changes that are not committed."""
    if (PACKAGE.parent / ".git").exists():
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            commit, changes = (
                subprocess.run(["git", *words], cwd=PACKAGE, capture_output=True, text=True, check=True).stdout.strip()
                for words in (["rev-parse", "HEAD"], ["--no-optional-locks", "status", "--porcelain", "."])
            )
            return commit + "-dirty" * bool(changes)
    return None
