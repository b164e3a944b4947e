"""CUDA through cupy."""

from typing import Any

import numpy as np
from cupy import cuda

from kernelwright.devices.cuda.driver import Loaded, Triple
from kernelwright.devices.cuda.launcher_driver import LauncherDriver

_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
"""Of CUfunction_attribute, whose names cupy keeps to its compiled code."""


class Service(LauncherDriver):
    """A module is unloaded with its last reference."""

    def devices(self) -> dict[str, Any]:
        return {"devices": [_describe(number) for number in range(cuda.runtime.getDeviceCount())]}

    def activate(self, number: int) -> int:
        cuda.runtime.setDevice(number)
        return int(cuda.runtime.getDeviceProperties(number)["l2CacheSize"])

    def load_module(self, cubin: bytes) -> Any:
        module = cuda.Module()
        module.load(cubin)
        return module

    def function_in(self, module: Any, name: str) -> Any:
        return module.get_function(name)

    def address_of(self, module: Any, symbol: str) -> int:
        return int(module.get_global_var(symbol))

    def allocate(self, size: int) -> int:
        return int(cuda.runtime.malloc(size))

    def free(self, buffer: int) -> None:
        cuda.runtime.free(buffer)

    def upload(self, buffer: int, offset: int, data: Any) -> None:
        cuda.runtime.memcpy(buffer + offset, data.ctypes.data, data.nbytes, cuda.runtime.memcpyHostToDevice)

    def download(self, data: Any, buffer: int, offset: int) -> None:
        cuda.runtime.memcpy(data.ctypes.data, buffer + offset, data.nbytes, cuda.runtime.memcpyDeviceToHost)

    def copy_on_device(self, target: int, offset: int, source: int, size: int) -> None:
        cuda.runtime.memcpy(target + offset, source, size, cuda.runtime.memcpyDeviceToDevice)

    def finish(self) -> None:
        cuda.runtime.deviceSynchronize()

    def clear(self, address: int, size: int) -> None:
        cuda.runtime.memset(address, 0, size)

    def allow_shared_bytes(self, kernel: Any, size: int) -> None:
        cuda.driver.funcSetAttribute(kernel.ptr, _MAX_DYNAMIC_SHARED_SIZE_BYTES, size)

    def launch(self, program: Loaded, grid: Triple, block: Triple, values: list[bytes], shared_bytes: int) -> None:
        # cupy passes a numpy array of one element by value, whatever its type.
        arguments = tuple(np.frombuffer(value, f"V{len(value)}") for value in values)
        program.kernel(grid, block, arguments, shared_mem=shared_bytes)

    def event(self) -> Any:
        return cuda.Event()

    def record(self, event: Any) -> None:
        event.record()

    def milliseconds(self, start: Any, end: Any) -> float:
        return float(cuda.get_elapsed_time(start, end))


def _describe(number: int) -> dict[str, Any]:
    facts = cuda.runtime.getDeviceProperties(number)
    return {
        "name": facts["name"].decode(),
        "is_cpu": False,
        "driver": str(cuda.runtime.driverGetVersion()),
        "version": f"{facts['major']}.{facts['minor']}",
        "units": facts["multiProcessorCount"],
        "max_threads": facts["maxThreadsPerBlock"],
        "max_block": facts["maxThreadsDim"],
        "max_shared_bytes": facts["sharedMemPerBlockOptin"],
        "max_registers": facts["regsPerBlock"],
        "memory_bytes": facts["totalGlobalMem"],
        "max_buffer_bytes": facts["totalGlobalMem"],
        "address": cuda.runtime.deviceGetPCIBusId(number),
    }
