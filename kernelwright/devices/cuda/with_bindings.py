"""CUDA through NVIDIA's cuda-bindings."""

import ctypes
import uuid
from typing import Any

import numpy as np
from cuda.bindings import driver as cuda

from kernelwright.devices.cuda.driver import Loaded, Triple
from kernelwright.devices.cuda.launcher_driver import LauncherDriver

_NAME_BYTES = 256


def _checked(answer: tuple[Any, ...]) -> Any:
    """Each call gives its status, and then any value."""
    status, *values = answer
    if status != cuda.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"{status.name}: {(cuda.cuGetErrorString(status)[1] or b'').decode()}")
    return values[0] if values else None


class Service(LauncherDriver):
    """The driver API, call for call."""

    def devices(self) -> dict[str, Any]:
        _checked(cuda.cuInit(0))
        return {"devices": [_describe(_checked(cuda.cuDeviceGet(n))) for n in range(_checked(cuda.cuDeviceGetCount()))]}

    def activate(self, number: int) -> int:
        _checked(cuda.cuInit(0))
        device = _checked(cuda.cuDeviceGet(number))
        _checked(cuda.cuCtxSetCurrent(_checked(cuda.cuDevicePrimaryCtxRetain(device))))
        # The bindings ask for a version of this one call that drivers before CUDA 12.8 lack.
        self._elapsed_time = ctypes.CDLL("libcuda.so.1").cuEventElapsedTime
        return _attribute(device, "L2_CACHE_SIZE")

    def load_module(self, cubin: bytes) -> Any:
        return _checked(cuda.cuModuleLoadData(cubin))

    def unload_program(self, program: Loaded) -> None:
        _checked(cuda.cuModuleUnload(program.module))

    def function_in(self, module: Any, name: str) -> Any:
        return _checked(cuda.cuModuleGetFunction(module, name.encode()))

    def address_of(self, module: Any, symbol: str) -> int:
        return int(_checked(cuda.cuModuleGetGlobal(module, symbol.encode())))

    def allocate(self, size: int) -> int:
        return int(_checked(cuda.cuMemAlloc(size)))

    def free(self, buffer: int) -> None:
        _checked(cuda.cuMemFree(buffer))

    def upload(self, buffer: int, offset: int, data: Any) -> None:
        _checked(cuda.cuMemcpyHtoD(buffer + offset, data.ctypes.data, data.nbytes))

    def download(self, data: Any, buffer: int, offset: int) -> None:
        _checked(cuda.cuMemcpyDtoH(data.ctypes.data, buffer + offset, data.nbytes))

    def copy_on_device(self, target: int, offset: int, source: int, size: int) -> None:
        _checked(cuda.cuMemcpyDtoD(target + offset, source, size))

    def clear(self, address: int, size: int) -> None:
        _checked(cuda.cuMemsetD8(address, 0, size))

    def finish(self) -> None:
        _checked(cuda.cuCtxSynchronize())

    def allow_shared_bytes(self, kernel: Any, size: int) -> None:
        attribute = cuda.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        _checked(cuda.cuFuncSetAttribute(kernel, attribute, size))

    def launch(self, program: Loaded, grid: Triple, block: Triple, values: list[bytes], shared_bytes: int) -> None:
        held = [ctypes.create_string_buffer(value, len(value)) for value in values]
        addresses = np.array([ctypes.addressof(value) for value in held], np.uint64)
        parameters = addresses.ctypes.data if held else 0
        _checked(cuda.cuLaunchKernel(program.kernel, *grid, *block, shared_bytes, 0, parameters, 0))

    def event(self) -> Any:
        return _checked(cuda.cuEventCreate(0))

    def record(self, event: Any) -> None:
        _checked(cuda.cuEventRecord(event, 0))

    def milliseconds(self, start: Any, end: Any) -> float:
        elapsed = ctypes.c_float()
        status = self._elapsed_time(ctypes.byref(elapsed), ctypes.c_void_p(int(start)), ctypes.c_void_p(int(end)))
        _checked((cuda.CUresult(status),))
        return elapsed.value


def _attribute(device: Any, name: str) -> int:
    attribute = getattr(cuda.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(_checked(cuda.cuDeviceGetAttribute(attribute, device)))


def _text(answer: tuple[Any, ...]) -> str:
    return str(_checked(answer).partition(b"\0")[0].decode())


def _describe(device: Any) -> dict[str, Any]:
    memory = int(_checked(cuda.cuDeviceTotalMem(device)))
    return {
        "name": _text(cuda.cuDeviceGetName(_NAME_BYTES, device)),
        "is_cpu": False,
        "driver": str(_checked(cuda.cuDriverGetVersion())),
        "version": ".".join(str(_attribute(device, f"COMPUTE_CAPABILITY_{part}")) for part in ("MAJOR", "MINOR")),
        "units": _attribute(device, "MULTIPROCESSOR_COUNT"),
        "max_threads": _attribute(device, "MAX_THREADS_PER_BLOCK"),
        "max_block": [_attribute(device, f"MAX_BLOCK_DIM_{axis}") for axis in "XYZ"],
        "max_shared_bytes": _attribute(device, "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
        "max_registers": _attribute(device, "MAX_REGISTERS_PER_BLOCK"),
        "memory_bytes": memory,
        "max_buffer_bytes": memory,
        "address": _text(cuda.cuDeviceGetPCIBusId(_NAME_BYTES, device)),
        "details": {"uuid": str(uuid.UUID(bytes=_checked(cuda.cuDeviceGetUuid(device)).bytes))},
    }
