"""A run's checkpoints: which to write, which to keep, and which to open."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from nec.config.files import read_constants
from nec.core.errors import RunError, UserError
from nec.core.state import State
from nec.storage.checkpoint import Checkpoint, DamagedCheckpoint, read_run_entry, write_checkpoint
from nec.storage.run_folder import read_description

BEST = "best.ckpt"
_NAME = re.compile(r"step-\d{10,}\.ckpt")


def step_of(path: Path) -> int:
    return int(path.stem.split("-")[1])


def checkpoint_files(folder: Path) -> list[Path]:
    """Newest first."""
    return sorted((path for path in folder.glob("step-*") if _NAME.fullmatch(path.name)), key=step_of, reverse=True)


def open_latest(folder: Path) -> Checkpoint:
    """The newest sound checkpoint. Damaged ones that are passed over are named."""
    damage = []
    for path in checkpoint_files(folder):
        try:
            checkpoint = Checkpoint(path)
        except DamagedCheckpoint as error:
            damage.append(str(error))
        else:
            if damage:
                print("Warning:", *damage, f"Using {path.name}.", file=sys.stderr)
            return checkpoint
    raise UserError(" ".join([f"there is no usable checkpoint in {folder}:", *damage, "Restore one, or train anew."]))


class Checkpoints:
    """Keeps the last two, and the weights that evaluated best. `run` is stored in each, to describe it."""

    def __init__(self, folder: Path, run: State, resumed_from: Path | None = None) -> None:
        self._folder, self._run = folder, run
        self._sound = [resumed_from] if resumed_from else []
        self._best_reward: float | None = None

    def save(self, step: int, state: State) -> None:
        path = self._folder / f"step-{step:010d}.ckpt"
        self._write(path, {"run": self._run, "step": step, **state})
        if path not in self._sound:
            self._sound = [*self._sound[-1:], path]
            for old in set(checkpoint_files(self._folder)) - set(self._sound):
                old.unlink()

    def save_if_best(self, step: int, reward: float, weights: State) -> None:
        path = self._folder / BEST
        if self._best_reward is None and path.exists():
            self._best_reward = _reward_in(path)
        if self._best_reward is None or reward >= self._best_reward:
            self._write(path, {"run": self._run, "step": step, "reward": reward, "agent": {"weights": weights}})
            self._best_reward = reward

    def _write(self, path: Path, content: State) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_checkpoint(path, content)
        except OSError as error:
            raise RunError(f"could not save {path}: {error.strerror}. Earlier checkpoints are intact") from error


def _reward_in(path: Path) -> float | None:
    try:
        checkpoint = Checkpoint(path)
    except DamagedCheckpoint as error:
        print(f"Warning: {error} Replacing it.", file=sys.stderr)
        return None
    checkpoint.close()
    return checkpoint.content["reward"]


def record_of(folder: Path) -> State:
    """run.json with "constants", as the run really was: the files for people may have been edited since."""
    description = read_description(folder)
    paths = [*checkpoint_files(folder / "checkpoints"), folder / "checkpoints" / BEST]
    record = {**description, **next(filter(None, map(read_run_entry, paths)), {})}
    if "constants" not in record:
        record["constants"] = read_constants(folder / "constants.json")
    return record
