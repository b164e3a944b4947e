"""Runs a compiler in the sandbox: `#include` reads files, so compiling is running untrusted code."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kernelwright.errors import CandidateError
from kernelwright.kernel.source import Source, line_directive
from kernelwright.sandbox.job import Job
from kernelwright.sandbox.policy import BuildSettings, Policy, software_under

COMPILE_SECONDS = 60.0
_MAX_ERROR_LINES = 25
_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )([^'\n]+)")


@dataclass(frozen=True)
class Compiled:
    """What a compiler wrote, and what it said."""

    output: bytes
    messages: str
    also: bytes = b""


def run_compiler(
    compiler: Path,
    source: Source,
    code: str,
    flags: Sequence[str],
    settings: BuildSettings,
    readable: Sequence[Path] = (),
    also: str = "",
    environment: Mapping[str, str] | None = None,
) -> Compiled:
    """Compiles `code` under `source`'s name. The output is the file that `flags` must call `out`.

    `also` names one more file to bring back.
    """
    name = "kernel" + source.suffix
    readable = [*compiler_paths(compiler, settings), *settings.headers, *readable]
    policy = Policy(settings.limits, readable, {"PATH": f"{compiler.parent}:/usr/bin:/bin", **(environment or {})})
    with Job([compiler, name, *flags], policy, {name: line_directive(1, source.path) + code}) as job:
        try:
            status = job.wait(COMPILE_SECONDS)
        except CandidateError as error:
            raise stopped(error, job.output) from None
        output, other = job.scratch / "out", job.scratch / also
        if status or output.is_symlink() or other.is_symlink():
            raise CandidateError("compile_error", f"It does not compile:\n{trim(job.output)}")
        binary, extra = (path.read_bytes() if path.is_file() else b"" for path in (output, other))
        return Compiled(binary, job.output, extra)


def stopped(error: CandidateError, output: str = "") -> CandidateError:
    """What it means for a candidate that its compiler's process failed."""
    reason = "compile_error" if error.reason in ("timeout", "output_limit", "crash") else error.reason
    return CandidateError(reason, trim(f"The compiler was stopped. {error}\n{output}"))


def with_link_advice(error: CandidateError) -> CandidateError:
    """In place of a linker's own words, which are mostly the names of temporary files."""
    missing = dict.fromkeys(_UNDEFINED.findall(error.message))
    if error.reason != "compile_error" or not missing:
        return error
    cause = error.message.rpartition("It does not compile")[0]
    return CandidateError(
        error.reason,
        f"{cause}It does not link: there is an undefined reference to {', '.join(missing)}. "
        "Another file is added with --source FILE, and a library with --flag=-lNAME.",
    )


def compiler_paths(compiler: Path, settings: BuildSettings) -> list[Path]:
    """What the compiler, and the programs that it builds, must be able to read."""
    return [*software_under(compiler.resolve().parent.parent), compiler, *settings.folders("-L")]


def library_path(compiler: Path, first: Sequence[Path] = ()) -> dict[str, str]:
    """The environment in which its programs find the libraries in `first`, and then the compiler's own."""
    prefix = compiler.resolve().parent.parent
    folders = first if prefix == Path("/usr") else [*first, prefix / "lib64", prefix / "lib"]
    return {"LD_LIBRARY_PATH": ":".join(map(str, folders))} if folders else {}


def trim(messages: str) -> str:
    lines = [line[:300] for line in messages.splitlines()]
    return "\n".join([*lines[:_MAX_ERROR_LINES], "..."] if len(lines) > _MAX_ERROR_LINES else lines)
