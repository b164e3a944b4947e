"""What the stand-ins for the driver, pycuda and cupy share: a pretend device, whose memory is the host's.

It cannot run a cubin. Whatever it is given, it acts out the kernel in test_cuda_device.py, or our own helpers.
"""

import ctypes
import os
import struct
import time

import numpy as np

NAME, ADDRESS, DRIVER_VERSION, CAPABILITY = "Pretend GPU", "0000:01:00.0", 13000, (8, 0)
UNITS, THREADS, BLOCK, SHARED, REGISTERS, CACHE = 4, 1024, (1024, 1024, 64), 101376, 65536, 4096
if "old" in os.environ.get("CUDA_PATH", ""):  # one of the few variables that reach a driver
    DRIVER_VERSION = 12040
MEMORY = 2**28
ATTRIBUTES = {1: THREADS, **dict(enumerate(BLOCK, 2)), 12: REGISTERS, 16: UNITS, 38: CACHE, 75: 8, 76: 0, 97: SHARED}
"""By their numbers in CUdevice_attribute."""
PARAMETERS = struct.Struct("<QQi12x4f")
"""As CUDA lays them out: the float4 is aligned to 16 bytes."""
FAULT, OVERRUN = 13.0, 14.0
"""Values of shift.w on which the kernel misbehaves."""
_memory = {}
handles = {}


def handle(value):
    handles[id(value)] = value
    return id(value)


def load_at(address):
    """An ELF file ends with the later of its two tables."""
    programs, sections, _, _, *sizes = struct.unpack_from("QQIH4H", ctypes.string_at(address, 64), 32)
    module = Module()
    module.load(ctypes.string_at(address, max(programs + sizes[0] * sizes[1], sections + sizes[2] * sizes[3])))
    return handle(module)


def digest_rows(memory, table, key, rows):
    for row in np.ctypeslib.as_array((ctypes.c_uint64 * 3 * rows).from_address(table)):
        data = ctypes.string_at(memory + int(row[0]), int(row[1]))
        words = np.frombuffer(data + bytes(-len(data) % 8), np.uint64)
        words = words + np.arange(1, words.size + 1, dtype=np.uint64) * np.uint64(key)
        for shift, factor in ((32, 0xBF58476D1CE4E5B9), (29, 0x94D049BB133111EB), (32, 1)):
            words = (words ^ words >> np.uint64(shift)) * np.uint64(factor)
        row[2] = np.bitwise_xor.reduce(words)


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

    def run_at(self, grid, block, addresses, shared_bytes):
        sizes = {"kernelwright_pause": (), "kernelwright_digest": (8, 8, 8, 8)}.get(self.name, (8, 8, 4, 16))
        places = (ctypes.c_void_p * len(sizes)).from_address(addresses or 1)
        self.run_with(grid, block, list(map(ctypes.string_at, places, sizes)), shared_bytes)

    def run_with(self, grid, block, values, shared_bytes):
        padding = bytes(12) if self.name != "kernelwright_digest" else b""
        self.run(grid, block, b"".join([*values[:3], padding, *values[3:]]), shared_bytes)

    def run(self, grid, block, parameters, shared_bytes):
        if Kernel.is_dead or shared_bytes > self.allowed_shared_bytes:
            raise RuntimeError("invalid argument")
        if self.name == "kernelwright_pause":
            return
        if self.name == "kernelwright_digest":
            digest_rows(*struct.unpack("4Q", parameters)[:3], grid[1])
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
