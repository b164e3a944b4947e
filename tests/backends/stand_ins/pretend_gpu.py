"""What the stand-ins for pycuda and cupy share: a pretend device, whose memory is the host's.

It cannot run a cubin. Whatever it is given, it acts out the kernel in test_cuda_device.py.
"""

import ctypes
import struct
import time

import numpy as np

NAME, ADDRESS, DRIVER_VERSION, CAPABILITY = "Pretend GPU", "0000:01:00.0", 12040, (8, 0)
UNITS, THREADS, BLOCK, SHARED, REGISTERS, CACHE = 4, 1024, (1024, 1024, 64), 101376, 65536, 4096
PARAMETERS = struct.Struct("<QQi12x4f")
"""As CUDA lays them out: the float4 is aligned to 16 bytes."""
FAULT, OVERRUN = 13.0, 14.0
"""Values of shift.w on which the kernel misbehaves."""
_memory = {}


def allocate(size):
    block = np.zeros(size, np.uint8)
    _memory[block.ctypes.data] = block
    return block.ctypes.data


def free(address):
    del _memory[address]


def floats(address, count):
    return np.ctypeslib.as_array((ctypes.c_float * count).from_address(address))


class Module:
    def load(self, cubin):
        assert cubin.startswith(b"\x7fELF")
        self.cubin, self.gain = cubin, allocate(4)

    def find(self, symbol):
        if b"\0" + symbol.encode() + b"\0" not in self.cubin:
            raise RuntimeError(f"named symbol not found: {symbol}")
        return self.gain


class Kernel:
    is_dead = False

    def __init__(self, module, name):
        module.find(name)
        self.module, self.name, self.allowed_shared_bytes = module, name, 48 * 1024

    def run(self, grid, block, parameters, shared_bytes):
        if Kernel.is_dead or shared_bytes > self.allowed_shared_bytes:
            raise RuntimeError("invalid argument")
        if self.name == "kernelwright_pause":
            return
        out, x, n, *shift = PARAMETERS.unpack(parameters)
        if shift[3] == FAULT:
            Kernel.is_dead = True
            raise RuntimeError("an illegal memory access was encountered")
        count = min(n, grid[0] * block[0]) + (shift[3] == OVERRUN)
        with np.errstate(all="ignore"):
            floats(out, count)[:] = floats(self.module.gain, 1) * floats(x, count) + np.float32(shift[1])


class Event:
    def record(self):
        self.milliseconds = 1e3 * time.perf_counter()

    def synchronize(self):
        assert self.milliseconds
