"""The small YAML files that a dataset may hold."""

from __future__ import annotations

from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from kernelwright.errors import InputError
from kernelwright.files import read_text

Settings = TypeVar("Settings", bound=BaseModel)


def read_settings(path: Path, model: type[Settings]) -> Settings:
    """Every scalar stays text until `model` says what it is, so `010` and `no` mean what was typed."""
    hint = "docs/leaderboards.md shows the format."
    try:
        return model.model_validate(yaml.load(read_text(path, "file", "YAML_BYTES"), yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}", hint) from None
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc'])) or 'the top'}: {fault['msg']}" for fault in error.errors()]
        raise InputError(f"{path} is not valid. {'; '.join(faults[:3])}.", hint) from None
