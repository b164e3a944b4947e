"""Compiles and launches OpenCL kernels with pyopencl, inside the sandbox."""

import base64
import contextlib
import ctypes
import hashlib
import mmap
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from kernelwright.devices.driver import Driver
from kernelwright.devices.opencl import pocl

_MIN_FLUSH_BYTES = 128 * 2**20
_mprotect = ctypes.CDLL(None).mprotect
_mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


def preload() -> None:
    """Links PoCL and its LLVM without starting them: their threads would not survive a fork."""
    for vendor in Path(os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors")).glob("*pocl*.icd"):
        with contextlib.suppress(OSError):
            ctypes.CDLL(vendor.read_text().strip())


def _all_devices() -> dict[str, Any]:
    """By PLATFORM:DEVICE."""
    found: dict[str, Any] = {}
    with contextlib.suppress(cl.Error):  # having no platform is an error to OpenCL
        for number, platform in enumerate(cl.get_platforms()):
            with contextlib.suppress(cl.Error):
                found |= {f"{number}:{n}": device for n, device in enumerate(platform.get_devices())}
    return found


def _pci_address(device: Any) -> str:
    """As CUDA spells it, so that both take one lock. Only NVIDIA's driver tells."""
    with contextlib.suppress(cl.Error, AttributeError):
        return f"{device.pci_domain_id_nv:04x}:{device.pci_bus_id_nv:02x}:{device.pci_slot_id_nv >> 3:02x}.0"
    return ""


class Service(Driver):
    """Kernels work on buffers of the device's own; or, after `map`, on the shared file in place."""

    _context: Any = None
    _arena: Any = None

    def __init__(self, shared_fd: str = "-1") -> None:
        super().__init__(shared_fd)
        warnings.simplefilter("ignore")

    def devices(self) -> dict[str, Any]:
        described = [
            {
                "name": device.name.strip(),
                "is_cpu": bool(device.type & cl.device_type.CPU),
                "driver": f"{device.platform.name.strip()} {device.driver_version.strip()}",
                "version": device.version.strip(),
                "units": device.max_compute_units,
                "max_threads": device.max_work_group_size,
                "max_block": device.max_work_item_sizes[:3],
                "max_shared_bytes": device.local_mem_size,
                "memory_bytes": device.global_mem_size,
                "max_buffer_bytes": device.max_mem_alloc_size,
                "address": _pci_address(device),
                "position": position,
                "details": {
                    "platform_name": device.platform.name,
                    "platform_version": device.platform.version,
                    "device_name": device.name,
                    "device_version": device.version,
                    "opencl_c_version": device.opencl_c_version,
                    "driver_version": device.driver_version,
                },
            }
            for position, device in _all_devices().items()
        ]
        return {"devices": described}

    def open(self, number: int, name: str) -> None:
        """Numbers shift where the sandbox hides the GPUs, so the name decides."""
        if self._context:
            return
        found = list(_all_devices().values())
        self._device = next(device for device in found[number:] + found if device.name.strip() == name)
        self._context = cl.Context([self._device])
        self._queue = cl.CommandQueue(self._context, properties=cl.command_queue_properties.PROFILING_ENABLE)

    def warm_up(self) -> None:
        cl.Program(self._context, "__kernel void k(__global int *a) { *a = get_global_id(0); }").build(cache_dir=False)

    def compile(
        self, code: str, options: list[str], kernels: dict[str, tuple[list[int], bool]], placeholder: str | None
    ) -> dict[str, Any]:
        """Each kernel comes with its block, and whether its grid is wide. There is a `placeholder` for PoCL only."""
        program = cl.Program(self._context, code)
        try:
            program.build(options, cache_dir=False)
        except cl.Error as error:
            return {"messages": str(error)}
        variants = {entry: pocl.variant_name(*launch) for entry, launch in kernels.items()}

        def read_binary() -> bytes:
            return bytes(program.get_info(cl.program_info.BINARIES)[0])

        binary = pocl.binary_of(variants, placeholder, read_binary) if placeholder else read_binary()
        digests = dict.fromkeys(kernels, hashlib.sha256(binary).hexdigest()) | pocl.code_digests(variants, binary)
        facts = {entry: {**self._usage(cl.Kernel(program, entry)), "digest": digests[entry]} for entry in kernels}
        return {"binary": base64.b64encode(binary).decode(), "kernels": facts}

    def map(self, size: int, region: list[int], accessible: list[list[int]]) -> None:
        """In the region, a kernel faults outside `accessible`. Each is an offset and a length."""
        if self._arena is None or self._arena.size < size:
            self._arena = np.frombuffer(mmap.mmap(self.shared_fd, size), np.uint8)
            _mprotect(self._arena.ctypes.data, size, 0)
        start = self._arena.ctypes.data
        _mprotect(start + region[0], min(region[1], self._arena.size - region[0]), 0)
        for offset, length in accessible:
            _mprotect(start + offset, length, mmap.PROT_READ | mmap.PROT_WRITE)
            self._arena[offset : offset + length : mmap.PAGESIZE].max(
                initial=0
            )  # so that no launch pays for page faults

    def allocate(self, size: int) -> Any:
        buffer = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, size)
        cl.enqueue_fill_buffer(self._queue, buffer, np.uint8(0), 0, 1).wait()  # drivers allocate at the first use
        return buffer

    def free(self, buffer: Any) -> None:
        buffer.release()

    def upload(self, buffer: Any, offset: int, data: Any) -> None:
        cl.enqueue_copy(self._queue, buffer, data, dst_offset=offset)

    def download(self, data: Any, buffer: Any, offset: int) -> None:
        cl.enqueue_copy(self._queue, data, buffer, src_offset=offset)

    def copy_on_device(self, target: Any, offset: int, source: Any, size: int) -> None:
        cl.enqueue_copy(self._queue, target, source, byte_count=size, dst_offset=offset)

    def finish(self) -> None:
        self._queue.finish()

    def load_program(self, binary: bytes, entry: str, alignments: list[int]) -> Any:
        kernel = cl.Kernel(cl.Program(self._context, [self._device], [binary]).build(cache_dir=False), entry)
        pocl.serve_small_grids_too(entry)
        return kernel

    def time_calls(self, program: Any, calls: list[dict[str, Any]], cold: bool) -> list[float]:
        if cold:
            self._flush_caches()
        arguments = [[self._argument(*argument) for argument in call["arguments"]] for call in calls]
        events = [self._enqueue(program, call, values) for call, values in zip(calls, arguments, strict=True)]
        self.finish()
        return [(event.profile.end - event.profile.start) / 1e9 for event in events]

    def _usage(self, kernel: Any) -> dict[str, Any]:
        facts = cl.kernel_work_group_info
        return {
            "shared_bytes": kernel.get_work_group_info(facts.LOCAL_MEM_SIZE, self._device),
            "max_threads": kernel.get_work_group_info(facts.WORK_GROUP_SIZE, self._device),
            "required_block": kernel.get_work_group_info(facts.COMPILE_WORK_GROUP_SIZE, self._device),
        }

    def _argument(self, kind: str, what: Any, offset: int = 0, size: int = 0) -> Any:
        if kind == "local":
            return cl.LocalMemory(max(what, 1))
        if kind == "null":
            return None
        if kind == "scalar":
            return bytes.fromhex(what)
        size = max(size, 1)  # OpenCL has no empty buffer
        if self._arena is None:
            return self.buffers[what].get_sub_region(offset, size) if offset else self.buffers[what]
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
        return cl.Buffer(self._context, flags, hostbuf=self._arena[offset : offset + size])

    def _enqueue(self, kernel: Any, call: dict[str, Any], arguments: list[Any]) -> Any:
        for position, argument in enumerate(arguments):
            kernel.set_arg(position, argument)
        items = [blocks * size for blocks, size in zip(call["grid"], call["block"], strict=True)]
        if not all(items):
            return cl.enqueue_marker(self._queue)
        rank = max((axis + 1 for axis in (1, 2) if items[axis] > 1), default=1)
        return cl.enqueue_nd_range_kernel(self._queue, kernel, items[:rank], call["block"][:rank])

    def _flush_caches(self) -> None:
        size = min(max(2 * self._device.global_mem_cache_size, _MIN_FLUSH_BYTES), self._device.max_mem_alloc_size)
        filler = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, size)
        cl.enqueue_fill_buffer(self._queue, filler, np.uint8(0), 0, size).wait()
