"""Calls a host launcher as a worker does, and prints each call's outcome:  LIBRARY NAME CALLS IMAGE..."""

import ctypes
import json
import sys
from pathlib import Path

from kernelwright.devices.virtual_gpu.extensions import Extensions

FLOATS = 64


def main(path, name, calls, *images):
    extensions, runtime = Extensions(), ctypes.CDLL("libcudart.so.13")
    array, values = ctypes.c_void_p(), (ctypes.c_float * (FLOATS + 8))()
    size = ctypes.c_size_t(ctypes.sizeof(values))
    assert runtime.cudaMalloc(ctypes.byref(array), size) == 0
    for _ in range(int(calls)):
        extensions.offer_images([Path(image).read_bytes() for image in images])
        library = ctypes.CDLL(path)
        assert runtime.cudaMemset(array, 0, size) == runtime.cudaDeviceSynchronize() == 0
        extensions.begin_call()
        getattr(library, name)(ctypes.c_void_p(extensions.narrow(array.value, 4 * FLOATS, "x")))
        runtime.cudaDeviceSynchronize()
        outcome = extensions.call_outcome()
        runtime.cudaMemcpy(values, array, size, 2)
        print(json.dumps(outcome | {"x": values[:FLOATS]}), flush=True)
        ctypes.CDLL(None).dlclose(ctypes.c_void_p(library._handle))


if __name__ == "__main__":
    main(*sys.argv[1:])
