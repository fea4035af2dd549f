"""Refuses settings that would outgrow this machine."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Mapping

import psutil

from nec.core.errors import UserError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def machine_bytes() -> int:
    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(Path(path).read_text()))
    return min(limits)


def check_ram(needs: Mapping[str, float], reservations: Mapping[str, float]) -> str:
    """Add `needs` to what the process holds now, and describe the total. Both are by the constant to lower."""
    machine = machine_bytes()
    total = psutil.Process().memory_info().rss + sum(needs.values())
    if total > machine:
        largest = max(needs, key=needs.__getitem__)
        raise UserError(
            f"by FINAL_STEP this run would need about {_gigabytes(total)} of RAM, and this machine has "
            f"{_gigabytes(machine)}. Lower {largest}, which accounts for {_gigabytes(needs[largest])}."
        )
    for name, size in reservations.items():
        if size > psutil.virtual_memory().total:
            raise UserError(
                f"{name} would reserve an array of {_gigabytes(size)}, and this machine has "
                f"{_gigabytes(machine)} of RAM. Lower {name}."
            )
    return f"about {_gigabytes(total)} by the end, of {_gigabytes(machine)}"


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:,.2f} GB"
