"""The only imports of Gym and ALE, and the only place that knows how the two stacks' versions differ."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any

from nec.core.errors import UserError
from nec.core.quiet import silenced

_PINNED_STACK = sys.version_info < (3, 8)
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

with silenced():
    if _PINNED_STACK:
        import gym
    else:
        import gymnasium as gym

API = "Gym 0.26" if _PINNED_STACK else "Gymnasium"

__all__ = ["API", "atari_games", "gym", "load_emulator"]


@functools.lru_cache(maxsize=None)
def _ale() -> Any:
    registered = dict(gym.envs.registry)
    with silenced():
        import ale_py
        import ale_py.roms
    gym.envs.registry.update(registered)  # it registers its games over the user's tasks of the same names
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    return ale_py


@functools.lru_cache(maxsize=None)
def atari_games() -> dict[str, str]:
    """ALE's name of each game's ROM, by the name in environment ids."""
    roms = _ale().roms
    if _PINNED_STACK:
        return {name: name for name in roms.__dir__()}
    return {rom.title().replace("_", ""): rom for rom in roms.get_all_rom_ids()}


def load_emulator(game: str) -> Any:
    """An emulator that repeats and skips nothing by itself."""
    roms, rom = _ale().roms, atari_games()[game]
    try:
        with silenced():
            path = getattr(roms, rom) if _PINNED_STACK else roms.get_rom_path(rom)
    except (AttributeError, OSError) as error:
        raise UserError(
            f"the ROM of {game} is not installed. Import it with `ale-import-roms FOLDER`, "
            "or use Python 3.10 or later, where ale-py ships every ROM."
        ) from error
    emulator = _ale().ALEInterface()
    emulator.setInt("random_seed", 0)
    emulator.setFloat("repeat_action_probability", 0.0)
    with silenced():
        if not emulator.isSupportedROM(str(path)) or not _has_one_player(game):
            raise UserError(f"ALE cannot run {game} with one player. Choose another game.")
        emulator.loadROM(str(path))
    return emulator


def _has_one_player(game: str) -> bool:
    # Loading one of these would end the whole process.
    return game not in ("Combat", "Joust", "MazeCraze", "Warlords")
