"""Runs input scripts, inside the sandbox. A reply describes arrays, and its buffers hold those that are not zero."""

import linecache
import os
import random
import traceback
from typing import Any

import numpy as np
import numpy.random  # now, while nobody waits for us

from kernelwright.common.dtype_format import dtype_to_plain


def choose_size(choices: list[Any], call: int, nominal: int, multiple_of: int, at_least: int, written: int) -> int:
    """The size for one call of `dim`. The choices are used in turn. `written` is the nominal size before any cut."""
    if not choices:
        return nominal
    kind, amount = choices[call % len(choices)]
    if kind == "uncut":
        return int(min(written, -(-max(amount, at_least) // multiple_of) * multiple_of))
    least = -(-at_least // multiple_of)
    most = max(least, nominal // multiple_of)
    if kind == "above_least":
        steps = least + amount
    elif kind == "exactly":
        steps = -(-amount // multiple_of)
    elif kind == "power":
        steps = int(most**amount) | 1
    else:
        # A fraction of a very long axis shows as much as most of it, and costs less.
        steps = int(most * (amount if nominal <= 65536 else amount / 5)) | 1
    return int(max(least, min(most, steps)) * multiple_of)


def run(request: dict[str, Any]) -> dict[str, Any]:
    sizes: list[int] = []
    nominal_sizes: list[int] = []
    written_sizes: list[int] = []

    def dim(nominal: int, multiple_of: int = 1, at_least: int = 1) -> int:
        if any(value != int(value) for value in (nominal, multiple_of, at_least)):
            raise ValueError("dim() takes whole numbers")
        if multiple_of < 1 or at_least < 0 or nominal < 0:
            raise ValueError("dim() takes positive numbers")
        cut = min(nominal, request["cap"] or nominal)
        written, nominal = (int(-(-max(size, at_least) // multiple_of) * multiple_of) for size in (nominal, cut))
        sizes.append(choose_size(request["choices"], len(sizes), nominal, int(multiple_of), int(at_least), written))
        nominal_sizes.append(nominal)
        written_sizes.append(written)
        return sizes[-1]

    seed, name, script = request["seed"], request["name"], request["script"]
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002 (scripts may use the legacy generator)
    linecache.cache[name] = (len(script), None, script.splitlines(keepends=True), name)
    # The script's data files are linked into this folder, as they lie beside the script itself.
    os.makedirs(request["folder"], exist_ok=True)
    os.chdir(request["folder"])
    scope = {
        "__name__": "__main__",
        "__file__": os.path.abspath("inputs.py"),
        "np": np,
        "rng": np.random.default_rng(seed),
        "dim": dim,
    }
    exec(compile(script, name, "exec"), scope)

    arguments = scope.get("input", scope.get("input_data"))
    if not isinstance(arguments, list | tuple):
        raise TypeError("the script must set `input` to a list of the kernel's arguments, in order")
    expected = scope.get("expected")
    if expected is not None and not isinstance(expected, list | tuple):
        raise TypeError("`expected` must be a list with one entry per argument, and None for inputs")
    if any(value is None for value in arguments):
        raise TypeError("`input` holds None where an array or a number is needed")
    constants = scope.get("constants")
    constants = constants if isinstance(constants, dict) and request["has_grid"] else {}
    values = (*arguments, *map(as_array, constants.values()), *(expected or ()))
    arrays = [None if value is None else as_array(value) for value in values]
    for position, value in enumerate(arguments):
        if isinstance(value, np.ndarray) and value.ndim:
            for other in arguments[:position]:
                if isinstance(other, np.ndarray) and np.shares_memory(value, other):
                    raise ValueError(f"argument {position + 1} overlaps an earlier one; pass a copy")
    header = {
        "sizes": sizes,
        "nominal_sizes": nominal_sizes,
        "written_sizes": written_sizes,
        "arguments": len(arguments),
        "constants": [str(name) for name in constants],
        "problem_size": problem_size_in(scope) if request["has_grid"] else [],
        "hard_values": bool(scope.get("hard_values", True)),
    }
    scope.clear()
    if (total := sum(array.nbytes for array in arrays if array is not None)) > request["max_bytes"]:
        raise MemoryError(f"its arrays need {-(-total // 2**20):,} MB")
    described = [None if a is None else [dtype_to_plain(a.dtype), a.shape, is_zero(a)] for a in arrays]
    buffers = [bytes_of(array).data for array, entry in zip(arrays, described, strict=True) if entry and not entry[2]]
    return {**header, "arrays": described, "buffers": buffers}


def bytes_of(array: Any) -> Any:
    return array.reshape(-1).view(np.uint8)


def is_zero(array: Any) -> bool:
    """Zeros are not sent, so they take no memory on either side."""
    return not bytes_of(array)[:4096].any() and not bytes_of(array).max(initial=0)


def problem_size_in(scope: dict[str, Any]) -> list[int]:
    for name in ("grid_div_x", "grid_div_y", "grid_div_z"):
        if name in scope:
            raise ValueError(f"{name} belongs in the kernel's source, as in `#define {name} (block_size_x * TILE)`")
    if scope.get("problem_size") is None:
        return []
    size = np.atleast_1d(scope["problem_size"])
    if size.dtype.kind not in "iu" or size.ndim > 1 or not 1 <= size.size <= 3 or (size < 0).any():
        raise TypeError("`problem_size` must be a whole number, or a tuple of up to three: (x, y, z)")
    return [int(extent) for extent in size]


def as_array(value: Any) -> Any:
    array = np.asarray(value)
    if array.dtype.hasobject or array.dtype.kind not in "biufcV":
        raise TypeError(f"arguments must be numpy arrays or numbers, not {type(value).__name__} ({array.dtype})")
    # A kernel sees elements in C order, however numpy happens to store them.
    return np.asarray(array, array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="), order="C")


def explain(error: BaseException, name: str) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name]
    if isinstance(error, SyntaxError) and error.filename == name:
        return f"{name}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    if not frames:
        return f"{name}: MemoryError: {error}" if isinstance(error, MemoryError) else f"{name}: {error}"
    return f"{name}, line {frames[-1].lineno}: {type(error).__name__}: {error}\n    {frames[-1].line}"


class Service:
    """See serve.py."""

    def run(self, **request: Any) -> dict[str, Any]:
        try:
            return run(request)
        except BaseException as error:
            return {"failure": explain(error, request["name"])[:4000]}
