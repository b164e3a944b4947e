import ctypes
from types import SimpleNamespace

import pretend_gpu as gpu

device_attribute = SimpleNamespace(
    L2_CACHE_SIZE=gpu.CACHE,
    MULTIPROCESSOR_COUNT=gpu.UNITS,
    MAX_THREADS_PER_BLOCK=gpu.THREADS,
    MAX_SHARED_MEMORY_PER_BLOCK_OPTIN=gpu.SHARED,
    MAX_REGISTERS_PER_BLOCK=gpu.REGISTERS,
    **{f"MAX_BLOCK_DIM_{axis}": size for axis, size in zip("XYZ", gpu.BLOCK, strict=True)},
)
function_attribute = SimpleNamespace(MAX_DYNAMIC_SHARED_SIZE_BYTES="allowed_shared_bytes")
_state = set()


def init():
    _state.add("initialised")


def get_driver_version():
    return gpu.DRIVER_VERSION


def Device(number):
    assert "initialised" in _state
    return SimpleNamespace(
        name=lambda: gpu.NAME,
        total_memory=lambda: gpu.MEMORY,
        pci_bus_id=lambda: gpu.ADDRESS,
        compute_capability=lambda: gpu.CAPABILITY,
        get_attribute=lambda value: value,
        retain_primary_context=lambda: SimpleNamespace(push=lambda: _state.add("context")),
    )


Device.count = lambda: 1


class Function(gpu.Kernel):
    def set_attribute(self, attribute, value):
        setattr(self, attribute, value)

    def __call__(self, *arguments, grid, block, shared):
        self.run(grid, block, b"".join(bytes(memoryview(argument)) for argument in arguments), shared)


def module_from_buffer(cubin):
    assert "context" in _state
    module = gpu.Module()
    module.load(cubin)
    return SimpleNamespace(
        get_function=lambda name: Function(module, name), get_global=lambda name: (module.find(name), 4)
    )


class Allocation(int):
    free = gpu.free


def mem_alloc(size):
    return Allocation(gpu.allocate(size))


def memcpy_htod(address, data):
    ctypes.memmove(address, data.ctypes.data, data.nbytes)


def memcpy_dtoh(data, address):
    ctypes.memmove(data.ctypes.data, address, data.nbytes)


Context = SimpleNamespace(synchronize=lambda: None)
memcpy_dtod = ctypes.memmove
memset_d8 = ctypes.memset


class Event(gpu.Event):
    def time_since(self, start):
        return self.milliseconds - start.milliseconds
