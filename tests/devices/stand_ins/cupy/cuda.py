import ctypes
from types import SimpleNamespace

import pretend_gpu as gpu

Event = gpu.Event
_PROPERTIES = {
    "name": gpu.NAME.encode(),
    "major": gpu.CAPABILITY[0],
    "minor": gpu.CAPABILITY[1],
    "l2CacheSize": gpu.CACHE,
    "multiProcessorCount": gpu.UNITS,
    "maxThreadsPerBlock": gpu.THREADS,
    "maxThreadsDim": gpu.BLOCK,
    "sharedMemPerBlockOptin": gpu.SHARED,
    "totalGlobalMem": gpu.MEMORY,
    "regsPerBlock": gpu.REGISTERS,
}
runtime = SimpleNamespace(
    getDeviceCount=lambda: 1,
    setDevice=lambda number: None,
    getDeviceProperties=lambda number: _PROPERTIES,
    driverGetVersion=lambda: gpu.DRIVER_VERSION,
    deviceGetPCIBusId=lambda number: gpu.ADDRESS,
    malloc=gpu.allocate,
    free=gpu.free,
    memcpy=lambda to, source, size, kind: ctypes.memmove(to, source, size),
    memset=ctypes.memset,
    memcpyHostToDevice=1,
    memcpyDeviceToHost=2,
    memcpyDeviceToDevice=3,
    deviceSynchronize=lambda: None,
)
driver = SimpleNamespace(funcSetAttribute=lambda kernel, _, size: setattr(kernel, "allowed_shared_bytes", size))


class Function(gpu.Kernel):
    @property
    def ptr(self):
        return self

    def __call__(self, grid, block, arguments, shared_mem):
        assert all(argument.size == 1 for argument in arguments)
        self.run_with(grid, block, [argument.tobytes() for argument in arguments], shared_mem)


class Module(gpu.Module):
    get_global_var = gpu.Module.find

    def get_function(self, name):
        return Function(self, name)


def get_elapsed_time(start, end):
    return end.milliseconds - start.milliseconds
