from types import SimpleNamespace

from cuda.bindings import driver as api

from kernelwright.devices.cuda.driver import Loaded
from kernelwright.devices.cuda.with_bindings import Service

_calls = Service()


def _properties(number):
    facts = _calls.devices()["devices"][number]
    major, minor = map(int, facts["version"].split("."))
    return {
        **{"name": facts["name"].encode(), "major": major, "minor": minor, "l2CacheSize": _calls.activate(number)},
        **{"multiProcessorCount": facts["units"], "maxThreadsPerBlock": facts["max_threads"]},
        **{"maxThreadsDim": facts["max_block"], "sharedMemPerBlockOptin": facts["max_shared_bytes"]},
        **{"totalGlobalMem": facts["memory_bytes"], "regsPerBlock": facts["max_registers"]},
    }


def _succeeded(status):
    assert status == (api.CUresult.CUDA_SUCCESS,), status


runtime = SimpleNamespace(
    getDeviceCount=lambda: len(_calls.devices()["devices"]),
    setDevice=_calls.activate,
    getDeviceProperties=_properties,
    driverGetVersion=lambda: api.cuDriverGetVersion()[1],
    deviceGetPCIBusId=lambda number: _calls.devices()["devices"][number]["address"],
    malloc=_calls.allocate,
    free=_calls.free,
    memcpy=lambda to, source, size, copy: _succeeded(copy(to, source, size)),
    memset=lambda address, byte, size: _succeeded(api.cuMemsetD8(address, byte, size)),
    memcpyHostToDevice=api.cuMemcpyHtoD,
    memcpyDeviceToHost=api.cuMemcpyDtoH,
    memcpyDeviceToDevice=api.cuMemcpyDtoD,
    deviceSynchronize=_calls.finish,
)
driver = SimpleNamespace(
    funcSetAttribute=lambda kernel, name, value: _succeeded(
        api.cuFuncSetAttribute(kernel, api.CUfunction_attribute(name), value)
    )
)


class Function:
    def __init__(self, module, name):
        self.ptr = _calls.function_in(module, name)

    def __call__(self, grid, block, arguments, shared_mem):
        assert all(argument.size == 1 for argument in arguments)
        _calls.launch(Loaded(None, self.ptr, []), grid, block, [one.tobytes() for one in arguments], shared_mem)


class Module:
    def load(self, image):
        self._module = _calls.load_module(image)

    def get_function(self, name):
        return Function(self._module, name)

    def get_global_var(self, name):
        return _calls.address_of(self._module, name)


class Event:
    def __init__(self):
        self.handle = _calls.event()

    def record(self):
        _calls.record(self.handle)


def get_elapsed_time(start, end):
    return _calls.milliseconds(start.handle, end.handle)
