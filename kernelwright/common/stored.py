"""Dataclasses to and from the plain values that our files hold. Every format carries a version."""

from __future__ import annotations

import dataclasses
import functools
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from kernelwright.errors import InputError

if TYPE_CHECKING:
    import numpy as np

T = TypeVar("T")
_DTYPE = "numpy dtype"


def to_json(value: Any) -> str:
    return json.dumps(value, default=_plain)


def from_json(text: str | bytes) -> Any:
    return json.loads(text, object_hook=lambda fields: _dtype(fields[_DTYPE]) if _DTYPE in fields else fields)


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

    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, np.dtype):
        return {_DTYPE: _described(value)}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Path):
        return str(value)
    raise TypeError(f"cannot store {type(value).__name__}")


def _described(dtype: np.dtype[Any]) -> Any:
    if dtype.subdtype:
        return [_described(dtype.base), dtype.shape]
    if not dtype.fields:
        return dtype.str
    formats, offsets = zip(*((_described(field[0]), field[1]) for field in dtype.fields.values()), strict=True)
    layout = {"offsets": offsets, "itemsize": dtype.itemsize, "aligned": dtype.isalignedstruct}
    return {"names": dtype.names, "formats": formats, **layout}


def _dtype(described: Any) -> np.dtype[Any]:
    import numpy as np

    if isinstance(described, list):
        described = (_dtype(described[0]), tuple(described[1]))
    elif isinstance(described, dict):
        described = {**described, "formats": [_dtype(entry) for entry in described["formats"]]}
    dtype: np.dtype[Any] = np.dtype(described)
    return dtype
