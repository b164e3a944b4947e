"""Builds CUDA for a GPU."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from pathlib import Path

from kernelwright.devices.base import require_within
from kernelwright.devices.cuda.device import CudaDevice
from kernelwright.devices.cuda.limits import require_cuda_block
from kernelwright.devices.program import KernelProgram, LauncherProgram, Program, Variant
from kernelwright.errors import CandidateError
from kernelwright.kernel.entry_points import Wanted
from kernelwright.kernel.geometry import Geometry
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source
from kernelwright.languages.base import Compiler
from kernelwright.languages.cuda.cubin import Cubin
from kernelwright.languages.cuda.cubin_compiler import CubinCompiler
from kernelwright.languages.cuda.launcher_compiler import LauncherCompiler
from kernelwright.languages.cuda.target import Target
from kernelwright.languages.preprocess import Preprocessor
from kernelwright.sandbox.policy import BuildSettings

_FLAGS = {Variant.REORDERED: ("--fmad=false",), Variant.RACE_DETECTOR: ("-lineinfo",)}
_OLDEST_CUDA = 11
_MAX_REMARKS = 12
_WARP, _REGISTER_STEP, _WARP_STEP = 32, 8, 4
"""Registers are handed out eight to a thread, and to four warps, at a time."""


class CudaCompiler(Compiler):
    """Holds each cubin against the device's limits."""

    def __init__(self, device: CudaDevice, settings: BuildSettings, folder: Path) -> None:
        super().__init__(settings, folder)
        self._device = device
        self._cubins = CubinCompiler(Target.of_device(device.facts.version), device.driver_version, settings)
        self._preprocessor = Preprocessor(settings, self._cubins.target.predefined)
        self._launchers: LauncherCompiler | None = None
        self._launcher_remarks: dict[int, str] = {}
        """Kept, because building again would take seconds."""
        self._opening = threading.Lock()

    def describe(self, source: Source, wanted: Wanted) -> Signature:
        return self._preprocessor.describe(source, wanted)

    def expand(self, source: Source, code: str) -> str:
        return self._preprocessor.expand(source, code)

    def build(self, kernel: Kernel, code: str, variant: Variant) -> Program:
        if kernel.signature.is_launcher:
            launcher = self._for_launchers().build(kernel, code, variant, _FLAGS.get(variant, ()))
            if variant is Variant.PLAIN:
                self._launcher_remarks[hash((kernel.name, code))] = _remarks_on(launcher)
            return launcher
        return self.program(kernel, code, self._preprocessor.geometry(kernel, code), variant)

    def program(self, kernel: Kernel, code: str, geometry: Geometry, variant: Variant) -> KernelProgram:
        require_cuda_block(geometry)
        cubin, compiler = self._compile(kernel, code, _FLAGS.get(variant, ()))
        self._require_fit(cubin, geometry)
        path, digest = self.stored(cubin.binary, str(geometry))
        usage = {"registers": cubin.registers, "shared_bytes": cubin.shared_bytes, "spilled_bytes": cubin.spilled_bytes}
        return KernelProgram(
            path=path,
            entry=cubin.entry,
            digest=digest,
            threaded=True,
            variant=variant,
            details={"launch": str(geometry), **usage, "compiler": compiler},
            geometry=geometry,
            shared_bytes=cubin.shared_bytes,
            alignments=cubin.alignments,
            symbols=cubin.symbols,
            sizes=cubin.sizes,
        )

    def explained(self, kernel: Kernel, error: CandidateError) -> CandidateError:
        return self._for_launchers().explained(error) if kernel.signature.is_launcher else error

    def race_detector(self) -> str | None:
        return "compute-sanitizer" if self._device.sanitizer else None

    def remarks(self, kernel: Kernel, code: str) -> str:
        if known := self._launcher_remarks.get(hash((kernel.name, code))):
            return known
        program = self.build(kernel, code, Variant.PLAIN)
        if isinstance(program, LauncherProgram):
            return _remarks_on(program)
        return f"It {_uses(program.details)} It is launched with {program.details['launch']}."

    def environment(self) -> dict[str, str]:
        cubins = self._cubins
        found = {"compiler": cubins.name, "compiler_flags": " ".join((f"-arch={cubins.target}", *cubins.flags))}
        return {**found, "why_nvcc": cubins.why_not_nvrtc} if cubins.why_not_nvrtc else found

    def environment_of(self, signature: Signature) -> dict[str, str]:
        if not signature.is_launcher:
            return self.environment()
        return {**self.environment(), "compiler": f"nvcc {self._for_launchers().nvcc.version}"}

    def close(self) -> None:
        self._cubins.close()

    def _for_launchers(self) -> LauncherCompiler:
        with self._opening:
            self._launchers = self._launchers or self._open_launchers()
            return self._launchers

    def _open_launchers(self) -> LauncherCompiler:
        majors = range(_OLDEST_CUDA, self._device.driver_version[0] + 1)
        return LauncherCompiler(self._cubins.target, majors, self.settings, self.stored)

    def _compile(self, kernel: Kernel, code: str, flags: tuple[str, ...]) -> tuple[Cubin, str]:
        return self._cubins.compile(kernel, code, flags)

    def _require_fit(self, cubin: Cubin, geometry: Geometry) -> None:
        if cubin.max_threads:
            remedy = "Define block_size_x as the block that it is written for, or raise __launch_bounds__."
            require_within("threads in a block", geometry.threads, cubin.max_threads, remedy)
        threads = geometry.threads + -geometry.threads % (_WARP * _WARP_STEP)
        registers = threads * (cubin.registers + -cubin.registers % _REGISTER_STEP)
        remedy = f"Use fewer threads, or fewer than {cubin.registers} registers in each."
        require_within("registers in a block", registers, self._device.facts.max_registers, remedy)


def _remarks_on(launcher: LauncherProgram) -> str:
    return "\n".join(f"{name} {_uses(facts)}" for name, facts in launcher.kernels[:_MAX_REMARKS])


def _uses(facts: Mapping[str, int | str]) -> str:
    return (
        f"uses {facts['registers']} registers a thread and {facts['shared_bytes']} bytes of static shared "
        f"memory, and spills {facts['spilled_bytes']} bytes."
    )
