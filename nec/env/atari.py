"""One Atari protocol, whichever id names the game."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np

from nec.env.libraries import atari_games, gym, load_emulator

FRAMES_PER_STEP = 4
MAX_NOOPS = 30
MAX_FRAMES = 108_000
_NOOP = 0
_EMULATORS = r"(ale_py|shimmy|gym(nasium)?\.envs\.atari)\b"
_ID = re.compile(r"(?:ale_py:)?(ALE/)?([A-Za-z0-9]+?)(?:NoFrameskip|Deterministic)?(?:-v([045]))?")


class AtariId(NamedTuple):
    game: str
    sticky_actions: float  # what the id means in ALE


def parse_atari_id(env_id: str) -> AtariId | None:
    match = _ID.fullmatch(env_id)
    if not match or match.group(2) not in atari_games():
        return None
    for name, spec in gym.envs.registry.items():
        if env_id in (name, name.rpartition("-v")[0]) and not re.match(_EMULATORS, str(spec.entry_point)):
            return None  # the user's own task of the same name
    namespace, game, version = match.groups()
    is_sticky = version in ("0", "5") or (namespace and not version)
    return AtariId(game, 0.25 if is_sticky else 0.0)


class AtariEnv(gym.Env):
    """A game that depends on nothing but its seed and its actions, so that it can be replayed."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 60 // FRAMES_PER_STEP}  # noqa: RUF012
    render_mode = "rgb_array"

    def __init__(self, game: str, sticky_actions: float = 0.0) -> None:
        self.game = game
        self.sticky_actions = sticky_actions
        self._emulator = load_emulator(game)
        self._power_on = self._emulator.cloneState(include_rng=True)
        self._actions = self._emulator.getMinimalActionSet()
        self._screens = np.zeros((2, *self._emulator.getScreenDims()), np.uint8)
        self.observation_space = gym.spaces.Box(0, 255, self._screens.shape[1:], np.uint8)
        self.action_space = gym.spaces.Discrete(len(self._actions))
        self.action_names = [action.name for action in self._actions]

    @property
    def protocol(self) -> dict[str, Any]:
        return {
            "game": self.game,
            "frames_per_step": FRAMES_PER_STEP,
            "max_noops": MAX_NOOPS,
            "max_frames": MAX_FRAMES,
            "actions": "minimal",
            "rewards": "raw",
            "sticky_actions": self.sticky_actions,
        }

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._emulator.restoreState(self._power_on)
        self._emulator.reset_game()
        self._held: Any = _NOOP
        self._frames = int(self.np_random.integers(1, MAX_NOOPS + 1))
        for _ in range(self._frames):
            self._emulator.act(_NOOP)
        self._lives = self._emulator.lives()
        self._emulator.getScreenGrayscale(self._screens[0])
        return self._screens[0].copy(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        emulator, reward = self._emulator, 0.0
        frames = min(FRAMES_PER_STEP, MAX_FRAMES - self._frames)
        for frames_left in reversed(range(frames)):
            # ALE's own sticky actions draw from a generator that only reloading the ROM can seed.
            if not (self.sticky_actions and self.np_random.random() < self.sticky_actions):
                self._held = self._actions[action]
            reward += emulator.act(self._held)
            if frames_left < 2:
                emulator.getScreenGrayscale(self._screens[frames_left])
        self._frames += frames
        lives_before, self._lives = self._lives, emulator.lives()
        screen = np.maximum(self._screens[0], self._screens[1])  # sprites flicker
        info = {"life_lost": self._lives < lives_before}
        return screen, reward, emulator.game_over(), self._frames >= MAX_FRAMES, info

    def render(self) -> np.ndarray:
        return self._emulator.getScreenRGB()
