"""Small environments with known answers. Use them as `tests.toy_envs:NAME`."""

import os
import signal
import time

import numpy as np

from nec.env.libraries import gym

spaces = gym.spaces


class Counter(gym.Env):
    """Shows (seed, t) in one reused array, and pays t for step t. `ending` says how its `length` steps end."""

    def __init__(self, length=5, ending="terminated"):
        self.observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.action_space = spaces.Discrete(2)
        self.length, self.ending = length, ending
        self.state = np.zeros(2)

    def reset(self, *, seed=None, options=None):
        self.state[:] = seed, 0
        return self.state, {}

    def step(self, action):
        self.state[1] += 1
        over = self.state[1] == self.length
        return self.state, self.state[1], over and self.ending == "terminated", over and self.ending == "truncated", {}


class Cue(gym.Env):
    """One step: pays 1 for the action that the observation stands for. Actions start at 5."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, kind="units", render_mode=None):
        self.render_mode = render_mode
        self.action_space = spaces.Discrete(2, start=5)
        self.observation_space, self.show = CUES[kind]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(2))
        return self.show(self.cue, self.np_random), {}

    def step(self, action):
        assert action in (5, 6)
        return self.show(self.cue, self.np_random), float(action - 5 == self.cue), True, False, {}

    def render(self):
        return np.full((33, 51, 3), (200, 30, 30), np.uint8)


def _halves(cue, shape, value):
    image = np.zeros(shape, type(value))
    image[:, cue * shape[1] // 2 : (cue + 1) * shape[1] // 2] = value
    return image


CUES = {
    # The cue is a millionth the size of the noise beside it, and sits on a large offset.
    "units": (
        spaces.Box(-np.inf, np.inf, (3,), np.float64),
        lambda cue, rng: np.array([1e6 + 1e-3 * cue, 1e3 * rng.normal(), 7.0]),
    ),
    "discrete": (spaces.Discrete(2, start=-1), lambda cue, rng: cue - 1),
    "tuple": (spaces.Tuple([spaces.Discrete(3), spaces.Discrete(2)]), lambda cue, rng: (int(rng.integers(3)), cue)),
    "dict": (
        spaces.Dict(noise=spaces.Box(0, 1, (1,)), cue=spaces.MultiBinary(1)),
        lambda cue, rng: {"noise": rng.random(1, np.float32), "cue": np.array([cue], np.int8)},
    ),
    "colour": (
        spaces.Box(0, 255, (20, 24, 3), np.uint8),
        lambda cue, rng: np.full((20, 24, 3), [(200, 0, 0), (0, 102, 0)][cue], np.uint8),  # equally bright
    ),
    "planes": (spaces.Box(0, 1, (1, 16, 16)), lambda cue, rng: _halves(cue, (1, 16, 16), np.float32(1))),
}


class Faulty(Counter):
    """Goes wrong at its 30th step in all."""

    def __init__(self, fault):
        super().__init__()
        self.fault, self.total = fault, 0

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.total += 1
        if self.total == 30:
            if self.fault == "raise":
                raise ZeroDivisionError("broken physics")
            if self.fault == "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            observation = observation + (np.nan if self.fault == "observation" else 0)
            reward = np.inf if self.fault == "reward" else reward
        return (observation, reward, *rest)


class Noisy(Counter):
    """Draws from NumPy's global generator or, if not `seedable`, from the system."""

    def __init__(self, seedable=True):
        super().__init__(length=7)
        self.seedable = seedable

    def step(self, action):
        noise = np.random.random() if self.seedable else np.random.default_rng().random()
        observation, _, *rest = super().step(action)
        return (observation + noise, noise * action, *rest)


class Echo(gym.Env):
    """Shows its last action and pays for it. `ending` says how its `length` steps of `wait` seconds end."""

    def __init__(self, length=6, ending="truncated", low=-1.0, high=1.0, size=1, wait=0):
        self.observation_space = spaces.Box(-np.inf, np.inf, (size,))
        self.action_space = spaces.Box(low, high, (size,))
        self.length, self.ending, self.wait = length, ending, wait

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.zeros(self.action_space.shape, np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action)
        time.sleep(self.wait)
        self.time += 1
        over = self.time == self.length
        info = {"time": np.int64(self.time), "parts": [action[0], 1.0], "action": action}
        return action, action.sum(), over and self.ending == "terminated", over and self.ending == "truncated", info


class Aim(Cue):
    """One step: pays for an action near 11 or 13, as the observation says."""

    def __init__(self):
        super().__init__("discrete")
        self.action_space = spaces.Box(10, 14, (1,))

    def step(self, action):
        return self.show(self.cue, self.np_random), 1 - abs(action[0] - 11 - 2 * self.cue), True, False, {}


class Doors(gym.Env):
    """Two of four doors are open at each step, and trying another raises. `source` says where the mask is."""

    def __init__(self, source="info", stuck_at=None):
        self.source, self.stuck_at, self.action_space = source, stuck_at, spaces.Discrete(4)
        self.observation_space = spaces.Box(0, 10, (1,))
        if source == "member":
            self.observation_space = spaces.Dict(time=self.observation_space, action_mask=spaces.MultiBinary(4))

    def show(self):
        self.open = (self.np_random.permutation(4) < 2 * (self.time != self.stuck_at)).astype(np.int8)
        time = np.float32([self.time])
        seen = {"time": time, "action_mask": self.open} if self.source == "member" else time
        return seen, {"action_mask": self.open} if self.source == "info" else {}

    def action_masks(self):
        return self.open.astype(bool).tolist() if self.source == "method" else None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.show()

    def step(self, action):
        assert self.open[action], "illegal"
        self.time += 1
        observation, info = self.show()
        return observation, float(action), False, self.time == 10, info


class Board(gym.Env):
    """One step: pays for the kind of the piece on the board."""

    observation_space = spaces.Dict(
        board=spaces.Box(0, 2, (8, 8), np.uint8), turn=spaces.Discrete(2), mission=spaces.Text(9)
    )
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.board = np.zeros((8, 8), np.uint8)
        self.board[3, self.np_random.integers(2)] = self.np_random.integers(1, 3)
        return {"board": self.board, "turn": 0, "mission": "name it"}, {}

    def step(self, action):
        return (
            {"board": self.board, "turn": 1, "mission": "done"},
            float(action + 1 == self.board.max()),
            True,
            False,
            {},
        )


class Trap(gym.Env):
    """One step at a new place each time. Action 1 pays 1 and action 0 half that, but once, at PLACE, 1 costs 1000."""

    PLACE, observation_space, action_space = 5.0, spaces.Box(0, 10, ()), spaces.Discrete(2)

    def __init__(self, sprung=False):
        self.games = 100 * sprung

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.games += 1
        self.is_set = 50 < self.games < 100
        return np.float32(self.PLACE if self.is_set else self.np_random.uniform(0, 10)), {}

    def step(self, action):
        is_caught = self.is_set and action == 1
        self.games += 100 * is_caught
        return np.float32(0), -1000.0 if is_caught else (1 + action) / 2, True, False, {}


class Doubled(gym.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


class PlusOne(gym.RewardWrapper):
    def reward(self, reward):
        return reward + 1


gym.register("Doors-v0", Doors)
gym.register("Echo-v0", Echo)
gym.register("Aim-v0", Aim)
gym.register("Counter-v0", Counter)
gym.register("Endless-v0", Counter, kwargs={"length": -1})
gym.register("Global-v0", Noisy)
gym.register("Unseedable-v0", Noisy, kwargs={"seedable": False})
for kind in CUES:
    gym.register(f"Cue_{kind}-v0", Cue, kwargs={"kind": kind})
for fault in ("raise", "crash", "observation", "reward"):
    gym.register(f"Faulty_{fault}-v0", Faulty, kwargs={"fault": fault})
