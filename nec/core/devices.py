"""Where the encoder and each memory live."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Sequence

from nec.core.errors import UserError

CPU = "/cpu:0"
AUTO = "auto"
MAX_CPU_DEVICES = 64
_DEVICE = re.compile(r"/?(?:device:)?(cpu|gpu):(\d+)", re.IGNORECASE)


def is_gpu(device: str) -> bool:
    return device.startswith("/gpu")


def device_number(device: str) -> int:
    return int(device.split(":")[1])


def normalize_device(name: str) -> str:
    """'/device:GPU:1' and its other spellings become '/gpu:1'."""
    match = _DEVICE.fullmatch(name.strip())
    if not match or int(match.group(2)) >= MAX_CPU_DEVICES:
        raise UserError(
            f"DEVICES holds {name!r}. Use ['auto'], or names such as '/cpu:0' and '/gpu:1', "
            f"numbered below {MAX_CPU_DEVICES}."
        )
    return f"/{match.group(1).lower()}:{int(match.group(2))}"


@dataclass(frozen=True)
class Placement:
    encoder: str
    memories: tuple[str, ...]  # one per action

    @property
    def devices(self) -> set[str]:
        return {CPU, self.encoder, *self.memories}


def place(devices: Sequence[str], actions: int, gpu: int | None, gpu_count: int) -> Placement:
    """Apply DEVICES and --gpu to a machine with `gpu_count` GPUs."""
    if gpu is None:
        usable = [f"/gpu:{number}" for number in range(gpu_count)] or [CPU]
    else:
        usable = [f"/gpu:{gpu}" if gpu >= 0 else CPU]
    pool = usable if list(devices) == [AUTO] else [normalize_device(device) for device in devices]
    for device in filter(is_gpu, [*usable, *pool]):
        fix = "--gpu -1" if device in usable else "--set DEVICES=auto"
        if device_number(device) >= gpu_count:
            raise UserError(f"there is no GPU {device_number(device)}: TensorFlow finds {gpu_count} here. Use {fix}.")
        if gpu == -1:
            raise UserError(f"DEVICES names {device}, but --gpu -1 turns GPUs off. Use {fix}.")
    return Placement(usable[0], tuple(pool[action % len(pool)] for action in range(actions)))
