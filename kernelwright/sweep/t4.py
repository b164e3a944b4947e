"""T4, the results format that autotuners share: https://github.com/AutoTuningAssociation."""

from __future__ import annotations

import json
import re
import statistics
from pathlib import Path
from typing import Any

from kernelwright.errors import InputError
from kernelwright.kernel.knobs import Configuration, Value, parse_value
from kernelwright.kernel.metrics import BUILD_FACTS, TIME
from kernelwright.kernel.results import Measurement, Sweep
from kernelwright.sweep.recorded import RecordedSpace, failure, is_time, knob_value

VERSION = "1.0.0"
_STATUS, _DETAIL, _BOUND = "kernelwright_status", "kernelwright_detail", "kernelwright_time_above"
_CORRECT = "correct"
_STATUS_OF_INVALIDITY = {
    **{"timeout": "timeout", "compile": "compile_error", "runtime": "crash"},
    **{"correctness": "wrong_output", "constraints": "invalid"},
}
_STATUSES = {
    _CORRECT: ("ok",),
    "timeout": ("timeout", "cut_off"),
    "compile": ("compile_error", "signature_mismatch", "bad_knobs"),
    "constraints": ("invalid",),
    "correctness": (
        *("wrong_output", "input_changed", "undefined_behaviour", "leak", "float_mode", "race", "divergent_barrier"),
        *("library_call", "hidden_work", "unwritten_scratch", "clock_mismatch"),
    ),
}
"""Any other is a failure at run time."""
_INVALIDITY = {status: invalidity for invalidity, statuses in _STATUSES.items() for status in statuses}
_MILLISECONDS = {
    **dict.fromkeys(("n", "nano"), 1e-6),
    **dict.fromkeys(("u", "\N{GREEK SMALL LETTER MU}", "micro"), 1e-3),
    **dict.fromkeys(("m", "milli", "mili"), 1.0),  # Kernel Tuner long wrote "miliseconds"
    "": 1e3,
}
_HINT = "Give a T4 results file, as Kernel Tuner's `store_output_file`, KTT or a kernelwright sweep writes one."


def t4_text(sweep: Sweep, kernel: str, device: str) -> str:
    """One row a line."""
    metadata = {"timeunit": "milliseconds", "autotuner": "kernelwright", "device": device, "kernel": kernel}
    objective = sweep.scorer.objective if sweep.scorer else TIME
    rows = ",\n".join(json.dumps(_result(row, objective)) for row in sweep.measurements)
    return f'{{"schema_version": "{VERSION}",\n"metadata": {json.dumps(metadata)},\n"results": [\n{rows}\n]}}\n'


def _result(row: Measurement, objective: str) -> dict[str, Any]:
    """Only a row that was right and ran to its end has times."""
    is_timed = row.status == "ok" and bool(row.times_ms)
    figures = {name: row.build[name] for name in BUILD_FACTS if name in row.build} | row.metrics
    measurements = [{"name": TIME, "value": row.time_ms, "unit": "ms"}] if is_timed else []
    measurements += [{"name": name, "value": value, "unit": ""} for name, value in figures.items()]
    return {
        "configuration": row.values,
        "times": {"runtimes": row.times_ms if is_timed else []},
        "invalidity": _INVALIDITY.get(row.status, "runtime"),
        "correctness": int(row.status == "ok"),
        "measurements": measurements,
        "objectives": [objective],
        _STATUS: row.status,
        **({_DETAIL: row.detail} if row.detail else {}),
        **({_BOUND: row.time_ms} if row.status == "cut_off" else {}),
    }


def is_t4(contents: Any) -> bool:
    if not isinstance(contents, dict) or "cache" in contents:
        return False
    return bool(contents.get("results")) or "schema_version" in contents or is_metadata(contents)


def is_metadata(contents: Any) -> bool:
    return isinstance(contents, dict) and "metadata" in contents and contents.keys() <= {"metadata", "schema_version"}


def read_results(contents: dict[str, Any], path: Path) -> RecordedSpace:
    """Of a configuration that is listed twice, the last row counts, as in a cache file."""
    if is_metadata(contents):
        raise InputError(f"{path} is T4 metadata, which holds no results.", "Give the results file that goes with it.")
    if (version := str(contents.get("schema_version") or VERSION)).partition(".")[0] not in ("0", "1"):
        raise InputError(f"The T4 file {path} has schema version {version[:20]}; we read 1.", "Upgrade kernelwright.")
    place, rows = "its metadata", dict[tuple[Value, ...], Measurement]()
    try:
        metadata = contents.get("metadata") or {}
        metadata = {**metadata, **metadata.get("session", {})}
        unit = _milliseconds_in(metadata.get("timeunit") or "ms")
        place = "it"
        if not isinstance(results := contents["results"], list):
            raise TypeError("its results are no list")
        names: dict[str, None] = {}
        for number, result in enumerate(results, 1):
            place = f"result {number}"
            if number == 1:
                names = dict.fromkeys(result["configuration"].keys())
            if extra := result["configuration"].keys() - names.keys():
                raise ValueError(f"it has the knob {min(extra)[:80]}, and result 1 does not")
            values = {name: _value(result["configuration"][name]) for name in names}
            rows[tuple(values.values())] = _measurement(values, result, unit)
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        problem = f"has no {error}" if isinstance(error, KeyError) else f"is malformed ({error})"
        raise InputError(f"Cannot use the T4 file {path}: {place} {problem}.", _HINT) from None
    knobs = {name: _in_order({row.values[name] for row in rows.values()}) for name in names}
    return RecordedSpace(str(metadata.get("kernel", "")), str(metadata.get("device", "")), knobs, tuple(rows.values()))


def _measurement(values: Configuration, result: dict[str, Any], unit: float) -> Measurement:
    invalidity, detail = str(result["invalidity"]).strip().lower(), str(result.get(_DETAIL, ""))
    if invalidity != _CORRECT:
        if invalidity not in _STATUS_OF_INVALIDITY:
            raise ValueError(f"'{invalidity[:40]}' is no kind of invalidity")
        status = str(result.get(_STATUS))
        if _INVALIDITY.get(status, "runtime") != invalidity or _STATUS not in result:
            status = _STATUS_OF_INVALIDITY[invalidity]
        bound = (_time(result[_BOUND]),) if status == "cut_off" else ()
        return Measurement(values, status, bound, detail or f"The T4 file says: {invalidity}.")
    if float(result.get("correctness", 1)) == 0:
        return Measurement(values, "wrong_output", detail="The T4 file says that it is not correct.")
    measured = {str(one.get("name")).lower(): one for one in result.get("measurements") or ()}
    # Kernel Tuner calls a failure correct once it has been through a cache file.
    if error := measured.get("__error__"):
        return failure(values, error["value"])
    if time := measured.get(TIME):
        value = _number(time["value"])
        if not is_time(value):
            return failure(values, value)
        return Measurement(values, "ok", (value * (_milliseconds_in(time["unit"]) if time.get("unit") else unit),))
    if runtimes := (result.get("times") or {}).get("runtimes"):
        return Measurement(values, "ok", tuple(unit * _time(one) for one in _listed(runtimes)))
    raise ValueError("it is correct, but has neither a measurement called time nor any runtimes")


def _milliseconds_in(unit: str) -> float:
    match = re.fullmatch(r"(.*?)s(?:ec(?:ond)?s?)?", unit.strip().casefold())
    if not match or match[1] not in _MILLISECONDS:
        raise ValueError(f"'{unit[:40]}' is no unit of time; use seconds, milliseconds, microseconds or nanoseconds")
    return _MILLISECONDS[match[1]]


def _number(value: Any) -> Any:
    """The schema lets a measurement be text or a list too. Text with no digit is an error's name."""
    if isinstance(value, list):
        return statistics.median(map(_time, value))
    return float(value) if isinstance(value, str) and re.match(r"\s*[-+.\d]", value) else value


def _time(value: Any) -> float:
    if not is_time(number := _number(value)):
        raise ValueError(f"{str(value)[:40]!r} is no time")
    return float(number)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _value(value: Any) -> Value:
    """KTT writes every value as text, and a fraction with six decimals."""
    if not isinstance(value, str):
        return knob_value(value)
    return float(value) if re.fullmatch(r"-?[0-9]{1,15}\.[0-9]{6}", value) else parse_value(value)


def _in_order(values: set[Value]) -> tuple[Value, ...]:
    """The order in which a search met them would give the good ones away."""
    return tuple(sorted(values, key=lambda value: (isinstance(value, str), value)))
