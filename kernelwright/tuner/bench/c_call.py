"""The code that calls a C function with each argument as its numpy type, as ctypes would, and keeps its time."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from kernelwright.errors import CandidateError
from kernelwright.kernel.dtypes import DType
from kernelwright.kernel.source import without_comments
from kernelwright.languages.c.entry import ENTRY
from kernelwright.tuner.bench.arguments import Argument

_FLOATS = {"e": "_Float16", "f": "float", "d": "double", "g": "long double"}
_BY_OUR_CLOCK = """
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    CALL;
    clock_gettime(CLOCK_MONOTONIC, &end);
    *result = 1e3 * (end.tv_sec - start.tv_sec) + (end.tv_nsec - start.tv_nsec) / 1e6;"""


def call_code(name: str, source: str, passed: Sequence[tuple[str, str]]) -> str:
    """The time goes to the slot after the arguments. A function that returns nothing is timed here."""
    if not name.isidentifier():
        raise CandidateError("compile_error", f"'{name}' is not the name of a C function.")
    returned, types = _returned_type(name, source), [f"type{n}" for n in range(len(passed))]
    call = f"callee({', '.join(f'*(type{n} *){place}' for n, (_, place) in enumerate(passed))})"
    body = _BY_OUR_CLOCK if returned == "void" else "*result = CALL;"
    return f"""#include <time.h>
        {" ".join(f"typedef {kind} type{n};" for n, (kind, _) in enumerate(passed))}
        __asm__(".hidden {name}");  // so that the C library's function of that name cannot stand in
        {returned} callee({", ".join(types) or "void"}) __asm__("{name}");
        void {ENTRY}(void **at) {{
            float *result = at[{len(passed)}];
            {body.replace("CALL", call)}
        }}"""


def _returned_type(name: str, source: str) -> str:
    """Kernel Tuner reads a float whatever is returned, which for these others is junk."""
    words = set(re.findall(rf"(\w+|\*)\s*\b{name}\s*\([^;{{}}]*\)\s*\{{", without_comments(source, strings_too=True)))
    return words.pop() if len(words) == 1 and words <= {"void", "double", "int", "long"} else "float"


def passed_as(slot: int, argument: Argument) -> tuple[str, str]:
    """Its type, and where its value lies."""
    return ("void *", f"&at[{slot}]") if argument.is_array else (_c_type(argument.stored.dtype), f"at[{slot}]")


def _c_type(dtype: DType) -> str:
    if dtype.names:
        fields = (
            f"{_c_type(dtype[n].base)} m{i}[{np.prod(dtype[n].shape, dtype=int)}];" for i, n in enumerate(dtype.names)
        )
        packed = "" if dtype.isalignedstruct else "__attribute__((packed)) "
        return f"struct {packed}{{ {' '.join(fields)} }}"
    if dtype.char.lower() in _FLOATS and dtype.kind in "fc":
        return _FLOATS[dtype.char.lower()] + (" _Complex" if dtype.kind == "c" else "")
    if dtype.itemsize in (1, 2, 4, 8) and not dtype.name.startswith("void"):
        return f"__{'' if dtype.kind == 'i' else 'U'}INT{8 * dtype.itemsize}_TYPE__"
    raise TypeError(f"A C function cannot be given a scalar of type {dtype}. Give its fields, or pass an array of one.")
