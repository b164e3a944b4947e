"""Builds CUDA for a GPU: with NVRTC, and with nvcc where that cannot."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from kernelwright.devices.base import UnavailableError, require_within
from kernelwright.devices.cuda.device import CudaDevice
from kernelwright.devices.cuda.limits import require_cuda_block
from kernelwright.devices.program import KernelProgram, Program, Variant
from kernelwright.errors import CandidateError
from kernelwright.kernel.geometry import Geometry
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source, line_directive
from kernelwright.languages.base import Compiler
from kernelwright.languages.cuda.cubin import Cubin, Output, names_in, read_cubin, require_room
from kernelwright.languages.cuda.host_code import without_host_functions
from kernelwright.languages.cuda.nvcc import Nvcc, find_nvcc
from kernelwright.languages.cuda.nvrtc import Nvrtc
from kernelwright.languages.cuda.target import Target, split_target
from kernelwright.languages.preprocess import Preprocessor
from kernelwright.sandbox.policy import BuildSettings

_FLAGS = {Variant.REORDERED: ("--fmad=false",), Variant.RACE_DETECTOR: ("-lineinfo",)}
_WARP, _REGISTER_STEP, _WARP_STEP = 32, 8, 4
"""Registers are handed out eight to a thread, and to four warps, at a time."""
_NEEDS_NVCC = "If it needs host headers or flags that only nvcc has, install the CUDA toolkit."
Attempt = Callable[[Kernel, str, Sequence[str]], Output]


class CubinCompiler:
    """Makes cubins for one architecture, and needs no GPU. Thread-safe."""

    def __init__(self, device: Target, driver: tuple[int, ...], settings: BuildSettings) -> None:
        """`driver` is the newest CUDA that the driver supports. Raises UnavailableError."""
        named, self.flags = split_target(settings.flags)
        self.target = next((target for target in reversed(named) if target.runs_on(device)), device)
        self._settings = settings
        self._nvrtc, self.why_not_nvrtc = _usable_nvrtc(self.target, driver, settings)
        if self._nvrtc is None and self._nvcc is None:
            raise UnavailableError(
                f"{self.why_not_nvrtc} nvcc is not on the PATH either.",
                f"Update the driver, or install a CUDA {driver[0]} toolkit and add its bin folder.",
            )
        self._first_to_work: dict[str, int] = {}
        """By a kernel's code: the attempt that its configurations begin with."""

    @property
    def name(self) -> str:
        if self._nvrtc:
            return "NVRTC {}.{}".format(*self._nvrtc.version)
        assert self._nvcc
        return f"nvcc {self._nvcc.version}"

    def compile(self, kernel: Kernel, code: str, more_flags: Sequence[str] = ()) -> tuple[Cubin, str]:
        """And the name of the compiler that made it. Raises CandidateError."""
        text = line_directive(1, kernel.source.path) + code
        attempts: list[tuple[str, Attempt]] = [("nvcc", self._with_nvcc)]
        if self._nvrtc:
            attempts[:0] = [("NVRTC", self._as_written), ("NVRTC", self._without_host_code)]
        failure = None
        for number in range(self._first_to_work.get(kernel.code, 0), len(attempts)):
            name, attempt = attempts[number]
            if name == "nvcc" and self._nvcc is None:
                assert failure
                raise CandidateError(failure.reason, f"{failure.message}\n{_NEEDS_NVCC}")
            try:
                compiled = attempt(kernel, text, (*self.flags, *more_flags))
            except CandidateError as error:
                require_room(error)
                failure = error
            else:
                self._first_to_work.setdefault(kernel.code, number)
                return read_cubin(compiled, kernel.signature), name
        assert failure
        raise failure

    def close(self) -> None:
        if self._nvrtc:
            self._nvrtc.close()

    @functools.cached_property
    def _nvcc(self) -> Nvcc | None:
        return find_nvcc()

    def _as_written(self, kernel: Kernel, text: str, flags: Sequence[str]) -> Output:
        assert self._nvrtc
        return self._nvrtc.compile(text, names_in(kernel.signature), self.target, flags, minimal=True)

    def _without_host_code(self, kernel: Kernel, text: str, flags: Sequence[str]) -> Output:
        assert self._nvrtc
        return self._nvrtc.compile(
            without_host_functions(text), names_in(kernel.signature), self.target, flags, minimal=False
        )

    def _with_nvcc(self, kernel: Kernel, text: str, flags: Sequence[str]) -> Output:
        assert self._nvcc
        return self._nvcc.compile(kernel.source, text, names_in(kernel.signature), self.target, flags, self._settings)


class CudaCompiler(Compiler):
    """Holds each cubin against the device's limits."""

    def __init__(self, device: CudaDevice, settings: BuildSettings, folder: Path) -> None:
        super().__init__(settings, folder)
        self._device = device
        self._cubins = CubinCompiler(Target.of_device(device.facts.version), device.driver_version, settings)
        self._preprocessor = Preprocessor(settings, self._cubins.target.predefined)

    def describe(self, source: Source, name: str | None) -> Signature:
        return self._preprocessor.describe(source, name)

    def build(self, kernel: Kernel, code: str, variant: Variant) -> Program:
        geometry = self._preprocessor.geometry(kernel, code)
        require_cuda_block(geometry)
        cubin, compiler = self._cubins.compile(kernel, code, _FLAGS.get(variant, ()))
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
        )

    def race_detector(self) -> str | None:
        return "compute-sanitizer" if self._device.sanitizer else None

    def remarks(self, kernel: Kernel, code: str) -> str:
        facts = self.build(kernel, code, Variant.PLAIN).details
        return (
            f"It uses {facts['registers']} registers a thread and {facts['shared_bytes']} bytes of static shared "
            f"memory, and spills {facts['spilled_bytes']} bytes. It is launched with {facts['launch']}."
        )

    def environment(self) -> dict[str, str]:
        cubins = self._cubins
        found = {"compiler": cubins.name, "compiler_flags": " ".join((f"-arch={cubins.target}", *cubins.flags))}
        return {**found, "why_nvcc": cubins.why_not_nvrtc} if cubins.why_not_nvrtc else found

    def close(self) -> None:
        self._cubins.close()

    def _require_fit(self, cubin: Cubin, geometry: Geometry) -> None:
        if cubin.max_threads:
            require_within("threads in a block", geometry.threads, cubin.max_threads, "Raise __launch_bounds__.")
        threads = geometry.threads + -geometry.threads % (_WARP * _WARP_STEP)
        registers = threads * (cubin.registers + -cubin.registers % _REGISTER_STEP)
        remedy = f"Use fewer threads, or fewer than {cubin.registers} registers in each."
        require_within("registers in a block", registers, self._device.facts.max_registers, remedy)


def _usable_nvrtc(target: Target, driver: tuple[int, ...], settings: BuildSettings) -> tuple[Nvrtc | None, str]:
    """Or else why there is none."""
    try:
        nvrtc = Nvrtc(settings)
    except UnavailableError as error:
        return None, error.message
    if driver[0] < nvrtc.version[0]:
        why = f"The driver supports CUDA {driver[0]}.{driver[1]}, and NVRTC's code needs {nvrtc.version[0]}."
    elif target.number not in nvrtc.architectures:
        why = f"NVRTC {nvrtc.version[0]} cannot build for {target}."
    else:
        return nvrtc, ""
    nvrtc.close()
    return None, why
