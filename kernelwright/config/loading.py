"""From a file, or from the command line's options, to valid pipelines."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from kernelwright import suite
from kernelwright.common.document import Document, KeyPath
from kernelwright.config.schema import Pipeline, PipelineFile, UnknownKeyError
from kernelwright.errors import ConfigError, suggest
from kernelwright.kernel.knobs import listed_values

FILE_NAME = "pipelines.yaml"
_OPTIONS = {"metrics": "metric"}
_PLAINER = {
    "model_type": "expected keys and values",
    "dict_type": "expected keys and values",
    "string_type": "expected one piece of text",
    "too_short": "it must not be empty",
}


@dataclass(frozen=True)
class Project:
    """The pipelines of one file."""

    pipelines: dict[str, Pipeline]
    path: Path

    @property
    def folder(self) -> Path:
        return self.path.parent

    def pipeline(self, name: str) -> Pipeline:
        if name not in self.pipelines:
            raise ConfigError(f"{self.path} has no pipeline '{name}'.", suggest(name, self.pipelines))
        return self.pipelines[name]


def load_project(path: Path | None = None) -> Project:
    """By default the file in the working folder, or else the bundled one."""
    path = path or next((p for p in (Path(FILE_NAME), Path("pipelines.yml")) if p.exists()), suite.FOLDER / FILE_NAME)
    document = Document(path, "pipeline file")
    try:
        return Project(
            PipelineFile.model_validate(document.data or {}, context={"folder": path.parent}).pipelines, path
        )
    except ValidationError as error:
        keys, problem = _first_problem(error)
        raise document.error(_as_written(keys, document.data), *problem.split("\n", 1)) from None


def with_options(pipeline: Pipeline, options: dict[str, Any]) -> Pipeline:
    """`options` come from the command line, so their paths are relative to the working folder."""
    changes = {key: value for key, value in options.items() if value is not None}
    model = {key: value for key, value in changes.pop("model", {}).items() if value is not None}
    if "name" not in model:
        model = (dict(pipeline.model) if pipeline.model else {"name": pipeline.model_settings.name}) | model
    if "/" in changes.get("record", ""):
        changes["record"] = str(Path(changes["record"]).expanduser().absolute())
    changed = pipeline_from_options({"kernels": "-", "model": model, **changes})
    if pipeline.model and changed.model and options.get("model", {}).get("name") is None:
        changed.model._folder = pipeline.model._folder
    return pipeline.model_copy(update={key: getattr(changed, key) for key in (*changes, "model")})


def pipeline_from_options(options: dict[str, Any]) -> Pipeline:
    try:
        return Pipeline.model_validate(options)
    except ValidationError as error:
        keys, problem = _first_problem(error)
        named = [key for key in keys if isinstance(key, str) and key not in ("kernels", "name", "budget")]
        option = named and _OPTIONS.get(named[-1], named[-1].replace("_", "-"))
        raise ConfigError(f"--{option}: {problem}" if option else problem) from None


def knobs_from(params: Iterable[str], where: str) -> dict[str, list[str]]:
    """Each is written as KNOB=V1,V2."""
    knobs: dict[str, list[str]] = {}
    for param in params:
        name, _, listed = param.partition("=")
        values = listed_values(listed)
        if not name.strip() or not values:
            raise ConfigError(f"{where} {param}: expected a knob and its values.", "Write it as TILE=8,16,32.")
        knobs.setdefault(name.strip(), []).extend(values)
    return knobs


def _first_problem(error: ValidationError) -> tuple[KeyPath, str]:
    first = error.errors()[0]
    keys, cause = first["loc"], first.get("ctx", {}).get("error")
    if isinstance(cause, UnknownKeyError):
        return (*keys, cause.key), str(cause)
    if cause is not None:
        return keys, str(cause)
    if first["type"] == "missing":
        return keys[:-1], f"the key '{keys[-1]}' is missing."
    given = f", not '{str(first['input'])[:60]}'" if isinstance(first["input"], str | int | float) else ""
    return keys, f"{_PLAINER.get(first['type'], first['msg'].replace('Input should', 'it should'))}{given}."


def _as_written(keys: KeyPath, data: Any) -> KeyPath:
    """Where one value stands for a list, the file has no index."""
    written: list[str | int] = []
    for key in keys:
        if (isinstance(data, list) and isinstance(key, int)) or (isinstance(data, dict) and key in data):
            written.append(key)
            data = data[key]  # type: ignore[index]
    return tuple(written)
