"""JSON Lines and TensorBoard logs, which a resumed run can cut back to its checkpoint."""

from __future__ import annotations

import json
import math
import os
import statistics
import sys
import time
from pathlib import Path
from typing import IO, Any, Mapping, Sequence

from nec.core.errors import UserError
from nec.core.files import replacing, sync, write_json
from nec.core.quiet import silenced
from nec.core.state import State


def dump_constants(constants: Any, path: str | Path) -> None:
    """Write a mapping of constants, or a module's upper-case names, as one JSON object."""
    values = constants if isinstance(constants, Mapping) else vars(constants)
    write_json(Path(path), {name: value for name, value in values.items() if name.isupper()})


def read_lines(path: Path, field: str = "step", until: float = math.inf) -> list[dict[str, Any]]:
    """A log's rows, up to the one whose `field` is `until`. A last line that is cut short is still being written."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n") if path.is_file() else []
    except ValueError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as that.") from error
    rows: list[dict[str, Any]] = []
    for number, line in enumerate(lines, 1):
        try:
            row = json.loads(line) if line.strip() else None
            if row is not None and until < math.inf and row[field] >= until:
                return [*rows, row] if row[field] == until else rows
        except (ValueError, LookupError, TypeError) as error:
            if number < len(lines):
                raise UserError(
                    f"line {number} of {path} is not a row in JSON. Repair it, or leave this run out."
                ) from error
        else:
            rows += [] if row is None else [row]
    return rows


def rows_to_keep(folder: Path, counters: State) -> dict[str, tuple[list[dict[str, Any]], bool]]:
    """Each log's rows as of a checkpoint, and whether they reach it. An editor or Git may have changed their bytes."""
    ends = {
        "train": ("episode", counters["episode"]),
        "evaluation": ("step", counters["evaluated_step"]),
        "metrics": ("step", counters["reported_step"]),
    }
    kept = {name: read_lines(folder / f"{name}.json", *end) for name, end in ends.items()}
    return {
        name: (kept[name], (kept[name][-1][field] if kept[name] else 0) == end) for name, (field, end) in ends.items()
    }


def _length_on_disk(file: IO[bytes]) -> int:
    sync(file.fileno())
    return os.fstat(file.fileno()).st_size


class JsonLogger:
    """Appends one JSON object per line. Each line can be read as soon as it is logged."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("ab")

    def plot(self, **fields: Any) -> None:
        self._file.write(json.dumps(fields, default=lambda value: value.tolist()).encode() + b"\n")
        self._file.flush()

    def get_state(self) -> int:
        return _length_on_disk(self._file)

    def replace(self, rows: Sequence[Mapping[str, Any]]) -> None:
        self._file.close()
        with replacing(self.path) as file:  # a new file, since the old one may have a second name in a copy
            file.writelines(json.dumps(row).encode() + b"\n" for row in rows)
        self._file = self.path.open("ab")

    def close(self) -> None:
        self._file.close()


def event_files(folder: Path, owner: str) -> list[Path]:
    """Links are never a run's own, and cutting one back would change a file elsewhere."""
    paths = folder.glob(f"events.out.tfevents.*.{owner}")
    return sorted(path for path in paths if not path.is_symlink() and path.stat().st_nlink == 1)


class TfBoardLogger:
    """Writes an event file in `folder`. It only ever cuts back files that carry the same `owner`."""

    def __init__(self, folder: str | Path, owner: str = "nec") -> None:
        with silenced():
            from tensorboard.compat.proto.event_pb2 import Event
            from tensorboard.summary.writer.record_writer import RecordWriter
        self._event, self._record_writer = Event, RecordWriter
        self.folder, self._owner = Path(folder), owner
        self.folder.mkdir(parents=True, exist_ok=True)
        self._file: IO[bytes] | None = None

    def plot(self, name: str, value: float, step: int) -> None:
        self._write(step=step, summary={"value": [{"tag": name, "simple_value": value}]})

    def add_image(self, name: str, encoded: bytes, step: int) -> None:
        """`encoded` is the content of a PNG or GIF file."""
        self._write(step=step, summary={"value": [{"tag": name, "image": {"encoded_image_string": encoded}}]})

    def add_graph(self, graph: Any) -> None:
        self._write(graph_def=graph.as_graph_def().SerializeToString())

    def _write(self, **fields: Any) -> None:
        if self._file is None:
            # Always a new file, since a running TensorBoard does not notice that an old one was cut.
            self._file = (self.folder / f"events.out.tfevents.{time.time():.6f}.{self._owner}").open("xb")
            self._write(file_version="brain.Event:2")
        self._record_writer(self._file).write(self._event(wall_time=time.time(), **fields).SerializeToString())
        self._file.flush()

    def _own_files(self) -> list[Path]:
        return event_files(self.folder, self._owner)

    def get_state(self) -> State:
        if self._file is not None:
            _length_on_disk(self._file)
        return {path.name: path.stat().st_size for path in self._own_files()}

    def set_state(self, lengths: State) -> None:
        self.close()
        for path in self._own_files():
            if path.name in lengths:
                os.truncate(path, min(lengths[path.name], path.stat().st_size))
            else:
                path.unlink()

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file = None


class RunLogs:
    """The three JSON logs of a run's folder, each mirrored to TensorBoard."""

    def __init__(self, folder: str | Path, board: TfBoardLogger) -> None:
        self.folder, self.board = Path(folder), board
        self._json = {name: JsonLogger(Path(folder) / f"{name}.json") for name in ("train", "evaluation", "metrics")}

    def game(self, step: int, episode: int, reward: float, details: Mapping[str, Any]) -> None:
        self._json["train"].plot(reward=reward, step=step, episode=episode, **details)
        self.board.plot("reward", reward, step)
        self.board.plot("length", details["length"], step)

    def evaluation(self, step: int, episode: int, reward: float, details: Mapping[str, Any]) -> None:
        self._json["evaluation"].plot(reward=reward, step=step, episode=episode, **details)
        self.board.plot("eval_reward", reward, step)
        self.board.plot("eval_length", statistics.mean(details["lengths"]), step)

    def metrics(self, step: int, metrics: Mapping[str, float]) -> None:
        self._json["metrics"].plot(step=step, **metrics)
        for name, value in metrics.items():
            self.board.plot(name, value, step)

    def get_state(self) -> State:
        return {
            "board": self.board.get_state(),
            **{name: log.get_state() for name, log in self._json.items()},
        }

    def set_state(self, state: State, counters: State) -> None:
        self.board.set_state(state["board"])
        for name, (rows, is_whole) in rows_to_keep(self.folder, counters).items():
            if not is_whole:
                print(
                    f"Warning: {self._json[name].path} has lost lines since the checkpoint was saved.", file=sys.stderr
                )
            self._json[name].replace(rows)

    def close(self) -> None:
        self.board.close()
        for log in self._json.values():
            log.close()
