"""Refuses settings that would outgrow this machine, and frees what finished runs leave."""

from __future__ import annotations

import contextlib
import gc
from pathlib import Path
from typing import Mapping

import psutil

from nec.core.errors import UserError

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
COLLECTED_AGENTS, COLLECTED_RESERVATION = 3, 2e9  # between two collections, at most


def machine_bytes() -> int:
    """Its RAM, or the lowest limit on this process's control group and on those above it."""
    groups = [Path("/")]
    with contextlib.suppress(OSError):
        groups += [Path(line.split(":", 2)[2]) for line in OWN_CGROUPS.read_text().splitlines()]
    limits = [psutil.virtual_memory().total]
    for group in {str(each).lstrip("/") for own in groups for each in (own, *own.parents)}:
        for path in (CGROUPS / group / "memory.max", CGROUPS / "memory" / group / "memory.limit_in_bytes"):
            with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                limits.append(int(path.read_text()))
    return min(limits)


def check_ram(needs: Mapping[str, float], reservations: Mapping[str, float]) -> str:
    """Add `needs` to what the process holds now, and describe the total. Both are by the constant to lower."""
    machine = machine_bytes()
    total = psutil.Process().memory_info().rss + sum(needs.values())
    if total > machine:
        largest = max(needs, key=needs.__getitem__, default="")
        advice = f"Lower {largest}, which accounts for {_gigabytes(needs[largest])}." if needs else "Free some."
        raise UserError(
            f"by FINAL_STEP this run would need about {_gigabytes(total)} of RAM, and this machine has "
            f"{_gigabytes(machine)}. {advice}"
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


class _Garbage:
    """An agent is full of cycles, which Python would leave for about ten runs. A collection is slow.

    Room that is only reserved counts too: with too much of it, the system refuses to start ffmpeg.
    """

    def __init__(self) -> None:
        self._agents = self._reserved = 0

    def __call__(self) -> None:
        self._agents += 1
        if self._agents % COLLECTED_AGENTS == 0 or _reserved() > self._reserved + COLLECTED_RESERVATION:
            gc.collect()
            self._reserved = _reserved()


def _reserved() -> int:
    return psutil.Process().memory_info().vms


free_earlier_agents = _Garbage()
