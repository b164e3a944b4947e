"""Something built that a device can run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from kernelwright.devices.arguments import Arguments
from kernelwright.kernel.geometry import Geometry
from kernelwright.kernel.signature import Signature
from kernelwright.sandbox.policy import Policy


class Variant(Enum):
    """What a build is for."""

    PLAIN = "plain"
    WIDER = "wider"
    """Built as PLAIN is, from a source that computes in wider precision. It is never timed or shipped."""
    REORDERED = "reordered"
    """The compiler may regroup float arithmetic: a way to see how much rounding matters."""
    RACE_DETECTOR = "race_detector"
    SANITIZED = "sanitized"
    """A launch reports undefined behaviour as findings, and fails on a bad access. See Compiler.sanitizers."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Program:
    """A binary, and its entry point."""

    path: Path
    entry: str
    digest: str
    """Equal for identical binaries."""
    threaded: bool
    variant: Variant
    details: Mapping[str, int | str] = field(default_factory=dict)
    """What the sweep's row should say of it, such as its registers, and under `launch` how to launch it."""
    is_draft: bool = False
    """It shares a binary with other configurations: good for a first look, but not what would be shipped."""

    def binary_for(self, arguments: Arguments, is_timed: bool) -> Path:
        """The binary for one launch, which may have to be compiled first."""
        return self.path


@dataclass(frozen=True)
class Runtime:
    """The executable that loads host functions, and what it must be able to read."""

    runner: Path
    policy: Policy
    links: tuple[Path, ...] = ()
    """Files and folders that a function finds in its working folder, under their own names."""


@dataclass(frozen=True, eq=False, kw_only=True)
class HostProgram(Program):
    """A function in a shared library."""

    runtime: Runtime


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelProgram(Program):
    """A kernel, with its geometry."""

    geometry: Geometry
    shared_bytes: int = 0
    """What it declares, apart from what a launch adds."""
    alignments: tuple[int, ...] = ()
    """Of each parameter, for a binding that packs them itself."""
    symbols: tuple[str, ...] = ()
    """One per constant of the signature."""
    sizes: tuple[int, ...] = ()
    """Of each parameter, where the compiler tells. A scalar of another size is cut or padded."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LauncherProgram(Program):
    """A host function that launches CUDA kernels, in a shared library."""

    signature: Signature
    watch: Path
    """Our library that it is linked with."""
    images: tuple[Path, ...]
    """For the virtual GPU, the kernels of each source."""
    kernels: tuple[tuple[str, Mapping[str, int]], ...]
    """The name of each, and what it uses."""
    libraries: Mapping[str, str]
    """By name, those beyond the language's own that it calls, each with one thing that it calls there."""
    unwatched: tuple[str, ...]
    """The functions that it calls which start work that nothing could wait for."""
