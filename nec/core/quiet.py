"""Keeps the start-up chatter of libraries from users."""

from __future__ import annotations

import contextlib
import ctypes
import io
import os
import sys
import warnings
from typing import Iterator


@contextlib.contextmanager
def silenced(output_too: bool = False) -> Iterator[None]:
    """Drop warnings and standard error, including what C++ code writes straight to it."""
    with contextlib.ExitStack() as restore:
        null = restore.enter_context(open(os.devnull, "w"))
        restore.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        _flush()
        for descriptor in (1, 2) if output_too else (2,):
            saved = os.dup(descriptor)
            restore.callback(os.close, saved)
            restore.callback(os.dup2, saved, descriptor)
            os.dup2(null.fileno(), descriptor)
        restore.callback(_flush)
        restore.enter_context(contextlib.redirect_stderr(io.StringIO()))
        if output_too:
            restore.enter_context(contextlib.redirect_stdout(io.StringIO()))
        yield


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    if os.name == "posix":
        ctypes.CDLL(None).fflush(None)  # C's own buffers
