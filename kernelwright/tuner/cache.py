"""Kernel Tuner's cache file, kept so that a kill at any moment loses at most the row being written."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from kernel_tuner import util

from kernelwright.common.files import decode, write_whole
from kernelwright.tuner.call import TuningCall
from kernelwright.tuner.errors import ArgumentError
from kernelwright.tuner.rows import ERROR, LowerBound, Row

_CLOSING = "}\n}"
"""Kernel Tuner knows a closed file by these characters, and cuts them off to append."""
_ERRORS = {
    error.__name__: error()
    for error in (util.ErrorConfig, util.InvalidConfig, util.CompilationFailedConfig, util.RuntimeFailedConfig)
}
_HINT = "Name another cache file, or delete this one."


class CacheFile:
    """A file that is open for more rows. Close it after use."""

    def __init__(self, path: Path, call: TuningCall, device: str) -> None:
        self._path = path
        self._header = read_cache(path, call, device) if has_contents(path) else _header(call, device)
        self.earlier: dict[str, Row] = self._header.pop("cache", {})
        """The rows that it had."""
        self._lines = {key: _line(key, row) for key, row in self.earlier.items()}
        self._write(closed=False)

    def store(self, key: str, row: Row) -> None:
        is_new = key not in self._lines
        self._lines[key] = _line(key, row)
        if is_new:
            with self._writing(), self._path.open("a", encoding="utf-8") as file:
                file.write(self._lines[key])

    def forget(self, keys: Collection[str]) -> None:
        self._lines = {key: line for key, line in self._lines.items() if key not in keys}

    def close(self) -> None:
        """Rows that were replaced or forgotten change only now."""
        self._write(closed=bool(self._lines))  # Kernel Tuner cannot reopen a closed file with no rows

    def _write(self, closed: bool) -> None:
        text = json.dumps(self._header | {"cache": {}}, default=_plain, indent="").removesuffix(_CLOSING)
        text += "".join(self._lines.values())
        with self._writing():
            write_whole(self._path, text.removesuffix(",") + _CLOSING if closed else text)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ArgumentError(f"Cannot write the cache file {self._path}: {error.strerror}.") from None


def has_contents(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def read_cache(path: Path, call: TuningCall, device: str | None = None) -> dict[str, Any]:
    """The contents, which must be of this call, and of `device` if one is named."""
    try:
        contents = _parsed(decode(path.read_bytes()))
    except OSError as error:
        raise ArgumentError(f"Cannot read the cache file {path}: {error.strerror}.") from None
    rows = contents.get("cache") if isinstance(contents, dict) else None
    if not isinstance(rows, dict) or not all(isinstance(row, dict) for row in rows.values()):
        raise ArgumentError(f"{path} is not a cache file of Kernel Tuner's, or is damaged.", _HINT)
    _require_match(path, contents, _header(call, device or contents.get("device_name")))
    for row in rows.values():
        # Older versions put the error in place of the time.
        if errors := [_ERRORS[value] for value in row.values() if isinstance(value, str) and value in _ERRORS]:
            row[ERROR] = errors[-1]
        elif row.get("kernelwright_status") == "cut_off":  # the command line's sweeps write such rows
            row["time"] = LowerBound(row["time"])
    return dict(contents)


def _parsed(text: str) -> Any:
    """A file is closed, or open after a whole row, or cut off within its last line."""
    text = text.rstrip("\0 \r\n")
    for whole in (text, *(start.rstrip(",") + _CLOSING for start in (text, text.rpartition("\n")[0]))):
        with suppress(ValueError):
            return json.loads(whole)
    with suppress(ValueError):
        return json.loads(text + "}")  # cut off within its closing
    return None


def _header(call: TuningCall, device: str | None) -> dict[str, Any]:
    size = call.given["problem_size"]
    return {
        "device_name": device,
        "kernel_name": call.name,
        "problem_size": "callable" if callable(size) else size,
        "tune_params_keys": list(call.tune_params),
        "tune_params": call.tune_params,
        "objective": list(call.objectives),
    }


def _require_match(path: Path, found: dict[str, Any], wanted: dict[str, Any]) -> None:
    compared = {"device_name": "device", "kernel_name": "kernel", "tune_params_keys": "tunable parameters, or order"}
    if "problem_size" in found and not (isinstance(size := wanted["problem_size"], str) and size == "callable"):
        compared["problem_size"] = "problem_size"
    for key, what in compared.items():
        if np.ravel(found.get(key, ())).tolist() != np.ravel(wanted[key]).tolist():
            raise ArgumentError(
                f"Cannot load cache which contains results for different {what}: "
                f"{path} has {found.get(key)!r}, and this call has {wanted[key]!r}.",
                _HINT,
            )


def _line(key: str, row: Row) -> str:
    stored = {name: str(value) if isinstance(value, util.ErrorConfig) else value for name, value in row.items()}
    return f"\n{json.dumps(key)}: {json.dumps(stored, default=_plain)},"


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return list(value) if isinstance(value, range | set) else str(value)
