"""CUDA through cupy."""

from typing import Any

import numpy as np
from cupy import cuda

from .cuda import CudaDriver, Triple

_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
"""Of CUfunction_attribute, whose names cupy keeps to its compiled code."""


class Driver(CudaDriver):
    def devices(self) -> dict[str, Any]:
        return {"devices": [_describe(number) for number in range(cuda.runtime.getDeviceCount())]}

    def activate(self, number: int) -> int:
        cuda.runtime.setDevice(number)
        return int(cuda.runtime.getDeviceProperties(number)["l2CacheSize"])

    def load_module(self, cubin: bytes) -> Any:
        module = cuda.Module()
        module.load(cubin)
        return module

    def address_of(self, module: Any, symbol: str) -> int:
        return int(module.get_global_var(symbol))

    def allocate(self, size: int) -> int:
        return int(cuda.runtime.malloc(size))

    def free(self, address: int) -> None:
        cuda.runtime.free(address)

    def upload(self, address: int, data: Any) -> None:
        cuda.runtime.memcpy(address, data.ctypes.data, data.nbytes, cuda.runtime.memcpyHostToDevice)

    def download(self, data: Any, address: int) -> None:
        cuda.runtime.memcpy(data.ctypes.data, address, data.nbytes, cuda.runtime.memcpyDeviceToHost)

    def clear(self, address: int, size: int) -> None:
        cuda.runtime.memset(address, 0, size)

    def allow_shared_bytes(self, kernel: Any, size: int) -> None:
        cuda.driver.funcSetAttribute(kernel.ptr, _MAX_DYNAMIC_SHARED_SIZE_BYTES, size)

    def launch(self, kernel: Any, grid: Triple, block: Triple, values: list[bytes], shared_bytes: int) -> None:
        # cupy passes a numpy array of one element by value, whatever its type.
        arguments = tuple(np.frombuffer(value, f"V{len(value)}") for value in values)
        kernel(grid, block, arguments, shared_mem=shared_bytes)

    def event(self) -> Any:
        return cuda.Event()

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
        "most_threads": facts["maxThreadsPerBlock"],
        "largest_block": facts["maxThreadsDim"],
        "most_shared_bytes": facts["sharedMemPerBlockOptin"],
        "most_registers": facts["regsPerBlock"],
        "address": cuda.runtime.deviceGetPCIBusId(number),
    }
