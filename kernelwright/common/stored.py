"""Dataclasses to and from the plain values that our files hold. Every format carries a version."""

from __future__ import annotations

import dataclasses
import functools
import json
from pathlib import Path
from typing import Any, TypeVar

from kernelwright.errors import InputError

T = TypeVar("T")
_DTYPE = "numpy dtype"


def to_json(value: Any) -> str:
    return json.dumps(value, default=_plain)


def from_json(text: str | bytes) -> Any:
    return json.loads(text, object_hook=_revived)


def restore(kind: type[T], plain: Any, path: Path) -> T:
    """Unknown keys are ignored and missing ones take their defaults, so a format can grow."""
    from pydantic import ValidationError

    try:
        restored: T = _adapter(kind).validate_python([plain])[0]  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is damaged at {'.'.join(map(str, first['loc'][1:]))}: {first['msg']}.") from None
    return restored


def require_version(document: Any, newest: int, path: Path) -> None:
    version = document.get("version") if isinstance(document, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} was not written by kernelwright: it has no version.")
    if version > newest:
        raise InputError(f"{path} has format version {version}; we read up to {newest}.", "Upgrade kernelwright.")


@functools.cache
def _adapter(kind: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    # Only a container takes a configuration, which its items inherit.
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))


def _plain(value: Any) -> Any:
    import numpy as np  # late, because a command starts its servers before it has numpy

    from kernelwright.common.dtype_format import dtype_to_plain

    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, np.dtype):
        return {_DTYPE: dtype_to_plain(value)}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Path):
        return str(value)
    raise TypeError(f"cannot store {type(value).__name__}")


def _revived(fields: dict[str, Any]) -> Any:
    if _DTYPE not in fields:
        return fields
    from kernelwright.common.dtype_format import dtype_from_plain

    return dtype_from_plain(fields[_DTYPE])
