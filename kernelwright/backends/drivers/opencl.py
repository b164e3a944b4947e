"""Compiles and launches OpenCL kernels with pyopencl."""

import base64
import contextlib
import ctypes
import hashlib
import os
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from . import pocl
from .memory import allow_only, map_arena

_LEAST_FLUSH_BYTES = 128 * 2**20


def preload() -> None:
    """Links PoCL and its LLVM without starting them: their threads would not survive a fork."""
    for vendor in Path(os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors")).glob("*pocl*.icd"):
        with contextlib.suppress(OSError):
            ctypes.CDLL(vendor.read_text().strip())


def _all_devices() -> list[Any]:
    found = []
    with contextlib.suppress(cl.Error):  # having no platform is an error to OpenCL
        for platform in cl.get_platforms():
            with contextlib.suppress(cl.Error):
                found += platform.get_devices()
    return found


class Driver:
    def __init__(self, arena_fd: int) -> None:
        warnings.simplefilter("ignore")
        self._arena_fd = arena_fd
        self._kernel: Any = None
        self._mirror: Any = None

    def devices(self) -> dict[str, Any]:
        described = [
            {
                "name": device.name.strip(),
                "is_cpu": bool(device.type & cl.device_type.CPU),
                "driver": f"{device.platform.name.strip()} {device.driver_version.strip()}",
                "version": device.version.strip(),
                "units": device.max_compute_units,
                "most_threads": device.max_work_group_size,
                "largest_block": device.max_work_item_sizes[:3],
                "most_shared_bytes": device.local_mem_size,
            }
            for device in _all_devices()
        ]
        return {"devices": described}

    def open(self, number: int, name: str) -> None:
        """Numbers shift where the sandbox hides the GPUs, so the name decides."""
        found = _all_devices()
        self._device = next(device for device in found[number:] + found if device.name.strip() == name)
        self._context = cl.Context([self._device])
        self._queue = cl.CommandQueue(self._context, properties=cl.command_queue_properties.PROFILING_ENABLE)

    def compile(
        self, code: str, entry: str, options: list[str], block: list[int], wide: bool, placeholder: str | None
    ) -> dict[str, Any]:
        """There is a `placeholder` for PoCL only."""
        program = cl.Program(self._context, code)
        try:
            program.build(options, cache_dir=False)
        except cl.Error as error:
            return {"messages": str(error)}
        kernel, variant = cl.Kernel(program, entry), pocl.variant_name(block, wide)
        facts = cl.kernel_work_group_info

        def read_binary() -> bytes:
            return bytes(program.get_info(cl.program_info.BINARIES)[0])

        binary = pocl.binary_of(entry, variant, placeholder, read_binary) if placeholder else read_binary()
        return {
            "binary": base64.b64encode(binary).decode(),
            "digest": pocl.code_digest(entry, variant, binary) or hashlib.sha256(binary).hexdigest(),
            "shared_bytes": kernel.get_work_group_info(facts.LOCAL_MEM_SIZE, self._device),
            "most_threads": kernel.get_work_group_info(facts.WORK_GROUP_SIZE, self._device),
            "required_block": kernel.get_work_group_info(facts.COMPILE_WORK_GROUP_SIZE, self._device),
        }

    def load(self, binary: str, entry: str) -> None:
        program = cl.Program(self._context, [self._device], [base64.b64decode(binary)]).build(cache_dir=False)
        self._kernel = cl.Kernel(program, entry)
        pocl.serve_small_grids_too(entry)

    def map(self, size: int, accessible: list[list[int]] | None) -> None:
        """With `accessible`, the kernel works on the arena itself. Without, on a copy in the device's memory."""
        self._arena = map_arena(self._arena_fd, size)
        if accessible is not None:
            allow_only(self._arena, accessible)
        elif self._mirror is None or self._mirror.size < size:
            self._mirror = None
            self._mirror = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, size)

    def go(self, calls: list[dict[str, Any]], cold: bool) -> dict[str, Any]:
        started, cpu_started = time.perf_counter(), time.process_time()
        if self._mirror is not None:
            cl.enqueue_copy(self._queue, self._mirror, self._arena)
            if cold:
                self._flush_caches()
        arguments = [[self._argument(*argument) for argument in call["arguments"]] for call in calls]
        events = [self._enqueue(call, values) for call, values in zip(calls, arguments, strict=True)]
        self._queue.finish()
        seconds = [(event.profile.end - event.profile.start) / 1e9 for event in events]
        if self._mirror is not None:
            cl.enqueue_copy(self._queue, self._arena, self._mirror)
        return {"seconds": seconds, "whole": time.perf_counter() - started, "cpu": time.process_time() - cpu_started}

    def retire(self) -> None:
        self._kernel = self._mirror = None

    def _argument(self, kind: str, offset: int, size: int) -> Any:
        if kind == "local":
            return cl.LocalMemory(max(size, 1))
        if kind == "scalar":
            return self._arena[offset : offset + size].tobytes()
        size = max(size, 1)  # OpenCL has no empty buffer
        if self._mirror is not None:
            return self._mirror.get_sub_region(offset, size)
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
        return cl.Buffer(self._context, flags, hostbuf=self._arena[offset : offset + size])

    def _enqueue(self, call: dict[str, Any], arguments: list[Any]) -> Any:
        for position, argument in enumerate(arguments):
            self._kernel.set_arg(position, argument)
        items = [blocks * size for blocks, size in zip(call["grid"], call["block"], strict=True)]
        if not all(items):
            return cl.enqueue_marker(self._queue)
        rank = max((axis + 1 for axis in (1, 2) if items[axis] > 1), default=1)
        return cl.enqueue_nd_range_kernel(self._queue, self._kernel, items[:rank], call["block"][:rank])

    def _flush_caches(self) -> None:
        size = min(max(2 * self._device.global_mem_cache_size, _LEAST_FLUSH_BYTES), self._device.max_mem_alloc_size)
        filler = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, size)
        cl.enqueue_fill_buffer(self._queue, filler, np.uint8(0), 0, size).wait()
