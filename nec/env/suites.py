"""Families of environments that register themselves when they are imported."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import re
import subprocess
from typing import Any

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


def quietened(env_id: str, env: Any) -> Any:
    return _QuietStart(env) if extra_of(env_id) == "bullet" else env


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
