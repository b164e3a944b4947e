"""The small YAML files that a dataset may hold."""

from __future__ import annotations

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from kernelwright.common.document import Document

Settings = TypeVar("Settings", bound=BaseModel)


def read_settings(path: Path, model: type[Settings]) -> Settings:
    """Every scalar stays text until `model` says what it is, so `010` and `no` mean what was typed."""
    document = Document(path, "file")
    try:
        return model.model_validate(document.data)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"the key '{first['loc'][-1]}' is missing" if first["type"] == "missing" else first["msg"]
        raise document.error(first["loc"], f"{problem}.", "docs/leaderboards.md shows the format.") from None
