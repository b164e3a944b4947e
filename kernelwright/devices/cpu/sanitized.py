"""The supervisor's side of sanitized.h: how its runner is set up, and what its reports mean."""

from __future__ import annotations

import re
from pathlib import Path

from kernelwright.errors import CandidateError

ENVIRONMENT = {
    "ASAN_OPTIONS": " ".join(
        (
            "detect_leaks=0",  # LeakSanitizer needs ptrace, which the sandbox denies
            "detect_odr_violation=0",  # one process loads many programs
            "detect_stack_use_after_return=0",  # GCC's false stacks misalign wide vectors
            "allocator_may_return_null=1",
            "quarantine_size_mb=64",
            "redzone=128",  # an overrun by a whole vector or two still lands in it
            "malloc_context_size=0",
            "handle_sigfpe=0",
            "print_legend=0",
            "stack_trace_format='frame %m %s:%l'",
        )
    )
}
BAD_INDEX = "An index outside the bounds of its array"
_FINDINGS = {
    "overflow": "Signed integer overflow",
    "division": "An integer division by zero, or one that overflows",
    "shift": "A shift by a negative count, or by the type's width or more",
    "conversion": "A conversion of a float to an integer type that cannot hold it",
    "index": BAD_INDEX,
    "builtin": "A count of the leading or trailing zeros of zero",
    "alignment": "An aligned access to an address that is not aligned",
    "unreachable": "Reaching code that is marked unreachable",
    "return": "Leaving a function without the value that it returns",
}
_OUTSIDE = re.compile(r".*buffer-(over|under)flow|use-after-poison|unknown-crash|SEGV|negative-size-param")
_UNDEFINED = re.compile(r".*use-after-.*|.*-free|.*-mismatch|.*-param-overlap")
_MAX_FINDINGS = 64


class SanitizerError(CandidateError):
    """A sanitizer ended a launch."""

    def __init__(self, reason: str, message: str, findings: tuple[str, ...]) -> None:
        super().__init__(reason, message)
        self.findings = findings
        """What it had found before, as in Timing."""


def wrapped_names() -> list[str]:
    """The functions that a sanitized program must be linked to find in the runner."""
    return re.findall(r"(?m)^\w+ \*?__wrap_(\w+)", Path(__file__).with_name("sanitized.h").read_text())


def findings_in(output: str) -> tuple[str, ...]:
    found = re.findall(r"(?m)^kernelwright found (\w+) at (?:.*/)?(.{1,200}:\d+)$", output)[:_MAX_FINDINGS]
    return tuple(dict.fromkeys(f"{_FINDINGS[kind]}, at {place}." for kind, place in found if kind in _FINDINGS))


def explained(error: CandidateError, output: str) -> CandidateError:
    """Why a sanitized program ended its process, in a line."""
    findings = findings_in(output)
    report = output.partition("ERROR: AddressSanitizer: ")[2]
    if not (named := re.search(r"SUMMARY: AddressSanitizer: ([\w-]+)", report) or re.match(r"([\w-]+)", report)):
        is_explained = findings and error.reason == "crash"
        return SanitizerError("undefined_behaviour", findings[-1], findings) if is_explained else error
    kind = named[1]
    if kind == "SEGV" and findings and findings[-1].startswith(_FINDINGS["alignment"]):
        return SanitizerError("undefined_behaviour", findings[-1], findings)
    reason = "out_of_bounds" if _OUTSIDE.fullmatch(kind) else "undefined_behaviour"
    if reason == "undefined_behaviour" and not _UNDEFINED.fullmatch(kind):
        reason = "crash"  # such as a stack overflow, which the sanitizer's own padding may have caused
    what = {
        "use-after-poison": "access beside an argument's array",
        "unknown-crash": "access that runs past the end of an array",
        "SEGV": "access to an inaccessible address",
    }.get(kind, kind)
    return SanitizerError(reason, f"AddressSanitizer: {what}{_details(report)}{_place(report)}.", findings)


def _details(report: str) -> str:
    access = re.search(r"(READ|WRITE) of size (\d+)", report)
    variable = re.search(r"'([^'\n]{1,80})'[^'\n]*<== Memory access|global variable '([^'\n]{1,80})'", report)
    block = re.search(r"(\d+)-byte region", report)
    parts = [f"a {access[1].lower()} of {access[2]} bytes"] if access else []
    if variable:
        name = (variable[1] or variable[2]).partition(".")[0]  # Clang adds a suffix where it inlines
        parts.append(f"variable '{name}'")
    elif block:
        parts.append(f"a block of {block[1]} bytes")
    return f" ({'; '.join(parts)})" if parts else ""


def _place(report: str) -> str:
    """The innermost line that is the program's own, and not a header's."""
    for path, line in re.findall(r"(?m)^frame (?:.*/)?\d+\.so (.{1,400}):([1-9]\d*)$", report):
        if "/include/" not in path:
            return f", at {Path(path).name}:{line}"
    return ""
