"""--segments: keeps a demo's games to learn from."""

from __future__ import annotations

import collections
from pathlib import Path

import numpy as np

from nec.config import Constants
from nec.core.errors import UserError
from nec.core.experience import Arrays, Decision, Spec, Transition, stacked
from nec.core.files import check_writable
from nec.env.wrapper import EnvWrapper, Outcome
from nec.registry import declared_by
from nec.replay.segment_file import write_segments
from nec.replay.segments import SegmentCutter
from nec.trainer.watcher import Watcher


class SegmentKeeper(Watcher):
    def __init__(self, path: Path, spec: Spec, constants: Constants) -> None:
        check_writable(path.parent, "--segments")
        if path.exists():
            raise UserError(f"{path} already exists. Delete it, or choose another --segments.")
        self._path, self._spec = path, spec
        length = constants.get("SEGMENT_LEN", declared_by("recurrent-sac")["SEGMENT_LEN"].default)
        self._cutter = SegmentCutter(spec, length)
        self._segments: list[Arrays] = []
        self._asides: collections.deque[Arrays] = collections.deque(maxlen=length + 1)

    def see(self, env: EnvWrapper, decision: Decision | None) -> None:
        if decision:
            self._before = env.observation[None], np.array([env.steps == 0]), decision.actions
            self._asides.extend([env.aside] * (env.steps == 0))

    def after_step(self, env: EnvWrapper, outcome: Outcome) -> None:
        following, reward, terminal, last, life_lost = (np.array([field]) for field in outcome[:5])
        components = None if env.components is None else env.components[None]
        transition = Transition(*self._before, reward, following, terminal, last, life_lost, {}, components)
        self._asides.append(outcome.aside)
        for segment in self._cutter.add(transition, np.zeros((1, 0))):
            own = list(self._asides)[-int(segment["length"]) - 1 :]
            self._segments.append({**segment, **stacked(own + own[-1:] * (len(segment["observation"]) - len(own)))})

    def write(self) -> str:
        if not self._segments:
            return f"No segment was completed, so {self._path} is not written."
        write_segments(self._path, self._segments, self._spec)
        return f"Segments: {len(self._segments):,} in {self._path}"
