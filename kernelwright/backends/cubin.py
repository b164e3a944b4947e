"""Compiles a CUDA kernel for one device with nvcc, and reads what the compiler says of it."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from pathlib import Path

from kernelwright.backends.compiler import run_compiler
from kernelwright.backends.cuda_host_nvcc import Nvcc
from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import line_directive
from kernelwright.sandbox.policy import software_under

# It comes first, out of reach of the kernel's macros. drivers/cuda.py says what it is for.
_PAUSE = """extern "C" __global__ void kernelwright_pause() {
    for (long long kernelwright_start = clock64(); clock64() - kernelwright_start < 1000000;) {}
}
"""
# The address tells the kernel's mangled name, and makes a template's instance compile.
_APPENDED = """
#line 1 "<call to the kernel>"
__device__ void *kernelwright_entry = (void *)&{name};
"""
_PARAMETER = re.compile(r"\.param\s+(?:\.align\s+(\d+)\s+)?\.[a-z](\d+)\b[^,\[]*(?:\[(\d+)\])?")


@dataclass(frozen=True)
class Cubin:
    binary: bytes
    entry: str
    symbols: tuple[str | None, ...]
    """One per constant of the signature. None for one that the compiler dropped."""
    alignments: tuple[int, ...]
    """Of each parameter."""
    registers: int
    shared_bytes: int
    spilled_bytes: int
    most_threads: int | None
    """From `__launch_bounds__`."""


def nvcc_files(nvcc: Nvcc) -> list[Path]:
    return [*software_under(nvcc.toolkit), nvcc.toolkit / "nvvm", nvcc.toolkit / "targets"]


def compile_cubin(nvcc: Nvcc, kernel: Kernel, code: str, extra_flags: tuple[str, ...] = ()) -> Cubin:
    """`nvcc`'s settings must name the architecture."""
    flags = ["-cubin", "--keep", "-w", "-Xptxas", "-v", "-o", "out", *nvcc.settings.flags, *extra_flags]
    text = _PAUSE + line_directive(1, kernel.source.path) + code + _APPENDED.format(name=kernel.name)
    try:
        compiled = run_compiler(nvcc.path, kernel.source, text, flags, nvcc.settings, nvcc_files(nvcc), "kernel.ptx")
    except CandidateError as error:
        if "uses too much" in error.message:
            nvcc.check(kernel, code)  # which words it with the need and the limit
        raise
    ptx = compiled.also.decode(errors="replace")
    named = re.search(r"\bkernelwright_entry = ([\w$]+);", ptx)
    head = named and re.search(rf"\.entry {re.escape(named[1])}\s*\(([^)]*)\)([^{{;]*)\{{", ptx)
    if not named or not head:
        raise CandidateError("compile_error", f"nvcc made no kernel of {kernel.name}. Is it __global__?")
    parameters = _PARAMETER.findall(head[1])
    _require_sizes(kernel, [int(bits) // 8 * int(count or 1) for _, bits, count in parameters])
    usage = compiled.messages.partition(f"entry function '{named[1]}'")[2].partition("entry function")[0]
    bounds = re.search(r"\.maxntid\s+([\d, ]+)", head[2])
    symbols = [_mangled(constant.name) for constant in kernel.signature.constants]
    return Cubin(
        compiled.output,
        named[1],
        tuple(symbol if re.search(rf"\.const .* {symbol}\b", ptx) else None for symbol in symbols),
        tuple(int(alignment or int(bits) // 8) for alignment, bits, _ in parameters),
        _figure(r"Used (\d+) registers", usage),
        _figure(r"(\d+) bytes smem", usage),
        _figure(r"(\d+) bytes spill stores", usage),
        math.prod(map(int, bounds[1].split(","))) if bounds else None,
    )


def _require_sizes(kernel: Kernel, sizes: list[int]) -> None:
    """Has the compiler confirm the layout that we read from the source."""
    read = [8 if p.is_array or p.dtype is None else p.dtype.itemsize for p in kernel.signature.parameters]
    if sizes != read:
        raise CandidateError(
            "signature_mismatch",
            f"nvcc gives its parameters {sizes} bytes, but {kernel.signature} was read as {read}. "
            "Drop pragma pack, and types that depend on the architecture.",
        )


def _figure(pattern: str, text: str) -> int:
    found = re.search(pattern, text)
    return int(found[1]) if found else 0


def _mangled(variable: str) -> str:
    parts = variable.split("::")
    return f"_ZN{''.join(f'{len(part)}{part}' for part in parts)}E" if len(parts) > 1 else variable
