"""Kernel Tuner's cache files: a sweep is written as one, and one is read as a warm start or a simulated device."""

from __future__ import annotations

import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from kernelwright.common.files import decode
from kernelwright.common.limits import limit, read_within
from kernelwright.errors import InputError
from kernelwright.kernel.results import Measurement
from kernelwright.sweep import t4
from kernelwright.sweep.recorded import COMPILE_FAILED, RUN_FAILED, failure, is_time, knob_value
from kernelwright.sweep.recorded import RecordedSpace as RecordedSpace
from kernelwright.sweep.space import KnobValues

FORMAT = 1
"""Of the keys that we add."""
_FORMAT, _STATUS, _DETAIL, _VALUES = (f"kernelwright_{key}" for key in ("format", "status", "detail", "values"))
_GZIP_MAGIC = b"\x1f\x8b"
_HINT = "Give a file that Kernel Tuner's `cache=` option or a kernelwright sweep wrote, or a T4 results file."


def read_cache(path: Path) -> RecordedSpace:
    """Reads a cache file or a T4 results file, plain or gzipped. Of a cache file cut short, it reads the whole rows."""
    contents = _parse(_read(path), path)
    if t4.is_t4(contents):
        return t4.read_results(contents, path)
    if not isinstance(contents, dict) or not {"tune_params_keys", "cache"} <= contents.keys():
        lacking = "'tune_params_keys' or 'cache', and has no 'results'"
        raise InputError(f"{path} is not a cache file or a T4 file: it lacks {lacking}.", _HINT)
    if contents.get(_FORMAT, FORMAT) != FORMAT:
        raise InputError(
            f"The cache file {path} has format {contents[_FORMAT]!r}; this version reads format {FORMAT}.",
            "Upgrade kernelwright.",
        )
    place = "its header"
    try:
        listed = contents.get("tune_params", {})
        knobs = {name: dict.fromkeys(map(knob_value, listed.get(name, ()))) for name in contents["tune_params_keys"]}
        measurements = []
        for key, row in contents["cache"].items():
            place = f"the row '{key[:80]}'"
            measurements.append(_measurement(row, knobs))
            # A resumed run may have added values since the header was written.
            for name, value in measurements[-1].values.items():
                knobs[name][value] = None
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
        problem = f"has no {error}" if isinstance(error, KeyError) else f"is malformed ({error})"
        raise InputError(f"Cannot use the cache file {path}: {place} {problem}.", _HINT) from None
    size = contents.get("problem_size")
    return RecordedSpace(
        str(contents.get("kernel_name", "")),
        str(contents.get("device_name", "")),
        {name: tuple(values) for name, values in knobs.items()},
        tuple(measurements),
        None if size is None else tuple(size if isinstance(size, list) else [size]),
    )


def is_t4_metadata(path: Path) -> bool:
    """Such a file often lies beside the results that it describes."""
    return t4.is_metadata(_parse(_read(path), path))


def write_cache(
    path: Path,
    kernel: str,
    device: str,
    knobs: KnobValues,
    measurements: Iterable[Measurement],
    problem_size: Sequence[int | str] | None = None,
    objective: str = "time",
) -> None:
    """Gzipped if `path` ends in .gz. Kernel Tuner itself loads only a plain file that ends in .json."""
    header = {
        "device_name": device,
        "kernel_name": kernel,
        **({} if problem_size is None else {"problem_size": list(problem_size)}),
        "tune_params_keys": list(knobs),
        "tune_params": {name: list(values) for name, values in knobs.items()},
        "objective": objective,
        _FORMAT: FORMAT,
    }
    rows = {",".join(str(row.values[name]) for name in knobs): _row(row, knobs) for row in measurements}
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(row)}" for key, row in rows.items())
    # Kernel Tuner knows a closed file by its last three characters, and cuts them off to append.
    data = f'{json.dumps(header)[:-1]},\n"cache": {{\n{lines}}}\n}}'.encode()
    try:
        path.write_bytes(gzip.compress(data, mtime=0) if path.suffix.lower() == ".gz" else data)
    except OSError as error:
        raise InputError(f"Cannot write the cache file {path}: {error.strerror}.", "Check the path.") from None


def _row(measurement: Measurement, names: Iterable[str]) -> dict[str, Any]:
    facts: dict[str, Any] = {"time": measurement.time_ms, "times": measurement.times_ms, _STATUS: measurement.status}
    if measurement.failed:
        error = COMPILE_FAILED if measurement.status == "compile_error" else RUN_FAILED
        facts |= {"time": error, "__error__": error}
    if measurement.detail:
        facts[_DETAIL] = measurement.detail
    facts = measurement.metrics | facts
    values = {name: measurement.values[name] for name in names}
    # A knob may be called `time`.
    return values | facts | ({} if values.keys().isdisjoint(facts) else {_VALUES: values})


def _measurement(row: dict[str, Any], names: Iterable[str]) -> Measurement:
    values = {name: knob_value(row.get(_VALUES, row)[name]) for name in names}
    if _STATUS in row:
        return Measurement(values, str(row[_STATUS]), tuple(map(float, row["times"])), str(row.get(_DETAIL, "")))
    time = row["__error__"] if "__error__" in row else row["time"]
    if is_time(time) and "__error__" not in row:
        return Measurement(values, "ok", (float(time),))
    return failure(values, time)


def _read(path: Path) -> str:
    most = limit("CACHE_BYTES")
    try:
        with path.open("rb") as file:
            data = read_within(file, most)
        if data.startswith(_GZIP_MAGIC) and len(data) <= most.value:
            data = zlib.decompressobj(wbits=31).decompress(data, most.value + 1)
    except (OSError, zlib.error) as error:
        reason = getattr(error, "strerror", "its compression is damaged")
        raise InputError(f"Cannot read the cache file {path}: {reason}.", _HINT) from None
    if len(data) > most.value:
        raise InputError(f"The cache file {path} is over {most}.", f"Drop its per-launch `times`. {most.hint}")
    return decode(data)


def _parse(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        problem = error
    for closed in _closings(text):
        try:
            return json.loads(closed)
        except (ValueError, RecursionError):
            continue
    raise InputError(f"The cache file {path} is not valid JSON: {problem}.", _HINT)


def _closings(text: str) -> Iterator[str]:
    """What an interrupted run's file would be, had it been closed after its last whole row."""
    text = text.rstrip("\0, \t\r\n")
    yield text + "}}"
    yield text + "}"
    if last_boundary := re.match(r'.*(?:\}(?=,\s*")|"cache"\s*:\s*\{)', text, re.DOTALL):
        yield last_boundary[0] + "}}"
