"""How a CUDA or OpenCL kernel is launched. The source says so with macros, named as in Kernel Tuner."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from kernelwright.errors import CandidateError, KnobError
from kernelwright.kernel.dtypes import Array, builtin_dtype, device_dtype
from kernelwright.kernel.expressions import compile_expression
from kernelwright.kernel.signature import Signature

Triple: TypeAlias = tuple[int, int, int]

AXES = "xyz"
DEFAULT_BLOCK = {"block_size_x": 256, "block_size_y": 1, "block_size_z": 1}
SHARED_BYTES = "shared_memory_bytes"
MACROS = (*DEFAULT_BLOCK, *(f"{kind}_{axis}" for kind in ("grid_div", "grid_size") for axis in AXES), SHARED_BYTES)
_PROBLEM = tuple(f"problem_size_{axis}" for axis in AXES)
_PROBE = "kernelwright_geometry"
_CONSTANT = r"\b(?:constexpr|const|(?:__)?constant)\s+(?:(?:static|unsigned|u?int|u?long|auto|[\w:]+_t)\s+)+"
_MAX_DEPTH = 4


@dataclass(frozen=True)
class Dimensions:
    """The geometry of one launch."""

    grid: Triple
    """In blocks, which OpenCL calls work-groups."""
    block: Triple
    shared_bytes: int
    """CUDA's dynamic shared memory."""
    local_bytes: tuple[int, ...]
    """One per OpenCL `__local` argument."""


@dataclass(frozen=True)
class Geometry:
    """All but the block are expressions, which may name the problem size and the kernel's integer scalars."""

    signature: Signature
    block: Triple
    grid: tuple[str, ...]
    shared_bytes: str
    local_bytes: tuple[str, ...]

    @property
    def threads(self) -> int:
        return math.prod(self.block)

    def dimensions(self, arguments: Sequence[Array]) -> Dimensions:
        """`arguments` has one array per slot of the signature."""
        values = {name: int(arguments[slot]) for name, slot in _integer_scalars(self.signature).items()}
        values |= dict(zip(_PROBLEM, arguments[-1].item(), strict=True))
        x, y, z = (_evaluate(blocks, values) for blocks in self.grid)
        local_bytes = tuple(_evaluate(size, values) for size in self.local_bytes)
        return Dimensions((x, y, z), self.block, _evaluate(self.shared_bytes, values), local_bytes)

    def __str__(self) -> str:
        rank = max((axis for axis in (1, 2) if self.block[axis] > 1 or self.grid[axis] != _PROBLEM[axis]), default=0)
        parts = [f"block ({', '.join(map(str, self.block[: rank + 1]))})", f"grid ({', '.join(self.grid[: rank + 1])})"]
        if self.shared_bytes != "0":
            parts.append(f"{self.shared_bytes} bytes of dynamic shared memory")
        sizes = zip(self.signature.local_arguments, self.local_bytes, strict=True)
        return ", ".join(parts + [f"{size} bytes for __local {local.name}" for local, size in sizes])


def geometry_probe(signature: Signature, implied: Mapping[str, str] | None = None) -> str:
    """Text to append to a source before its macros are expanded. `read_geometry` reads what becomes of it.

    `implied` gives launch macros that the source states in other words.
    """
    names = (*MACROS, *(_local_macro(local.name) for local in signature.local_arguments))
    stated = "".join(f'#ifdef {name}\n{_PROBE} "{name}" {name}\n#endif\n' for name in names)
    others = "".join(f'{_PROBE} "{name}" {" ".join(text.split())}\n' for name, text in (implied or {}).items())
    return f"\n{others}{stated}"


def read_geometry(expanded: str, signature: Signature) -> Geometry:
    """Raises CandidateError where a macro is not an integer expression of what it may name."""
    stated = dict(re.findall(rf'^\s*{_PROBE} "(\w+)"(.*)', expanded, re.MULTILINE))
    variables = (*_integer_scalars(signature), *_PROBLEM)
    stated = {name: _with_constants(text, expanded, {*variables, *MACROS}) for name, text in stated.items()}
    sizes = dict(DEFAULT_BLOCK)
    for name in sizes.keys() & stated.keys():
        sizes[name] = _positive(name, _expression(name, stated[name], {}, ()))

    def read(name: str, default: str) -> str:
        return _expression(name, stated[name], sizes, variables) if name in stated else default

    grid = []
    for axis, extent in zip(AXES, _PROBLEM, strict=True):
        share = read(f"grid_div_{axis}", str(sizes[f"block_size_{axis}"]))
        if share.lstrip("-").isdigit():
            step = _positive(f"grid_div_{axis}", share)
            blocks = extent if step == 1 else f"({extent} + {step - 1}) / {step}"
        else:
            blocks = f"({extent} + ({share}) - 1) / ({share})"
        grid.append(read(f"grid_size_{axis}", blocks))
    x, y, z = sizes.values()
    local_bytes = tuple(
        read(_local_macro(local.name), read(SHARED_BYTES, str(x * y * z * local.element_bytes)))
        for local in signature.local_arguments
    )
    return Geometry(signature, (x, y, z), tuple(grid), "0" if local_bytes else read(SHARED_BYTES, "0"), local_bytes)


def is_launch_macro(name: str) -> bool:
    return name in MACROS or name.startswith(_local_macro(""))


def _local_macro(name: str) -> str:
    return f"local_bytes_{name}"


def _integer_scalars(signature: Signature) -> dict[str, int]:
    slots = enumerate(signature.parameters)
    return {p.name: slot for slot, p in slots if not p.is_array and p.dtype is not None and p.dtype.kind in "iu"}


def _with_constants(text: str, source: str, kept: set[str], depth: int = 0) -> str:
    """With the value of each `constexpr int` or `const int` that `source` gives but one."""

    def value(word: re.Match[str]) -> str:
        if word[0] in kept or depth > _MAX_DEPTH:
            return word[0]
        bodies = set(re.findall(rf"{_CONSTANT}\b{word[0]}\s*[={{]([^;{{}}]*)\}}?\s*;", source))
        body = " ".join(bodies.pop().split()) if len(bodies) == 1 else ""
        return f"({_with_constants(body, source, kept | {word[0]}, depth + 1)})" if body else word[0]

    return re.sub(r"\b(?!sizeof|min\b|max\b)[A-Za-z_]\w*", value, text)


def _expression(name: str, text: str, constants: Mapping[str, int], variables: tuple[str, ...]) -> str:
    """C's spelling reduced to plain arithmetic, and to a number where nothing in it varies."""

    def size_of(match: re.Match[str]) -> str:
        dtype = device_dtype(match[1].strip(), "cuda") or builtin_dtype(match[1].split())
        return match[0] if dtype is None else str(dtype.itemsize)

    plain = re.sub(r"\bsizeof\s*\(([\w\s]+)\)", size_of, text.strip())
    plain = re.sub(r"\b(\d+)[uUlL]+\b", r"\1", re.sub(r"\(\s*(?:int|unsigned|long|size_t)\s*\)", "", plain))
    plain = re.sub(r"\w+", lambda word: str(constants.get(word[0], word[0])), plain)
    try:
        _compiled(plain, variables)
    except KnobError:
        may_name = f", {', '.join(variables)}" if variables else ""
        raise CandidateError(
            "bad_knobs",
            f"The launch macro {name} is '{text.strip()[:80]}', which is not integer arithmetic. "
            f"It may use numbers, other macros, integer constants, min, max, sizeof of a built-in type{may_name}.",
        ) from None
    return plain if set(re.findall(r"\w+", plain)) & set(variables) else str(_evaluate(plain, {}))


def _positive(name: str, number: str) -> int:
    if int(number) < 1:
        raise CandidateError("bad_knobs", f"The launch macro {name} is {number}, but must be at least 1.")
    return int(number)


@functools.lru_cache(maxsize=1024)
def _compiled(text: str, names: tuple[str, ...]) -> Callable[[Mapping[str, Any]], Any]:
    # Prefixed, because a C name such as `lambda` may be a keyword in Python.
    python = re.sub(r"\w+", lambda word: f"_{word[0]}" if word[0] in names else word[0], text).replace("/", "//")
    return compile_expression(python, [f"_{name}" for name in names])


def _evaluate(text: str, values: Mapping[str, int]) -> int:
    try:
        result = _compiled(text, tuple(values))({f"_{name}": value for name, value in values.items()})
        if not isinstance(result, int) or result < 0:
            raise ValueError(f"it gives {result}")
    except (ArithmeticError, TypeError, ValueError) as error:
        raise CandidateError("bad_knobs", f"The launch size '{text}' is not a count: {error}.") from None
    return int(result)
