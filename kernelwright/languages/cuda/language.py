"""CUDA as a language."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from kernelwright.devices.base import Device
from kernelwright.kernel.kernel import Kernel
from kernelwright.languages.base import Compiler, GridLanguage
from kernelwright.languages.cuda.architectures import describe_architecture
from kernelwright.languages.cuda.target import Target, split_target
from kernelwright.languages.reach import only_reached
from kernelwright.languages.widen import widen_for_device
from kernelwright.sandbox.policy import BuildSettings

_VIRTUAL_BACKEND = "cuda_host"
"""Means --backend cuda --device virtual."""
_CAST_FOR_MALLOC = re.compile(
    r"(\bcuda(?:Malloc\w*|HostAlloc)\s*\(\s*)(?:\(\s*void\s*\*\s*\*\s*\)|reinterpret_cast\s*<\s*void\s*\*\s*\*\s*>)"
)
"""C++ needs none, and it looks like a cast that reads a float's bits."""


class Cuda(GridLanguage):
    """Kernels for an NVIDIA GPU, or else for the virtual one."""

    name, title, backends, pool = "cuda", "CUDA", ("cuda", "pycuda", "cupy", _VIRTUAL_BACKEND), "cuda"
    alignment = "Arrays start at a multiple of 256 bytes"
    copy_kernel = """__global__ void copy(float *to, const float *from, long n) {
    long i = (long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = from[i] + 1;
}"""

    def backends_to_try(self, named: str | None) -> Sequence[str]:
        return (named, _VIRTUAL_BACKEND) if named == "cuda" else super().backends_to_try(named)

    def open_device(self, backend: str, settings: BuildSettings) -> Device:
        from kernelwright.devices.cuda.device import CudaDevice
        from kernelwright.devices.virtual_gpu.device import VirtualGpu

        if not self.is_virtual(backend, settings.device):
            return CudaDevice(backend, settings)
        named = split_target(settings.flags)[0]
        return VirtualGpu(backend.replace(_VIRTUAL_BACKEND, "cuda"), settings, named[-1].number if named else None)

    def is_virtual(self, backend: str | None, device: str | None) -> bool:
        return backend == _VIRTUAL_BACKEND or (device or "").lower() == "virtual"

    def compiler(self, device: Device, settings: BuildSettings, folder: Path) -> Compiler:
        from kernelwright.devices.cuda.device import CudaDevice
        from kernelwright.devices.virtual_gpu.device import VirtualGpu
        from kernelwright.languages.cuda.compiler import CudaCompiler

        assert isinstance(device, CudaDevice)
        if not isinstance(device, VirtualGpu):
            return CudaCompiler(device, settings, folder)
        from kernelwright.languages.cuda.virtual import VirtualCompiler

        return VirtualCompiler(device, settings, folder)

    def widened(self, kernel: Kernel) -> str | None:
        if not kernel.signature.is_launcher:
            return super().widened(kernel)
        # nvcc compiles the rest of the file too, which would hand doubles to functions that take floats.
        return widen_for_device(_CAST_FOR_MALLOC.sub(r"\1", only_reached(kernel.code, kernel.name)), kernel.signature)

    def device_facts(self, environment: Mapping[str, str]) -> dict[str, str]:
        if not (capability := environment.get("compute_capability")):
            return {}
        return describe_architecture(Target.of_device(capability), is_real=environment["device_type"] == "GPU")
