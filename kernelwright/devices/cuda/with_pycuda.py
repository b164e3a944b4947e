"""CUDA through pycuda."""

from typing import Any

import numpy as np
import pycuda.driver as cuda

from kernelwright.devices.cuda.driver import Loaded, Triple
from kernelwright.devices.cuda.launcher_driver import LauncherDriver


class Service(LauncherDriver):
    """A module is unloaded with its last reference."""

    def __init__(self, shared_fd: str = "-1") -> None:
        super().__init__(shared_fd)
        self._allocations: dict[int, Any] = {}

    def devices(self) -> dict[str, Any]:
        cuda.init()
        return {"devices": [_describe(cuda.Device(number)) for number in range(cuda.Device.count())]}

    def activate(self, number: int) -> int:
        cuda.init()
        device = cuda.Device(number)
        self._context = device.retain_primary_context()
        self._context.push()
        return int(device.get_attribute(cuda.device_attribute.L2_CACHE_SIZE))

    def load_module(self, cubin: bytes) -> Any:
        return cuda.module_from_buffer(cubin)

    def function_in(self, module: Any, name: str) -> Any:
        return module.get_function(name)

    def address_of(self, module: Any, symbol: str) -> int:
        return int(module.get_global(symbol)[0])

    def allocate(self, size: int) -> int:
        allocation = cuda.mem_alloc(size)
        self._allocations[int(allocation)] = allocation
        return int(allocation)

    def free(self, buffer: int) -> None:
        self._allocations.pop(buffer).free()

    def upload(self, buffer: int, offset: int, data: Any) -> None:
        cuda.memcpy_htod(buffer + offset, data)

    def download(self, data: Any, buffer: int, offset: int) -> None:
        cuda.memcpy_dtoh(data, buffer + offset)

    def copy_on_device(self, target: int, offset: int, source: int, size: int) -> None:
        cuda.memcpy_dtod(target + offset, source, size)

    def finish(self) -> None:
        cuda.Context.synchronize()

    def clear(self, address: int, size: int) -> None:
        cuda.memset_d8(address, 0, size)

    def allow_shared_bytes(self, kernel: Any, size: int) -> None:
        kernel.set_attribute(cuda.function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, size)

    def launch(self, program: Loaded, grid: Triple, block: Triple, values: list[bytes], shared_bytes: int) -> None:
        # pycuda hands the device one buffer, and would not align a struct or a vector in it.
        packed = b""
        for value, alignment in zip(values, program.alignments, strict=True):
            packed += bytes(-len(packed) % alignment) + value
        arguments = [np.void(packed)] if packed else []
        program.kernel(*arguments, grid=grid, block=block, shared=shared_bytes)

    def event(self) -> Any:
        return cuda.Event()

    def record(self, event: Any) -> None:
        event.record()

    def milliseconds(self, start: Any, end: Any) -> float:
        return float(end.time_since(start))


def _describe(device: Any) -> dict[str, Any]:
    def attribute(name: str) -> int:
        return int(device.get_attribute(getattr(cuda.device_attribute, name)))

    return {
        "name": device.name(),
        "is_cpu": False,
        "driver": str(cuda.get_driver_version()),
        "version": ".".join(map(str, device.compute_capability())),
        "units": attribute("MULTIPROCESSOR_COUNT"),
        "max_threads": attribute("MAX_THREADS_PER_BLOCK"),
        "max_block": [attribute(f"MAX_BLOCK_DIM_{axis}") for axis in "XYZ"],
        "max_shared_bytes": attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
        "max_registers": attribute("MAX_REGISTERS_PER_BLOCK"),
        "memory_bytes": device.total_memory(),
        "max_buffer_bytes": device.total_memory(),
        "address": device.pci_bus_id(),
    }
