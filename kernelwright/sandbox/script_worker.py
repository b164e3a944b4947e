"""Runs input scripts, inside the sandbox. A reply describes arrays, and its buffers hold all but large zeros."""

import inspect
import linecache
import math
import os
import random
import traceback
import types
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import numpy.random  # now, while nobody waits for us

from kernelwright.common.dtype_format import dtype_from_plain, dtype_to_plain
from kernelwright.sandbox.script_values import JOINED_BYTES, flattened, is_numbers, rebuilt
from kernelwright.sandbox.script_words import SeveralShapes, Words

_SMALL = [("exactly", 13)]
_largest_shapes: dict[str, int] = {}
"""By script."""


def execute(request: dict[str, Any]) -> tuple[dict[str, Any], Words]:
    """The script's variables, and what it made of `dim` and `fixed`."""
    words = Words(request["choices"], request["cap"], _largest_shapes.get(request["script"]))
    with suppress(SeveralShapes):
        return variables(request, words), words
    words = Words(_SMALL, None, 0)
    with suppress(Exception):  # the real run will report it, if the small sizes are not to blame
        variables(request, words)
    _largest_shapes[request["script"]] = words.largest_listed
    return execute(request)


def variables(request: dict[str, Any], words: Words) -> dict[str, Any]:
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
        "dim": words.dim,
        "fixed": words.fixed,
    }
    exec(compile(script, name, "exec"), scope)
    return scope


def run(request: dict[str, Any]) -> dict[str, Any]:
    scope, words = execute(request)
    arguments = scope.get("input", scope.get("input_data"))
    if not isinstance(arguments, list | tuple):
        raise TypeError("the script must set `input` to a list of the kernel's arguments, in order")
    expected = scope.get("expected")
    if expected is not None and not isinstance(expected, list | tuple):
        raise TypeError("`expected` must be a list with one entry per argument, and None for inputs")
    constants = scope.get("constants")
    constants = constants if isinstance(constants, dict) and request["has_grid"] else {}
    ends: list[Any] = []
    forms = {"arguments": [flattened(value, ends) for value in arguments], "constants": flattened(constants, ends)}
    fixed = words.take_fixed(ends)
    forms["expected"] = [flattened(value, ends) for value in expected or ()]
    arrays = list(map(as_array, ends))
    require_apart(arguments)
    header = {
        "sizes": words.sizes,
        "nominal_sizes": words.nominal_sizes,
        "written_sizes": words.written_sizes,
        "timed_shapes": len(words.listed[0]) if words.listed else 1,
        **forms,
        "problem_size": problem_size_in(scope) if request["has_grid"] else [],
        "hard_values": bool(scope.get("hard_values", True)),
        "fixed": fixed,
        "observes": callable(scope.get("observe")),
    }
    scope.clear()
    ends.clear()
    return header | sent(arrays, request["max_bytes"])


def require_apart(arguments: Any) -> None:
    """The entries of a list are copies, even of one array, as those of a stacked array would be."""
    pending, seen = [(f"argument {n}", value) for n, value in enumerate(arguments, 1)], list[Any]()
    for name, value in pending:
        if isinstance(value, dict):
            pending += [(f"'{key}' of {name}", item) for key, item in value.items()]
        elif isinstance(value, np.ndarray) and value.ndim:
            if any(np.shares_memory(value, other) for other in seen):
                raise ValueError(f"{name} overlaps an earlier one; pass a copy")
            seen.append(value)


def sent(arrays: list[Any], max_bytes: int) -> dict[str, Any]:
    if (total := sum(array.nbytes for array in arrays)) > max_bytes:
        raise MemoryError(f"its arrays need {-(-total // 2**20):,} MB")
    types = {dtype: number for number, dtype in enumerate(dict.fromkeys(array.dtype for array in arrays))}
    described = [[types[a.dtype], a.shape, a.nbytes >= JOINED_BYTES and is_zero(a)] for a in arrays]
    small = b"".join([array.tobytes() for array in arrays if array.nbytes < JOINED_BYTES])
    large = [a for a, entry in zip(arrays, described, strict=True) if a.nbytes >= JOINED_BYTES and not entry[2]]
    buffers = [memoryview(small), *(bytes_of(array).data for array in large)]
    return {"types": list(map(dtype_to_plain, types)), "arrays": described, "buffers": buffers}


def observed(observe: Callable[..., Any], request: dict[str, Any]) -> list[Any]:
    types, frames = list(map(dtype_from_plain, request["types"])), iter(request["frames"])
    small, used, arrays = next(frames), 0, []
    for number, shape in request["arrays"]:
        count = math.prod(shape)
        if (size := count * types[number].itemsize) < JOINED_BYTES:
            array, used = np.frombuffer(small, np.uint8, size, used).copy().view(types[number]), used + size
        else:
            array = np.frombuffer(next(frames), types[number])
        arrays.append(array.reshape(shape) if shape else array[0])
    arguments = rebuilt(request["arguments"], arrays)
    returned = arguments.pop() if request["returns"] else None
    named = {}
    if "returned" in inspect.signature(observe).parameters:
        if not request["returns"]:
            raise TypeError("`observe` has a parameter named `returned`, but the kernel returns nothing")
        named["returned"] = returned
    with np.errstate(all="ignore"):
        seen = observe(*arguments, **named)
    seen = seen if isinstance(seen, list | tuple) else [seen]
    if not seen or any(value is None for value in seen):
        raise TypeError("`observe` must return a list of the arrays to compare")
    return [np.atleast_1d(as_array(array)) for value in seen for array in compared(value)]


def compared(value: Any) -> list[Any]:
    """A dict gives its fields, and a list of arrays gives one array of them all."""
    if isinstance(value, dict):
        return [array for item in value.values() if item is not None for array in compared(item)]
    if not isinstance(value, list | tuple) or is_numbers(value):
        return [value]
    columns = zip(*(compared(item) for item in value if item is not None), strict=True)
    return [np.array(rows) if len(set(map(np.shape, rows))) == 1 else np.concatenate(rows, None) for rows in columns]


def reads_variables(function: Any, scope: dict[str, Any]) -> bool:
    """Whether it may depend on the sizes or the data of one run of the script."""
    if not isinstance(function, types.FunctionType) or function.__closure__:
        return True
    codes = [function.__code__]
    for code in codes:
        codes.extend(constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    named = [scope[name] for code in codes for name in code.co_names if name in scope]
    has_defaults = bool(function.__defaults__ or function.__kwdefaults__)
    return has_defaults or not all(isinstance(value, types.ModuleType) for value in named)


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
        kinds = "numpy arrays or numbers, None, or lists and dicts of those"
        raise TypeError(f"arguments must be {kinds}, not {type(value).__name__} ({array.dtype})")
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

    def __init__(self) -> None:
        self._observe: Callable[..., Any] | None = None
        self._made_for: object = None
        """The run of the script that `_observe` is from. None if it serves for all."""

    def run(self, **request: Any) -> dict[str, Any]:
        try:
            return run(request)
        except BaseException as error:
            return {"failure": explain(error, request["name"])[:4000]}

    def observe(self, **request: Any) -> dict[str, Any]:
        try:
            return sent(observed(self._observer(request), request), request["max_bytes"])
        except BaseException as error:
            return {"failure": explain(error, request["name"])[:4000]}

    def _observer(self, request: dict[str, Any]) -> Callable[..., Any]:
        wanted = request["seed"], request["choices"], request["cap"]
        if self._observe is None or self._made_for not in (None, wanted):
            self._observe = None
            scope, _ = execute(request)
            self._observe, self._made_for = scope["observe"], wanted
            if not reads_variables(self._observe, scope):
                self._made_for = None
                for name in [name for name in scope if not name.startswith("__")]:
                    if not isinstance(scope[name], types.ModuleType):
                        del scope[name]
        assert self._observe
        return self._observe
