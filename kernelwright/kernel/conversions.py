"""Holds one array or number of a script against the type that it is for."""

from __future__ import annotations

import functools

import numpy as np

from kernelwright.errors import ScriptError
from kernelwright.kernel.dtypes import (
    UNION,
    Array,
    DType,
    as_python,
    fields,
    has_field,
    is_float,
    needs_ml_dtypes,
    numbers_in,
    same_layout,
)
from kernelwright.kernel.slots import Parameter

_BYTE = np.dtype(np.uint8)


def as_array(parameter: Parameter, argument: Array) -> Array:
    """With the parameter's type, and the argument's bytes."""
    wanted = parameter.dtype
    if argument.ndim == 0 and not parameter.is_reference and not (argument.dtype.names and wanted is not None):
        raise ScriptError(
            f"The parameter '{parameter.name}' ({parameter}) needs an array, but got the scalar {argument}.",
            "Check the order of `input`. For one value, pass an array of one element; for a null pointer, None.",
        )
    argument = argument if argument.ndim else argument.reshape(1)
    if wanted is None or _keeps_its_type(parameter, wanted, argument.dtype):
        return argument.view(np.uint8) if _is_raw(argument.dtype) else argument
    if argument.dtype != wanted and not same_layout(wanted, argument.dtype):
        argument = _viewed(parameter, wanted, argument)
    if parameter.lanes > 1:
        if argument.size % parameter.lanes:
            raise ScriptError(
                f"The parameter '{parameter.name}' ({parameter}) got {argument.size} numbers, which is not a whole "
                f"number of vectors of {parameter.lanes}.",
                f"Give the array a last axis of {parameter.lanes}.",
            )
        return argument
    numbers = [extent for extent in parameter.extents if isinstance(extent, int)]
    is_fixed = argument.ndim == len(numbers) == len(parameter.extents)
    if is_fixed and argument.shape[1:] != tuple(numbers[1:]):
        raise ScriptError(
            f"The parameter '{parameter.name}' is declared {numbers}, but got the shape {argument.shape}.",
            "Give the array the declared shape.",
        )
    return argument.view(wanted)


def as_scalar(parameter: Parameter, argument: Array) -> Array:
    """Numbers are converted where they fit."""
    wanted = parameter.dtype
    assert wanted is not None
    if wanted.names:
        return _as_struct(parameter, wanted, argument)
    if argument.ndim > 0:
        raise ScriptError(
            f"The parameter '{parameter.name}' ({parameter}) needs a scalar, "
            f"but got an array of shape {argument.shape}.",
            "Check the order of `input`.",
        )
    return as_numbers(parameter, wanted, argument)


def as_numbers(parameter: Parameter, wanted: DType, argument: Array) -> Array:
    """Of any shape."""
    if argument.size and _kind(argument.dtype) not in {"f": "biuf", "c": "biufc"}.get(_kind(wanted), "biu"):
        raise _wrong_type(parameter, wanted, argument)
    with np.errstate(over="ignore"):
        converted = argument.astype(wanted)
    if (lost := _lost(argument, converted)).any():
        raise ScriptError(
            f"The value {argument[lost][0]} does not fit the parameter '{parameter.name}' ({parameter}).",
            "Use a smaller value, or a wider type in the kernel.",
        )
    return converted


def with_same_bytes(argument: Array, wanted: DType) -> Array | None:
    """A view as `wanted`, if the same numbers lie in the same places. The last axis takes up a change of size."""
    given = argument.dtype
    larger, smaller = max(given.itemsize, wanted.itemsize), min(given.itemsize, wanted.itemsize)
    if not smaller or larger % smaller or not _same_numbers(given, wanted, larger):
        return None
    if given.itemsize >= wanted.itemsize:
        return argument.view(wanted) if larger == smaller else argument[..., np.newaxis].view(wanted)
    count = larger // smaller
    if argument.ndim and not argument.shape[-1] % count:
        viewed = argument.view(wanted)
        return viewed[..., 0] if argument.ndim > 1 and argument.shape[-1] == count else viewed
    return None if argument.size % count else argument.reshape(-1).view(wanted)


@functools.lru_cache(maxsize=256)
def _same_numbers(given: DType, wanted: DType, size: int) -> bool:
    """Within `size` bytes. Between two structs, bytes may stand for anything, and an integer for a narrow float."""
    ours, theirs = (set(numbers_in(np.dtype((dtype, size // dtype.itemsize)))) for dtype in (given, wanted))
    if ours == theirs or (wanted.names and (given == _BYTE or _is_raw(given))):
        return True
    return bool(given.names and wanted.names) and _is_covered(ours, theirs) and _is_covered(theirs, ours)


def _is_covered(numbers: set[tuple[int, DType]], by: set[tuple[int, DType]]) -> bool:
    kinds = dict(by)

    def matches(at: int, kind: DType) -> bool:
        if kind == _BYTE or all((at + byte, _BYTE) in by for byte in range(kind.itemsize)):
            return True
        if at not in kinds or kinds[at].itemsize != kind.itemsize:
            return False
        floats = is_float(kind) + is_float(kinds[at])
        return kind == kinds[at] or not floats or (floats == 1 and kind.itemsize <= 2)

    return all(matches(at, kind) for at, kind in numbers)


def _keeps_its_type(parameter: Parameter, wanted: DType, given: DType) -> bool:
    """Where the script knows better than the declaration what the bytes are."""
    if wanted.char in "bB" and parameter.lanes == 1:
        return given.type is np.void or (parameter.type_name == "char" and given.char in "bB")
    if is_float(given) and given.itemsize == 2 and list(numbers_in(wanted)) == [(0, np.dtype(np.uint16))]:
        return wanted.itemsize == 2  # C keeps half and bfloat16 as their bits
    if wanted.names == (UNION,):
        return given.itemsize == wanted.itemsize
    return has_field(wanted, UNION) and bool(given.names) and with_same_bytes(np.zeros(1, given), wanted) is not None


def _viewed(parameter: Parameter, wanted: DType, argument: Array) -> Array:
    # Alone, a float is no complex number's part: the kernel would see half of the data.
    if argument.dtype.kind != "c" or wanted.names or parameter.lanes > 1:
        if wanted.names == (UNION,) and not argument.nbytes % wanted.itemsize:
            return argument.reshape(-1).view(np.uint8).view(wanted)
        if (viewed := with_same_bytes(argument, wanted)) is not None and not _is_real_for_complex(argument, wanted):
            return viewed
    raise _wrong_type(parameter, wanted, argument)


def _is_real_for_complex(argument: Array, wanted: DType) -> bool:
    """Only a last axis of two says that floats are pairs."""
    return wanted.kind == "c" and is_float(argument.dtype) and (argument.ndim < 2 or argument.shape[-1] != 2)


def _as_struct(parameter: Parameter, wanted: DType, argument: Array) -> Array:
    if argument.nbytes == wanted.itemsize:
        if same_layout(wanted, argument.dtype) or wanted.names == (UNION,):
            return argument.reshape(-1).view(np.uint8).view(wanted).reshape(())
        if (viewed := with_same_bytes(argument.reshape(-1), wanted)) is not None:
            return viewed.reshape(())
    numbers = argument.reshape(-1)
    numbers = numbers.view(numbers.real.dtype) if numbers.dtype.kind == "c" else numbers
    kinds = [kind for _, kind in numbers_in(wanted)]
    if numbers.dtype.type is np.void or kinds != kinds[:1] * numbers.size:
        raise _wrong_type(parameter, wanted, argument)
    made = np.zeros(1, wanted)
    for (at, kind), number in zip(numbers_in(wanted), as_numbers(parameter, kinds[0], numbers), strict=True):
        made.view(np.uint8)[at : at + kind.itemsize].view(kind)[0] = number
    return made.reshape(())


def _is_raw(dtype: DType) -> bool:
    return dtype.type is np.void and not dtype.names


def _kind(dtype: DType) -> str:
    return "f" if is_float(dtype) else dtype.kind


def _lost(before: Array, after: Array) -> Array:
    """A mask of the values that are more than rounded. A type with no infinity makes NaN of one."""
    if after.dtype.kind in "biu":
        return np.asarray((after != before) | ((after < 0) != (before < 0)))
    return np.where(np.isfinite(before), ~np.isfinite(after), np.isnan(after) & ~np.isnan(before))


def _wrong_type(parameter: Parameter, wanted: DType, argument: Array) -> ScriptError:
    hint = _conversion(parameter, wanted, argument)
    if "ml_dtypes" in hint:
        hint += " The script needs `import ml_dtypes`."
    got = _describe(argument.dtype)
    if wanted.names and not argument.dtype.names:
        got += f" ({argument.nbytes:,} bytes)"
    return ScriptError(
        f"The parameter '{parameter.name}' ({parameter}) needs {_describe(wanted)}, but got {got}.", hint
    )


def _conversion(parameter: Parameter, wanted: DType, argument: Array) -> str:
    """One that keeps every value, up to a float's rounding."""
    given, kinds = argument.dtype, [kind for _, kind in numbers_in(wanted)] * (1 if wanted.names else parameter.lanes)
    if given.kind == "c" and wanted.kind != "c":
        if len(kinds) > 1 and kinds[0].char in "fd" and len(set(kinds)) == 1:
            return _cast(argument, np.dtype(kinds[0].char.upper()))
        if wanted == argument.real.dtype:
            return f"If the kernel takes real and imaginary parts in turn, pass .view({as_python(wanted)})."
        return "It is complex, and the parameter is not. Check the order of `input`."
    if wanted.names:
        if not wanted.isalignedstruct and wanted.itemsize > sum(field.itemsize for _, field, _ in fields(wanted)):
            return f"Create it with {as_python(wanted)}."
        return f"Create it with np.dtype({_field_list(wanted)}, align={wanted.isalignedstruct})."
    if given.names:
        return "Its bytes are not those of the parameter's type. Check the order of `input`."
    hint = "" if _is_raw(given) else _cast(argument, wanted)
    is_narrow = needs_ml_dtypes(wanted) or wanted == np.float16 or (is_float(given) and given.itemsize <= 2)
    if _is_raw(given) or (is_narrow and "u" in (given.kind, wanted.kind) and given.itemsize == wanted.itemsize):
        hint += f" If it holds the bits already, use .view({as_python(wanted)})."
    return hint.strip()


def _cast(argument: Array, wanted: DType) -> str:
    kind = as_python(wanted)
    with np.errstate(all="ignore"):
        converted = argument.astype(wanted)
        if _lost(argument, converted).any():
            return (
                f"Not all of its values fit that type. Check the order of `input`, or make it as {kind} to begin with."
            )
    return f"Convert it with {kind}(...) or .astype({kind})."


def _field_list(dtype: DType) -> str:
    def entry(name: str, field: DType) -> str:
        base = _field_list(field.base) if field.base.names else as_python(field.base)
        return f"({name!r}, {base}{f', {field.shape}' if field.shape else ''})"

    return f"[{', '.join(entry(name, field) for name, field, _ in fields(dtype))}]"


def _describe(dtype: DType) -> str:
    if not dtype.names:
        return str(dtype)
    layout = ", ".join(f"{name}: {_describe(field)} at {at}" for name, field, at in fields(dtype))
    return f"a struct of {dtype.itemsize} bytes ({layout})"
