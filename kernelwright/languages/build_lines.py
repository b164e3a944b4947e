"""The command that builds a user's file as it was checked and timed. Each is tried in the sandbox."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kernelwright.common.shell import path_word
from kernelwright.devices.cpu.facts import NATIVE
from kernelwright.errors import CandidateError
from kernelwright.kernel.listing import listing_of
from kernelwright.kernel.results import Requirements
from kernelwright.kernel.source import LANGUAGES, Source, without_comments
from kernelwright.kernel.units import top_level
from kernelwright.languages.c.compiler import OPTIMISED
from kernelwright.languages.c.objects import flags_for
from kernelwright.languages.cuda.nvcc import INSTALL_NVCC, find_nvcc
from kernelwright.languages.cuda.target import Target, split_target
from kernelwright.sandbox.compiler import run_compiler
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.sandbox.tools import find_compiler

_X86_LEVELS = {
    "x86-64": "x86-64 (SSE2)",
    "x86-64-v2": "x86-64-v2 (SSE4.2)",
    "x86-64-v3": "x86-64-v3 (AVX2, FMA)",
    "x86-64-v4": "x86-64-v4 (AVX-512 F, BW, CD, DQ, VL)",
}
_INTRINSIC = re.compile(
    r"\b(?:_mm\w+|_tile_\w+|_\w+_u(?:32|64)|__builtin_(?:ia32|neon|aarch64)\w+|\w+_[fsu]\d\d?)\s*\("
)
_ASSEMBLY = re.compile(r'\b(?:asm|__asm__)\b[\s\w]*\(\s*(?!"")|\btarget\s*\(')
_OPENMP = re.compile(r"\bomp(?:_\w+)?\b(?!\.h)")
_WALL = ("-Wall", "-Wno-unknown-pragmas")
Run = Callable[[Sequence[str]], str]
"""Compiles the file with these words after its name, and gives what the compiler said. Raises CandidateError."""


@dataclass(frozen=True)
class Build:
    """A patched file, under the user's own name for it."""

    source: Source
    original: Source
    entry: str
    settings: BuildSettings
    environment: Mapping[str, str]

    @property
    def own_code(self) -> str:
        return without_comments(str(listing_of(self.source.text, self.entry)))

    @property
    def others(self) -> list[Path]:
        return [Path(other.path).absolute() for other in self.settings.sources]

    @property
    def readable(self) -> list[Path]:
        return [*self.others, *(Path(header) for other in self.settings.sources for header in other.headers)]


def requirements_of(build: Build) -> Requirements:
    return {"cuda": _for_nvcc, "opencl": _for_opencl}.get(build.source.language, _for_the_host)(build)


def _for_the_host(build: Build) -> Requirements:
    compiler, code = find_compiler(build.source.language), build.own_code

    def run(words: Sequence[str], source: Source = build.source) -> str:
        return run_compiler(compiler, source, source.text, words, build.settings, build.readable).messages

    flags = [*OPTIMISED, *flags_for(build.source.language, build.settings.flags)]
    told = "c++" if build.source.language == "cpp" else "c"
    has_cpp = told == "c" and any(other.language == "cpp" for other in build.settings.sources)
    found = _first_that_builds(build, compiler.name, told, flags, ["-lm", *(["-lstdc++"] if has_cpp else [])], run)
    needs = [*(["-fopenmp"] if _OPENMP.search(code) else []), *map(_shortened, build.settings.flags)]
    if _ASSEMBLY.search(code):  # no compiler checks which instructions that has
        needs.append(_this_processor(build))
    elif _INTRINSIC.search(code):
        needs.append(_least_instruction_set(build, run))
    warnings = list(found.warnings)
    if not warnings and build.source.text != build.original.text:
        words = ["-S", "-O0", "-o", "out", NATIVE, "-fopenmp", *_WALL, *build.settings.flags]
        if (new := re.findall(r"warning: (.*)", run(words))) and "warning: " not in run(words, build.original):
            warnings.append(f"With -Wall it gets {len(new)} warnings, and the original none. The first: {new[0]}")
    return replace(found, needs=tuple(needs), warnings=tuple(warnings))


def _least_instruction_set(build: Build, run: Run) -> str:
    """A branch for a lesser one has not been checked, so the macros that choose between branches are held."""
    if NATIVE != "-march=native" or re.search(r"#\s*(?:el)?if.*\b__(?:AVX|FMA|SSE|SSSE|F16C|BMI)", build.own_code):
        return _this_processor(build)
    own = [flag for flag in build.settings.flags if not flag.startswith("-m")]
    for level, name in _X86_LEVELS.items():
        try:
            run(["-S", "-O1", "-w", "-o", "out", "-fopenmp", "-fkeep-static-functions", f"-march={level}", *own])
        except CandidateError:
            continue
        return name
    return _this_processor(build)


def _this_processor(build: Build) -> str:
    return f"the instructions of the processor that it was checked on ({build.environment['instruction_sets']})"


def _for_nvcc(build: Build) -> Requirements:
    named, own = split_target(build.settings.flags)
    device = Target.of_device(build.environment["compute_capability"])
    target = next((target for target in reversed(named) if target.runs_on(device)), device)
    flags = ["-O3", target.nvcc_flag if target.suffix else f"-arch={target}", *own]
    needs, nvcc = (*map(_shortened, own), f"{target}, which it was checked for"), find_nvcc()
    if nvcc is None:
        line = _line(build, "nvcc", "cu", [*flags, "-c"])
        return Requirements(line, needs, warnings=(f"The build line was not tried, for want of nvcc. {INSTALL_NVCC}",))

    def run(words: Sequence[str]) -> str:
        return nvcc.run(build.source, build.source.text, words, build.settings, "", build.readable).messages

    return replace(_first_that_builds(build, "nvcc", "cu", flags, [], run), needs=needs)


def _for_opencl(build: Build) -> Requirements:
    """The program builds it as it runs, with the options that every check had."""
    options = tuple(map(_shortened, build.settings.flags))
    extensions = re.findall(r"OPENCL\s+EXTENSION\s+(\w+)\s*:\s*enable", build.own_code)
    quoted = " ".join(options).replace("\\", "\\\\").replace('"', '\\"')
    return Requirements(f'clBuildProgram(program, 1, &device, "{quoted}", NULL, NULL)', (*options, *extensions))


def _first_that_builds(
    build: Build, compiler: str, told: str, flags: Sequence[str], libraries: Sequence[str], run: Run
) -> Requirements:
    """A program if the file has a `main` and nothing is missing; or else an object file."""
    # GCC hands the output's bare name on to cc1, which takes @NAME for a file of options.
    stem, object_file = re.sub("^@", "_", Path(build.source.path).stem), [*flags, "-c"]
    program = [*map(str, build.others), *flags, *libraries]
    name = stem if Path(build.source.path).suffix else f"{stem}.out"  # never the source's own
    ways = [(program, name)] if top_level(build.source.text).functions("main") else []
    for words, output in (*ways, (object_file, f"{stem}.o")):
        line = _line(build, compiler, told, [*words, "-o", path_word(output)])
        try:
            run([*words, "-w", "-o", "out"])
        except CandidateError as error:
            said = next((text for text in error.message.splitlines() if "error" in text), error.message)
        else:
            return Requirements(line)
    return Requirements(line, warnings=(f"The build line fails here: {said.strip()}",))


def _line(build: Build, compiler: str, told: str, words: Sequence[str]) -> str:
    """`told` names the language to the compiler, where the file's extension does not."""
    path = Path(build.source.path)
    file = [_shortened(str(path.absolute()))]
    if LANGUAGES.get(path.suffix) != build.source.language:
        file = ["-x", told, *file, *([] if told == "cu" else ["-x", "none"])]
    return shlex.join([compiler, *file, *map(_shortened, words)])


def _shortened(word: str) -> str:
    """A path is given from the folder where the command ran, if that is shorter."""
    option = word[:2] if word.startswith(("-I", "-L")) else ""
    path = word.removeprefix(option)
    return option + path_word(min(path, os.path.relpath(path), key=len)) if os.path.isabs(path) else word
