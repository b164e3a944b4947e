"""CUDA as a language."""

from __future__ import annotations

from pathlib import Path

from kernelwright.devices.base import Device
from kernelwright.languages.base import Compiler, GridLanguage
from kernelwright.sandbox.policy import BuildSettings


class Cuda(GridLanguage):
    """Kernels for an NVIDIA GPU, or else for the emulator."""

    name, title, backends, pool = "cuda", "CUDA", ("cuda", "pycuda", "cupy", "cuda_host"), "cuda"
    copy_kernel = """__global__ void copy(float *to, const float *from, long n) {
    long i = (long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = from[i] + 1;
}"""

    def open_device(self, backend: str, settings: BuildSettings) -> Device:
        from kernelwright.devices.cuda.device import CudaDevice
        from kernelwright.devices.virtual_gpu.device import VirtualGpu

        return VirtualGpu() if backend == "cuda_host" else CudaDevice(backend, settings)

    def compiler(self, device: Device, settings: BuildSettings, folder: Path) -> Compiler:
        from kernelwright.devices.cuda.device import CudaDevice
        from kernelwright.languages.cuda.compiler import CudaCompiler
        from kernelwright.languages.cuda.emulated.compiler import EmulatingCompiler

        if isinstance(device, CudaDevice):
            return CudaCompiler(device, settings, folder)
        return EmulatingCompiler(settings, folder)
