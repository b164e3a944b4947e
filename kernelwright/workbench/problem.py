"""What the user asks of one kernel. It travels down whole from the command line, a pipeline or the library.

A new field is at once a part of a run's identity and of the command that reproduces a verdict. Give it a line in
cli/options.py and in config/schema.py's KernelEntry, and an argument in api/checking.py. What only `check` takes
is in cli/check.py, and is no pipeline key.
"""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from kernelwright.common.shell import path_word
from kernelwright.errors import InputError, suggest
from kernelwright.kernel.metrics import TIME, Metrics
from kernelwright.kernel.source import HEADER_SUFFIXES, LANGUAGES, Source, language_named, read_source, stated_language
from kernelwright.sandbox.policy import BuildSettings, Limits
from kernelwright.workbench.compile_commands import Listing, find_listing

if TYPE_CHECKING:
    from kernelwright.kernel.knobs import Value

PRECISIONS = ("tf32", "fp16", "bf16")
_NOT_FOR_CHECK = {"is_option_of_check": False}


@dataclass(frozen=True)
class Problem:
    """A kernel file, and how the user wants it built, checked and timed. Fields are named as in pipelines.yaml."""

    source: Path = field(metadata=_NOT_FOR_CHECK)
    kernel: str | None = None
    knobs: dict[str, tuple[Value, ...]] = field(default_factory=dict, metadata=_NOT_FOR_CHECK)
    restrictions: tuple[str, ...] = field(default=(), metadata=_NOT_FOR_CHECK)
    inputs: Path | None = None
    seed: int | None = None
    flags: tuple[str, ...] = field(default=(), metadata={"option": "--flag"})
    timeout: float | None = None
    rtol: float | None = None
    atol: float | None = None
    memory_mb: int = Limits.memory_mb
    backend: str | None = None
    device: str | None = None
    cache: Literal["warm", "cold"] = field(default="warm", metadata=_NOT_FOR_CHECK)
    search: str | None = field(default=None, metadata=_NOT_FOR_CHECK)
    max_configs: int | None = field(default=None, metadata=_NOT_FOR_CHECK)
    warm_start: tuple[Path, ...] = field(default=(), metadata=_NOT_FOR_CHECK)
    """Kernel Tuner cache files or T4 results files that the guided search starts from."""
    precision: str | None = None
    """One of PRECISIONS: candidates may round their operands to it."""
    language: str | None = None
    """The source's, in place of what its extension says."""
    sources: tuple[Path, ...] = field(default=(), metadata={"option": "--source"})
    """More files to compile and link."""
    allow_libraries: tuple[str, ...] = field(default=(), metadata={"option": "--allow-library"})
    """Those that a candidate launcher may call."""
    candidate_kernel: str | None = None
    """For one check, as are the next two: the candidate's entry point."""
    params: tuple[str, ...] = field(default=(), metadata={"option": "--param"})
    """As MACRO=VALUE: for the original, and for a candidate that has the macro too."""
    candidate_params: tuple[str, ...] = field(default=(), metadata={"option": "--candidate-param"})
    metrics: tuple[str, ...] = field(default=(), metadata=_NOT_FOR_CHECK)
    """As NAME=EXPRESSION."""
    objective: str | None = field(default=None, metadata=_NOT_FOR_CHECK)
    objective_higher_is_better: bool | None = field(default=None, metadata=_NOT_FOR_CHECK)
    training: bool = False
    """A PyTorch module runs in training mode, and not in eval mode."""

    def __post_init__(self) -> None:
        numbers = (self.timeout, self.rtol, self.atol)
        if not all(0 <= number < 1e9 for number in numbers if number is not None) or self.timeout == 0:
            raise InputError("The timeout must be a positive number, and tolerances must not be negative.")
        if self.memory_mb < 1 or (self.seed or 0) < 0:
            raise InputError("The memory limit must be a positive number, and the seed must not be negative.")
        if self.precision not in (None, *PRECISIONS):
            raise InputError(f"There is no precision '{self.precision}'.", suggest(str(self.precision), PRECISIONS))
        for name in self.allow_libraries:
            if not re.fullmatch(r"[\w+./:-]+", name):
                raise InputError(
                    f"'{name[:80]}' is not a library's name.", "Name one each time: --allow-library cublas."
                )
        if self.language is not None:
            object.__setattr__(self, "language", language_named(self.language))
        _ = self.scoring

    @property
    def scoring(self) -> Metrics | None:
        """The metrics and the objective, if the user gave any."""
        if self.objective is None and self.objective_higher_is_better is not None:
            raise InputError("A direction was given, but no objective.", "Name one with --objective.")
        if not self.metrics and self.objective is None:
            return None
        return Metrics(
            self.metrics, TIME if self.objective is None else self.objective, self.objective_higher_is_better
        )

    @property
    def tolerance(self) -> tuple[float, float] | None:
        """The user's relative and absolute one, if either is given."""
        return None if self.rtol is None and self.atol is None else (self.rtol or 0.0, self.atol or 0.0)

    @property
    def is_python(self) -> bool:
        return (self.language or stated_language(self.source)) == "python"

    @property
    def limits(self) -> Limits:
        return Limits(self.memory_mb)

    @property
    def listing(self) -> Listing | None:
        """What a compile_commands.json says of the source."""
        return find_listing(self.source)

    @property
    def build_settings(self) -> BuildSettings:
        """Its flags are all that count: the user's, and then a compilation database's."""
        own = tuple(flag[:2] + os.path.abspath(flag[2:]) if re.match(r"-[IL].", flag) else flag for flag in self.flags)
        language = self.language or stated_language(self.source) or "c"
        flags, sources = listing.beside(own, language) if (listing := self.listing) else own, []
        for path in self._other_sources():
            source = self._read_other(path)
            if listing := find_listing(path):
                source = listing.applied_to(source, own)
                flags += tuple(flag for flag in listing.flags if flag.startswith("-I") and flag not in flags)
            sources.append(source)
        return BuildSettings(self.limits, flags, self.backend, self.device, tuple(sources), self.allow_libraries)

    def read(self) -> Source:
        return read_source(self.source, language=self.language)

    def moved_to(self, copy: Path) -> Problem:
        """For a copy of the source, which no compilation database lists."""
        return replace(self, source=copy, flags=self.build_settings.flags if self.listing else self.flags)

    def check_command(self, candidate: str) -> str:
        """The command that checks a candidate's file against this problem."""
        words = ["kernelwright", "check", path_word(self.source), path_word(candidate)]
        for part in fields(self):
            value, option = getattr(self, part.name), part.metadata.get("option", f"--{part.name.replace('_', '-')}")
            if value == part.default or not part.metadata.get("is_option_of_check", True):
                continue
            if isinstance(value, tuple):
                words += [f"{option}={item}" for item in value]
            elif value is True:
                words.append(option)
            else:
                words += [f"{option}={value}"] if str(value).startswith("-") else [option, str(value)]
        return shlex.join(words)

    def _read_other(self, path: Path) -> Source:
        if not os.path.isfile(path):
            raise InputError(f"{path}, given with --source, is not a file.", "Name each file with its own --source.")
        if not self.language and path.suffix.lower() not in HEADER_SUFFIXES:
            raise InputError(f"{path}, given with --source, is no source file.", f"Use one of: {', '.join(LANGUAGES)}.")
        return read_source(path, language=stated_language(path) or self.language)

    def _other_sources(self) -> list[Path]:
        """Each once. A shell's pattern may well take in the kernel's own file."""
        for path in self.sources:
            if path.suffix in (".o", ".a", ".so"):
                flags = shlex.join([f"--flag=-L{path.parent}", f"--flag=-l:{path.name}"])
                raise InputError(
                    f"{path}, given with --source, is compiled already.",
                    f"Give its source, or link it with {flags}.",
                )
        by_place = {os.path.realpath(path): path for path in self.sources}
        return [path for place, path in by_place.items() if place != os.path.realpath(self.source)]
