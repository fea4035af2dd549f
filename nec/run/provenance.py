"""Where a run comes from: its command, its code and the files that it started with."""

from __future__ import annotations

import datetime
import os
import platform
import shlex
import sys

import nec
from nec.core.state import State
from nec.run.plan import Plan
from nec.run.request import Request
from nec.storage.checkpoint import Checkpoint
from nec.storage.run_folder import RUN_FORMAT


def versions() -> dict[str, str]:
    """Of the libraries that this process has imported."""
    names = ("tensorflow", "faiss", "numpy", "gym", "gymnasium", "ale_py", "cv2")
    libraries = {name: sys.modules[name].__version__ for name in names if name in sys.modules}
    return {"nec": nec.__version__, "python": platform.python_version(), **libraries}


def first_description(request: Request, source: Checkpoint | None) -> State:
    return {
        "format": RUN_FORMAT,
        "created": datetime.datetime.now(datetime.timezone.utc).isoformat(),
        "command": request.command or " ".join(map(shlex.quote, [os.path.basename(sys.argv[0]), *sys.argv[1:]])),
        "preset": request.overrides.preset,
        "load": source and str(source.path.absolute()),
        "versions": versions(),
    }


def origin(plan: Plan, source: Checkpoint | None, resumed: Checkpoint | None) -> State:
    """The revisions are those that have trained the run, in order. None stands for one that was not recorded."""
    if not resumed:
        return {"revisions": [plan.revision()], "inputs": plan.inputs(source)}
    saved = resumed.content["run"]
    revisions = saved.get("revisions", [None])
    return {
        "revisions": revisions + [plan.revision()] * (revisions[-1] != plan.revision()),
        "inputs": saved.get("inputs", {}),
    }
