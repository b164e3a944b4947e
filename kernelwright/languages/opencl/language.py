"""OpenCL C as a language."""

from __future__ import annotations

from pathlib import Path

from kernelwright.devices.base import Device
from kernelwright.languages.base import Compiler, GridLanguage
from kernelwright.sandbox.policy import BuildSettings


class OpenCL(GridLanguage):
    """Kernels that the device's own driver compiles."""

    name, title, backends, pool = "opencl", "OpenCL C", ("opencl",), "opencl"
    copy_kernel = """__kernel void copy(__global float *to, __global const float *from, long n) {
    long i = get_global_id(0);
    if (i < n) to[i] = from[i] + 1;
}"""

    def open_device(self, backend: str, settings: BuildSettings) -> Device:
        from kernelwright.devices.opencl.device import OpenCLDevice

        return OpenCLDevice(settings)

    def compiler(self, device: Device, settings: BuildSettings, folder: Path) -> Compiler:
        from kernelwright.devices.opencl.device import OpenCLDevice
        from kernelwright.languages.opencl.compiler import OpenCLCompiler

        assert isinstance(device, OpenCLDevice)
        return OpenCLCompiler(device, settings, folder)
