"""A progress bar on a terminal, and plain lines anywhere else."""

from __future__ import annotations

import sys
import time

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 5


class Progress:
    def __init__(self, step: int, final_step: int, unit: str = "step") -> None:
        self._final_step, self._unit = final_step, unit
        self._bar = None
        if sys.stdout.isatty():
            self._bar = tqdm(
                total=final_step, initial=step, unit=unit, file=sys.stdout, dynamic_ncols=True, smoothing=0.05
            )
        self._printed_step, self._printed_time = step, time.monotonic()

    def update(self, step: int, status: str) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(status, refresh=False)
            self._bar.update(min(step, self._final_step) - self._bar.n)
            return
        seconds = time.monotonic() - self._printed_time
        if step > self._printed_step and (seconds >= SECONDS_BETWEEN_LINES or step >= self._final_step):
            speed = (step - self._printed_step) / max(seconds, 1e-6)
            left = tqdm.format_interval(max(self._final_step - step, 0) / speed)
            self.say(f"{self._unit} {step}/{self._final_step}  {status}  {speed:.0f} {self._unit}s/s  {left} left")
            self._printed_step, self._printed_time = step, time.monotonic()

    def say(self, line: str) -> None:
        if self._bar is not None:
            self._bar.write(line)
        else:
            print(line, flush=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
