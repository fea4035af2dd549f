"""Families of environments that register themselves when they are imported."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import re
import subprocess
import sys
from typing import Any

import numpy as np

from nec.core.errors import UserError, missing_extra
from nec.core.interpreter import python_running
from nec.core.quiet import silenced
from nec.env.libraries import gym

# the pattern of their ids, their modules, and the extra that installs those
_SUITES = (
    ("nec/", ["nec.env.tasks"], None),
    ("dm_control/", ["dm_control", "shimmy"], "dmc"),
    (r"\w+BulletEnv-", ["pybullet", "pybullet_envs_gymnasium"], "bullet"),
    ("myo[A-Z]", ["myosuite"], "myo"),
    ("MiniGrid-|BabyAI-", ["minigrid"], "minigrid"),
    ("MinAtar/", ["minatar.gym"], "minatar"),
)
_RENDER_PROBE = "import mujoco; mujoco.Renderer(mujoco.MjModel.from_xml_string('<mujoco/>'), 8, 8).close()"


def extra_of(env_id: str) -> str | None:
    return next((extra for pattern, _, extra in _SUITES if re.match(pattern, env_id)), None)


class _QuietStart(gym.Wrapper):
    """PyBullet prints its arguments as it connects, which is at the first reset."""

    _has_started = False

    def reset(self, **options: Any) -> Any:
        with contextlib.nullcontext() if self._has_started else silenced(output_too=True):
            self._has_started = True
            return self.env.reset(**options)


class _TrueBounds(gym.Wrapper):
    """MiniGrid declares bytes for its cells, which hold one of a few objects, colours and states."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        names = sys.modules["minigrid.core.constants"]
        largest = [len(names.OBJECT_TO_IDX) - 1, len(names.COLOR_TO_IDX) - 1, len(names.DIR_TO_VEC) - 1]
        high = np.zeros(env.observation_space["image"].shape, np.uint8) + np.array(largest, np.uint8)
        image = gym.spaces.Box(0 * high, high, dtype=np.uint8)
        self.observation_space = gym.spaces.Dict({**env.observation_space.spaces, "image": image})


class _FreshStart(gym.Wrapper):
    """MinAtar's sticky actions would carry over from the last game, and then a game could not be replayed."""

    def reset(self, **options: Any) -> Any:
        self.unwrapped.game.last_action = 0
        return self.env.reset(**options)


def adapted(env_id: str, env: Any) -> Any:
    wrappers = {"bullet": _QuietStart, "minigrid": _TrueBounds, "minatar": _FreshStart}
    return wrappers.get(str(extra_of(env_id)), lambda env: env)(env)


def prepare(env_id: str, renders: bool, size: int | None) -> dict[str, Any]:
    """Import the suite that an id belongs to, and return the keyword arguments that it needs."""
    for pattern, modules, extra in _SUITES:
        if re.match(pattern, env_id):
            if extra in ("dmc", "myo") and importlib.util.find_spec("mujoco"):
                _choose_renderer(renders)
            try:
                with silenced(output_too=True):
                    for module in modules:
                        importlib.import_module(module)
            except ImportError as error:
                raise missing_extra(env_id, str(extra), error) from error
            if extra == "minatar" and env_id not in gym.envs.registry:
                with silenced():
                    sys.modules["minatar.gym"].register_envs()
            if extra == "dmc" and renders:
                return {"render_kwargs": {"height": size or 240, "width": size or 320, "camera_id": 0}}
    return {}


def _choose_renderer(is_needed: bool) -> None:
    """MuJoCo reads MUJOCO_GL once, as it is imported, and a renderer that does not work can end the process.

    So each is tried in a process of its own, even if this environment is not to be rendered: the next one may be.
    """
    if "NEC_MUJOCO_RENDERS" not in os.environ:
        candidates = [os.environ["MUJOCO_GL"]] if os.environ.get("MUJOCO_GL") else ["egl", "osmesa", "glfw"]
        working = next(filter(_can_render, candidates), None)
        os.environ.update(MUJOCO_GL=working or "disable", NEC_MUJOCO_RENDERS=working or "")
    if is_needed and not os.environ["NEC_MUJOCO_RENDERS"]:
        raise UserError(
            "MuJoCo has no working renderer here. Install one, as with `apt-get install libosmesa6`, "
            "and leave MUJOCO_GL unset or set it to osmesa."
        )


def _can_render(name: str) -> bool:
    probe = subprocess.run(python_running(_RENDER_PROBE), env={**os.environ, "MUJOCO_GL": name}, capture_output=True)
    return probe.returncode == 0
