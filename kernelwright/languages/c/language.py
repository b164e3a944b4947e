"""C and C++ as languages."""

from __future__ import annotations

from pathlib import Path

from kernelwright.devices.base import Device
from kernelwright.kernel.kernel import Kernel
from kernelwright.languages import mutants, widen
from kernelwright.languages.base import Compiler, Language
from kernelwright.sandbox.policy import BuildSettings


class C(Language):
    """Host functions, on the processor."""

    name, title, backends, pool, style = "c", "C", ("c",), "cpu", "cpu"
    copy_kernel = """void copy(float *to, const float *from, long n) {
#pragma omp parallel for simd
    for (long i = 0; i < n; i++) to[i] = from[i] + 1;
}"""

    def open_device(self, backend: str, settings: BuildSettings) -> Device:
        from kernelwright.devices.cpu.device import Processor

        return Processor()

    def compiler(self, device: Device, settings: BuildSettings, folder: Path) -> Compiler:
        from kernelwright.languages.c.compiler import CCompiler

        return CCompiler(self.name, settings, folder)

    def widened(self, kernel: Kernel) -> str | None:
        return widen.widen(kernel.code, kernel.signature)

    def mutants(self, kernel: Kernel) -> list[mutants.Mutant]:
        return mutants.mutants(kernel, (mutants.edits,))


class Cpp(C):
    """As C, with another compiler."""

    name, title = "cpp", "C++"
