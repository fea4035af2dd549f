"""--profile: a timeline of a few steps, and the time per stage."""

from __future__ import annotations

import copy
import types
from pathlib import Path
from typing import Any

from nec.config.needs import Needs
from nec.core.files import replacing
from nec.graph.session import Session
from nec.graph.timeline import chrome_trace, seconds_by_part
from nec.trainer.trainer import Counters, Trainer

TRACED_UPDATES = 6
MOST_TRACED_STEPS = 256  # a timeline grows by up to a megabyte a step


class Profiler:
    """Called after every step. Tracing slows the graph, so stages are timed on the other steps."""

    def __init__(self, session: Session | None, path: Path, needs: Needs, trainer: Trainer) -> None:
        self._session: Any = session or types.SimpleNamespace()  # an agent without a graph has stages too
        self._path = path
        learning, interval = needs.learning_steps(trainer.env_count)
        self._length = max(min(TRACED_UPDATES * interval, MOST_TRACED_STEPS), 2 * trainer.env_count)
        # In a run that is too short to start learning, just before its end.
        self._start = min(learning, trainer.final_step - self._length - trainer.env_count)
        self._began = copy.deepcopy(trainer.counters)
        self._before: Counters | None = None
        self._after: Counters | None = None
        self._parts: dict[str, float] = {}
        self(trainer)

    def __call__(self, trainer: Trainer) -> None:
        if self._before is None and trainer.counters.step >= self._start:
            self._before, self._session.traces = copy.deepcopy(trainer.counters), []
        elif self._before and not self._after and trainer.counters.step >= self._before.step + self._length:
            self._write(self._before, trainer.counters)

    def _write(self, before: Counters, now: Counters) -> None:
        traces, self._session.traces = list(self._session.traces or []), None
        self._after = copy.deepcopy(now)
        self._parts = {part: total / max(now.step - before.step, 1) for part, total in seconds_by_part(traces).items()}
        with replacing(self._path) as file:
            file.write(chrome_trace(traces).encode())

    def report(self, now: Counters) -> str:
        if self._before is None:
            return "The run stopped before learning started, so nothing was profiled."
        if self._after is None:
            self._write(self._before, now)
        assert self._after is not None
        spans = [(self._after, now), (self._began, self._before), (self._began, now)]
        first, last = next((span for span in spans if span[1].step - span[0].step >= self._length), spans[-1])
        steps = max(last.step - first.step, 1)
        stages = {stage: (total - first.seconds[stage]) / steps for stage, total in last.seconds.items()}
        return "\n".join(
            [
                *_table(f"Time per stage, steps {first.step} to {last.step}", stages),
                *_table(
                    f"Time in the graph on all threads, steps {self._before.step} to {self._after.step}",
                    self._parts,
                ),
                f"Open {self._path} at https://ui.perfetto.dev or chrome://tracing.",
            ]
        )


def _table(title: str, seconds: dict[str, float]) -> list[str]:
    total = sum(seconds.values()) or 1
    rows = sorted(seconds.items(), key=lambda row: -row[1])
    return [
        f"{title}:",
        *(f"  {name:<26}{1e3 * each:8.3f} ms/step {each / total:5.0%}" for name, each in rows),
    ]
