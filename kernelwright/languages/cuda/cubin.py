"""Reads what a CUDA compiler made of a kernel: its symbols, its parameters and what it uses."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass

from kernelwright.errors import CandidateError
from kernelwright.kernel.signature import Signature

_TOO_MUCH = re.compile(r"uses too much (\w[\w ]*) \(0x(\w+) bytes, 0x(\w+) max\)")
_PARAMETER = re.compile(r"\.param\s+(?:\.align\s+(\d+)\s+)?\.[a-z](\d+)\b[^,\[]*(?:\[(\d+)\])?")


@dataclass(frozen=True)
class Usage:
    """What a kernel takes of the device, as the assembler reports it."""

    registers: int = 0
    shared_bytes: int = 0
    spilled_bytes: int = 0

    @classmethod
    def most(cls, usages: Iterable[Usage]) -> Usage:
        return cls(*map(max, zip(*map(astuple, usages), strict=True)))

    def details(self) -> dict[str, int]:
        return asdict(self)


@dataclass(frozen=True)
class Cubin:
    """A kernel's machine code, and what launching it needs."""

    binary: bytes
    ptx: str
    entry: str
    symbols: tuple[str, ...]
    """One per constant of the signature."""
    alignments: tuple[int, ...]
    """Of each parameter."""
    sizes: tuple[int, ...]
    registers: int
    shared_bytes: int
    spilled_bytes: int
    max_threads: int | None
    """From `__launch_bounds__`."""


@dataclass(frozen=True)
class Output:
    """What either compiler gives."""

    binary: bytes
    messages: str
    ptx: str
    symbols: list[str]
    """The mangled name of each of `names_in` the signature."""


def names_in(signature: Signature) -> list[str]:
    """The kernel, and then its constants."""
    return [signature.callee, *(constant.name for constant in signature.constants)]


def require_room(error: CandidateError) -> None:
    """Words the assembler's refusal with the need and the limit, if that is what `error` is."""
    if excess := _TOO_MUCH.search(error.message):
        need, limit = int(excess[2], 16), int(excess[3], 16)
        message = f"It needs {need:,} bytes of static {excess[1]}; the limit is {limit:,}. Use smaller arrays."
        raise CandidateError("resource_limit", message) from None


def read_cubin(compiled: Output, signature: Signature) -> Cubin:
    entry, *constants = compiled.symbols
    head = re.search(rf"\.entry {re.escape(entry)}\s*\(([^)]*)\)([^{{;]*)\{{", compiled.ptx)
    if not head:
        raise CandidateError("compile_error", f"The compiler made no kernel of {signature.name}. Is it __global__?")
    parameters = _PARAMETER.findall(head[1])
    sizes = [int(bits) // 8 * int(count or 1) for _, bits, count in parameters]
    _require_sizes(signature, sizes)
    usage = usage_by_kernel(compiled.messages).get(entry, Usage())
    bounds = re.search(r"\.maxntid\s+([\d, ]+)", head[2])
    return Cubin(
        compiled.binary,
        compiled.ptx,
        entry,
        tuple(constants),
        tuple(int(alignment or int(bits) // 8) for alignment, bits, _ in parameters),
        tuple(sizes),
        usage.registers,
        usage.shared_bytes,
        usage.spilled_bytes,
        math.prod(map(int, bounds[1].split(","))) if bounds else None,
    )


def usage_by_kernel(messages: str) -> dict[str, Usage]:
    """By mangled name."""
    reports = (report.partition("'") for report in messages.split("entry function '")[1:])
    figures = (r"Used (\d+) registers", r"(\d+) bytes smem", r"(\d+) bytes spill stores")
    return {name: Usage(*(_figure(pattern, text) for pattern in figures)) for name, _, text in reports}


def plain_name(mangled: str) -> str:
    """A kernel's own name, without its namespaces, template arguments and parameters."""
    name, rest = mangled, re.sub(r"^_ZN?L?", "", mangled)
    while length := re.match(r"L?(\d{1,4})", rest):
        end = length.end() + int(length[1])
        name, rest = rest[length.end() : end], rest[end:] if mangled.startswith("_ZN") else ""
    return name


def _require_sizes(signature: Signature, sizes: list[int]) -> None:
    """Has the compiler confirm the layout that we read from the source."""
    read = [8 if p.is_array or p.dtype is None else p.dtype.itemsize for p in signature.parameters]
    if not all(p.type_name for p in signature.parameters):  # only the arguments are known
        if len(sizes) > len(read):
            raise CandidateError("signature_mismatch", f"It takes {len(sizes)} arguments, but is given {len(read)}.")
    elif sizes != read:
        raise CandidateError(
            "signature_mismatch",
            f"The compiler gives its parameters {sizes} bytes, but {signature} was read as {read}. "
            "Drop pragma pack, and types that depend on the architecture.",
        )


def _figure(pattern: str, text: str) -> int:
    found = re.search(pattern, text)
    return int(found[1]) if found else 0
