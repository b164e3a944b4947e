"""Builds OpenCL kernels with the device's driver, in sandboxed processes that stay alive."""

from __future__ import annotations

import base64
import hashlib
import math
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kernelwright.devices.arguments import Arguments
from kernelwright.devices.base import require_within
from kernelwright.devices.opencl.device import OpenCLDevice
from kernelwright.devices.program import KernelProgram, Program, Variant
from kernelwright.errors import CandidateError
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.entry_points import Wanted
from kernelwright.kernel.geometry import AXES, Geometry
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source, line_directive
from kernelwright.languages import unity
from kernelwright.languages.base import Compiler
from kernelwright.languages.preprocess import Preprocessor
from kernelwright.sandbox.compiler import COMPILE_SECONDS, run_compiler, stopped, trim
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.sandbox.tools import find_compiler

PREDEFINED = ("-D__OPENCL_VERSION__=120", "-D__OPENCL_C_VERSION__=120", "-Dcl_khr_fp64")
_WIDE_GRID = 65535
"""PoCL generates other code once an axis has this many work-items."""
# A processor runs a group's items in one order, which hides half of all missing barriers. This reverses it.
_REVERSED_ITEMS = """\
size_t kernelwright_local_id(uint axis) { return get_local_size(axis) - 1 - get_local_id(axis); }
size_t kernelwright_global_id(uint axis) {
    return get_group_id(axis) * get_local_size(axis) + kernelwright_local_id(axis);
}
#undef get_local_id
#undef get_global_id
#define get_local_id(axis) kernelwright_local_id(axis)
#define get_global_id(axis) kernelwright_global_id(axis)
"""
_DEPENDS_ON_ITEM_ORDER = re.compile(r"sub_group|work_group_(?:scan|broadcast)|_linear_id")


@dataclass(frozen=True, eq=False, kw_only=True)
class _OpenCLProgram(KernelProgram):
    compiler: OpenCLCompiler
    text: str
    binaries: dict[bool, Path]
    """By whether they serve a wide grid."""

    def binary_for(self, arguments: Arguments, is_timed: bool) -> Path:
        return self.compiler.binary_for(self, arguments.arrays, is_timed)


class OpenCLCompiler(Compiler):
    """On PoCL, a program has one binary for wide grids and one for the rest, each made when it is needed."""

    drafts_know_their_code = True

    def __init__(self, device: OpenCLDevice, settings: BuildSettings, folder: Path) -> None:
        super().__init__(settings, folder)
        self._device, self._facts = device, device.facts
        self._preprocessor = Preprocessor(settings, PREDEFINED)
        self.is_pocl = self._facts.is_cpu and "PoCL" in self._facts.version
        self._first: _OpenCLProgram | None = None
        self._digests: dict[str, str] = {}
        self._placeholders: dict[tuple[str, ...], str] = {}
        self._unjoinable: set[str] = set()
        self._placeholder_lock = threading.Lock()
        self._largest: list[Array] | None = None
        """The scalars of the largest launch so far, which tell what grid a new build will be timed on."""

    def describe(self, source: Source, name: Wanted) -> Signature:
        return self._preprocessor.describe(source, name)

    def expand(self, source: Source, code: str) -> str:
        return self._preprocessor.expand(source, code)

    def build(self, kernel: Kernel, code: str, variant: Variant) -> Program:
        if variant is Variant.PLAIN:
            self._know_original(kernel)
        geometry, text = self._preprocessor.geometry(kernel, code), line_directive(1, kernel.source.path) + code
        if variant is Variant.RACE_DETECTOR and not _DEPENDS_ON_ITEM_ORDER.search(code):
            text = _REVERSED_ITEMS + text
        (program,) = self.programs(text, {kernel.name: (geometry, text)}, variant)
        self._first = self._first or program
        return program

    def drafts(self, kernel: Kernel, codes: Sequence[str]) -> list[Program] | None:
        """PoCL reads a megabyte of declarations twice for each source, which is two thirds of a build."""
        if not self.is_pocl or kernel.code in self._unjoinable or not unity.can_be_joined(kernel.code):
            return None
        self._know_original(kernel)
        try:
            copies = {
                unity.name_in_copy(kernel.name, n): (self._preprocessor.geometry(kernel, c), c)
                for n, c in enumerate(codes)
            }
            return list(self.programs(unity.joined(codes, None), copies, Variant.PLAIN))
        except CandidateError:
            self._unjoinable.add(kernel.code)
            return None

    def programs(
        self, text: str, kernels: dict[str, tuple[Geometry, str]], variant: Variant
    ) -> Iterator[_OpenCLProgram]:
        """Each kernel of `text` comes with its geometry, and with a source that holds it alone."""
        for geometry, _ in kernels.values():
            self._require_block(geometry)
        launches = {
            entry: (geometry, self.is_wide(geometry, self._largest)) for entry, (geometry, _) in kernels.items()
        }
        path, described = self._compile(text, launches, variant)
        for entry, (geometry, alone) in kernels.items():
            facts = described[entry]
            self._device.require_local_memory(facts["shared_bytes"])
            require_within(
                "work-items in a group", geometry.threads, facts["max_threads"], "It uses too many registers."
            )
            if any(required := tuple(facts["required_block"])) and required != geometry.block:
                message = f"It requires work-groups of {required}, but block_size_x, _y and _z say {geometry.block}."
                raise CandidateError("bad_knobs", f"{message} Define block_size_x, _y and _z to match.")
            yield _OpenCLProgram(
                path=path,
                entry=entry,
                digest=self._digests.setdefault(facts["digest"], facts["digest"]),
                threaded=True,
                variant=variant,
                details={"launch": str(geometry), "shared_bytes": facts["shared_bytes"]},
                is_draft=len(kernels) > 1,
                geometry=geometry,
                shared_bytes=facts["shared_bytes"],
                compiler=self,
                text=alone
                if entry == geometry.signature.name
                else f"#define {geometry.signature.name} {entry}\n{alone}",
                binaries={launches[entry][1]: path},
            )

    def binary_for(self, program: _OpenCLProgram, arguments: Sequence[Array], is_timed: bool) -> Path:
        if self._largest is None or math.prod(arguments[-1].item()) > math.prod(self._largest[-1].item()):
            self._largest = [np.empty(0) if array.ndim else array for array in arguments]
        # Code for a wide grid is right for any, so only a timing needs the exact kind.
        wide_will_do = not is_timed and True in program.binaries
        return self._binary(program, wide_will_do or self.is_wide(program.geometry, arguments))

    def is_wide(self, geometry: Geometry, arguments: Sequence[Array] | None = None) -> bool:
        """Whether it needs PoCL's code for a wide grid."""
        if not self.is_pocl:
            return False
        if all(map(str.isdigit, geometry.grid)):
            grid = tuple(map(int, geometry.grid))
        elif arguments is None or [a.ndim > 0 for a in arguments] != [p.is_array for p in geometry.signature.slots]:
            return geometry.threads == geometry.block[0]  # long grids are mostly one-dimensional
        else:
            grid = geometry.dimensions(arguments).grid
        return any(blocks * size >= _WIDE_GRID for blocks, size in zip(grid, geometry.block, strict=True))

    def warm_up(self) -> None:
        """PoCL's first build in a process reads its library of built-ins, which takes a second."""
        with suppress(CandidateError), self._device.compilers.borrowed() as driver:
            self._device.open_in(driver)
            driver.ask("warm_up", COMPILE_SECONDS)

    def race_detector(self) -> str | None:
        return "A build with its work-items in reverse order"

    def remarks(self, kernel: Kernel, code: str) -> str:
        details = self.build(kernel, code, Variant.PLAIN).details
        return f"It is launched with {details['launch']}, and declares {details['shared_bytes']} bytes of local memory."

    def environment(self) -> dict[str, str]:
        return {"compiler": self._facts.version, "compiler_flags": " ".join(self.settings.flags)}

    def _know_original(self, kernel: Kernel) -> None:
        """It was built before its grid was known. A build with the same code must still get its digest."""
        if self._first and self._first.geometry.signature == kernel.signature:
            self._binary(self._first, self.is_wide(self._first.geometry, self._largest))

    def _require_block(self, geometry: Geometry) -> None:
        require_within("work-items in a group", geometry.threads, self._facts.max_threads, "Use a smaller block.")
        for axis, size, limit in zip(AXES, geometry.block, self._facts.max_block, strict=True):
            require_within(f"work-items along {axis}", size, limit, f"Lower block_size_{axis}.")

    def _binary(self, program: _OpenCLProgram, wide: bool) -> Path:
        if wide not in program.binaries:
            launches = {program.entry: (program.geometry, wide)}
            program.binaries[wide], described = self._compile(program.text, launches, program.variant)
            self._digests.setdefault(described[program.entry]["digest"], program.digest)
        return program.binaries[wide]

    def _compile(
        self, text: str, launches: dict[str, tuple[Geometry, bool]], variant: Variant
    ) -> tuple[Path, dict[str, Any]]:
        """The binary, and what the driver says of each kernel."""
        options = list(self.settings.flags)
        if any(wide for _, wide in launches.values()):
            options.append("-Dkernelwright_wide")  # keeps the two kinds of code apart in PoCL's cache
        if variant is Variant.REORDERED:
            options.append("-cl-unsafe-math-optimizations")
        kernels = {entry: (geometry.block, wide) for entry, (geometry, wide) in launches.items()}
        request = {"code": text, "options": options, "kernels": kernels}
        try:
            with self._device.compilers.borrowed() as driver:
                self._device.open_in(driver)
                placeholder = self._placeholder(tuple(kernels))
                reply = driver.ask("compile", COMPILE_SECONDS, placeholder=placeholder, **request)
                driver.job.require_room(has_failed="binary" not in reply)  # PoCL does not say why it cannot write
        except CandidateError as error:
            raise stopped(error) from None
        if "binary" not in reply:
            raise CandidateError("compile_error", f"It does not compile:\n{_diagnostics(reply['messages'])}")
        for entry, facts in reply["kernels"].items():
            facts["digest"] = hashlib.sha256(f"{facts['digest']} {launches[entry][0]}".encode()).hexdigest()
        return self.stored(base64.b64decode(reply["binary"]))[0], reply["kernels"]

    def _placeholder(self, entries: tuple[str, ...]) -> str | None:
        """A library that stands in for PoCL's generic code, and traps if that is ever run. See pocl.py."""
        if not self.is_pocl:
            return None
        with self._placeholder_lock:
            if entries not in self._placeholders:
                traps = (f"void _pocl_kernel_{entry}_workgroup(void) {{ __builtin_trap(); }}\n" for entry in entries)
                source = Source("".join(traps), "c", "stub.c")
                flags = ["-shared", "-nostdlib", "-s", "-Wl,-z,noseparate-code,-z,norelro", "-o", "out"]
                library = run_compiler(find_compiler(), source, source.text, flags, self.settings).output
                self._placeholders[entries] = base64.b64encode(library).decode()
            return self._placeholders[entries]


def _diagnostics(messages: str) -> str:
    """The compiler's own lines, without pyopencl's frame around them."""
    frame = ("clBuildProgram failed", "Build on <", "(options:", "(source saved", "Device ")
    return trim("\n".join(line for line in messages.splitlines() if line.strip() and not line.startswith(frame)))
