"""Keeps the start-up chatter of libraries from users."""

from __future__ import annotations

import contextlib
import io
import os
import sys
import warnings
from typing import Iterator


@contextlib.contextmanager
def silenced(output_too: bool = False) -> Iterator[None]:
    """Drop warnings and standard error, including what C++ code writes straight to it."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as null, contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            os.dup2(null.fileno(), 2)
            with contextlib.redirect_stdout(io.StringIO()) if output_too else contextlib.nullcontext():
                yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
