"""Turns preprocessed CUDA into C++ for the host runtime. Every line keeps its number."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kernelwright.kernel.source import without_comments
from kernelwright.kernel.syntax import statement_start
from kernelwright.languages.cuda.emulated.declarations import declarations, unneeded

# Device code cannot use thread_local, so the kernel's thread-local storage is exactly its shared memory.
# Compilers for devices place variables at least this well, and vector accesses count on it.
# With `restrict`, a host compiler may keep a value across a barrier.
_QUALIFIERS = """\
#define __global__
#define __device__
#define __host__
#define __managed__
#define __noinline__
#define __grid_constant__
#define __restrict__
#define __restrict
#define __constant__ __attribute__((aligned(16)))
#define __shared__ thread_local __attribute__((aligned(16)))
"""
_LINE_MARKER = re.compile(r'(?m)^# \d+ "(.*)"(.*)$')
_ALIGNMENT = r"\balignas\s*\((?:[^()]|\([^()]*\))*\)"
_NOT_THE_TYPE = re.compile(rf"\b(?:extern|__shared__|__device__)\b|{_ALIGNMENT}|\b__attribute__\s*\(\(.*\)\)")
_ASSEMBLY = re.compile(r"\b(?:asm|__asm|__asm__)\b[\w\s]*\(")
_NO_INSTRUCTIONS = re.compile(r'\s*""\s*(?:(?::\s*){3}"memory"\s*)?\)')
_UNSIZED = re.compile(r"(\w+)(\s*\[\s*\](?:\s*\[[^\]]*\])*)")


@dataclass(frozen=True)
class Translation:
    """A CUDA source as C++."""

    code: str
    device_code: str
    """What the kernel can reach of the user's own text, without strings."""
    has_assembly: bool


def translate(preprocessed: str) -> Translation:
    text, own = preprocessed, _own_code(preprocessed)
    gone = sorted((declaration.start, declaration.end) for declaration in unneeded(own))
    text = _replaced(text, [(start, end, _only_markers(text[start:end])) for start, end in gone])
    own = _replaced(own, [(start, end, _blank(own[start:end])) for start, end in gone])
    code = _replaced(text, sorted([*_shared_variables(text, own), *_returns(own)]))
    assembly = any(not _NO_INSTRUCTIONS.match(text, found.end()) for found in _ASSEMBLY.finditer(own))
    return Translation(_QUALIFIERS + re.sub(r"(?m)^#pragma (?:nv_|no)?unroll.*", "", code), own, assembly)


def _own_code(text: str) -> str:
    """`text` with system headers, directives and strings blanked, so that every offset stays valid."""
    system: set[str] = set()
    pieces, at, is_own = [], 0, True
    for marker in (*_LINE_MARKER.finditer(text), None):
        piece = text[at : marker.start() if marker else None]
        if is_own:
            piece = re.sub(r"(?m)^#.*", lambda line: _blank(line[0]), piece)
            pieces.append(without_comments(piece, strings_too=True))
        else:
            pieces.append(" " * len(piece))
        if marker:
            system |= {marker[1]} if {"1", "3"} <= set(marker[2].split()) else set()
            pieces.append(" " * len(marker[0]))
            at, is_own = marker.end(), marker[1] not in system
    return "".join(pieces)


def _shared_variables(text: str, own: str) -> Iterator[tuple[int, int, str]]:
    file_scope = {declaration.end for declaration in declarations(own)}
    for keyword in re.finditer(r"\b__shared__\b", own):
        boundary = statement_start(own, keyword.start())
        end = own.find(";", keyword.end()) + 1
        statement = own[boundary:end].lstrip()
        start = end - len(statement)
        if re.search(r"\bextern\b", statement):
            yield start, end, _dynamic_shared(statement, end in file_scope) + _only_markers(text[start:end])
        elif aligned := re.compile(rf"[ \t]*{_ALIGNMENT}").match(own, keyword.end()):
            # A standard attribute must come first.
            yield start, aligned.end(), f"{aligned[0]} {text[start : keyword.end()]}"


def _dynamic_shared(statement: str, at_file_scope: bool) -> str:
    """Every such array starts at the same address, whatever its name and type."""
    plain = " ".join(_NOT_THE_TYPE.sub(" ", statement).split())
    if at_file_scope:
        return "extern __thread " + _UNSIZED.sub(r'\1\2 asm("kernelwright_dynamic_shared")', plain)
    # GCC ignores an assembler name inside a template.
    return _UNSIZED.sub(r"(&\1)\2 = *reinterpret_cast<decltype(&\1)>(kernelwright_dynamic_shared)", plain)


def _returns(own: str) -> Iterator[tuple[int, int, str]]:
    for statement in re.finditer(r"\breturn *;", own):
        yield statement.start(), statement.end(), "{ kernelwright::returning(); return; }"


def _replaced(text: str, edits: list[tuple[int, int, str]]) -> str:
    pieces, at = [], 0
    for start, end, replacement in edits:
        pieces += [text[at:start], replacement]
        at = end
    return "".join([*pieces, text[at:]])


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _only_markers(text: str) -> str:
    return "\n".join(line if _LINE_MARKER.match(line) else " " * len(line) for line in text.split("\n"))
