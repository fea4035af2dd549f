"""The checkpoint file: JSON and raw arrays under one checksum. docs/checkpoints.md gives the layout."""

from __future__ import annotations

import contextlib
import json
import os
import struct
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from nec.core.errors import UserError
from nec.core.files import replacing
from nec.core.state import BLOCK_BYTES, Blocks, State

MAGIC = b"NEC-CKPT"
FORMAT_VERSION = 1
_HEADER = struct.Struct("<8sIQ")  # magic, format version, length of the manifest
_CHECKSUM_BYTES = 8
_NUMBER_KINDS = "biuf"


class DamagedCheckpoint(UserError):
    pass


def write_checkpoint(path: Path, content: State) -> None:
    arrays: list[np.ndarray | Blocks] = []
    offset = 0

    def refer_to(value: Any) -> Any:
        nonlocal offset
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, (np.ndarray, Blocks)) or value.dtype.kind not in _NUMBER_KINDS:
            raise TypeError(f"a checkpoint cannot hold {value!r:.60}")
        arrays.append(value)
        offset += value.nbytes
        kind = "$blocks" if isinstance(value, Blocks) else "$array"
        return {kind: offset - value.nbytes, "dtype": value.dtype.str, "shape": list(value.shape)}

    manifest = json.dumps(content, default=refer_to, allow_nan=False).encode()
    checksum = xxhash.xxh3_64()
    with replacing(path, path.with_name(".saving.partial")) as file:

        def write(data: Any) -> None:
            checksum.update(data)
            file.write(data)

        write(_HEADER.pack(MAGIC, FORMAT_VERSION, len(manifest)) + manifest)
        for array in arrays:
            for _, block in array if isinstance(array, Blocks) else [(0, array)]:
                write(_bytes_of(np.ascontiguousarray(block)))
        file.write(checksum.digest())


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


def read_run_entry(path: Path) -> State | None:
    """How a checkpoint describes its run, without reading its arrays. None if that part is damaged."""
    with contextlib.suppress(OSError, ValueError, LookupError, struct.error), path.open("rb") as file:
        magic, version, length = _HEADER.unpack(file.read(_HEADER.size))
        if (magic, version) == (MAGIC, FORMAT_VERSION) and length < path.stat().st_size:
            return json.loads(file.read(length))["run"]
    return None


class Checkpoint:
    """A verified file. It stays open, so that a live run may prune it while its `Blocks` are being read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._file = path.open("rb", buffering=0)
        except OSError as error:
            raise DamagedCheckpoint(f"the checkpoint {path} cannot be opened: {error.strerror}.") from error
        try:
            manifest = self._verified_manifest()
            self._arrays_start = _HEADER.size + len(manifest)
            self.content: State = json.loads(manifest, object_hook=self._resolve)
        except (OSError, ValueError, struct.error) as error:
            self.close()
            raise DamagedCheckpoint(f"the checkpoint {path} is damaged: {error}.") from error

    def _verified_manifest(self) -> bytes:
        header = self._file.read(_HEADER.size)
        if not header.startswith(MAGIC):
            raise ValueError("it does not start like a checkpoint")
        _, version, manifest_bytes = _HEADER.unpack(header)
        checksum, buffer = xxhash.xxh3_64(header), memoryview(bytearray(BLOCK_BYTES))
        left = os.fstat(self._file.fileno()).st_size - _HEADER.size - _CHECKSUM_BYTES
        while left > 0:
            count = self._file.readinto(buffer[:left]) or left
            checksum.update(buffer[:count])
            left -= count
        self.checksum = checksum.hexdigest()
        if self._file.read(_CHECKSUM_BYTES) != checksum.digest():
            raise ValueError("its checksum does not match")
        if version != FORMAT_VERSION:
            self.close()
            raise UserError(f"{self.path} has format {version}, and this release reads {FORMAT_VERSION}. Upgrade nec.")
        self._file.seek(_HEADER.size)
        return self._file.read(manifest_bytes)

    def _resolve(self, fields: dict[str, Any]) -> Any:
        offset = fields.get("$array", fields.get("$blocks"))
        if offset is None:
            return fields
        dtype, shape = np.dtype(fields["dtype"]), tuple(fields["shape"])
        if dtype.kind not in _NUMBER_KINDS:
            raise ValueError(f"it holds an array of {dtype}, which is not a number")
        if "$array" in fields:
            return self._read(offset, shape, dtype)
        row_bytes = int(np.prod(shape[1:])) * dtype.itemsize
        return Blocks(
            shape,
            dtype,
            lambda start, stop: self._read(offset + start * row_bytes, (stop - start, *shape[1:]), dtype),
        )

    def _read(self, offset: int, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        array = np.empty(shape, dtype)
        self._file.seek(self._arrays_start + offset)
        if self._file.readinto(_bytes_of(array).data) != array.nbytes:
            raise ValueError("an array is cut short")
        return array

    def close(self) -> None:
        self._file.close()
