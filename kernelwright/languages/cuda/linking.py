"""What a launcher is linked with, and which of that it calls: read from its symbols, never from its text."""

from __future__ import annotations

import functools
import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from kernelwright.devices.elf import Elf, read_elf

_STREAM_CALLS = ("cudaMallocAsync", "cudaFreeAsync", "cudaLaunchKernel", "__cudaLaunchKernel")
_START_THREAD = "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE"
WRAPPED = (
    *("exit", "pthread_create", "pthread_join", _START_THREAD, "_ZNSt6thread4joinEv"),
    *("cudaMalloc", "cudaMallocManaged", "cudaMallocPitch", "cudaFree", "cudaSetDevice"),
    *(name + suffix for name in _STREAM_CALLS for suffix in ("", "_ptsz")),
)
"""The functions that devices/cuda/watch.cpp stands in for."""
_LANGUAGE = re.compile(
    r"c|c_nonshared|m|m-[\d.]+|mvec|stdc\+\+|stdc\+\+_nonshared|gcc|gcc_s|gomp|pthread|rt|dl|atomic|ld-linux.*"
    r"|cudart|cudadevrt"
)
"""The libraries that any CUDA program has."""
_OF_THE_LINKER = re.compile(r"|_ITM_\w+|__gmon_start__|_ZGTt\w+")
_BY_NAME = {
    "dl": re.compile(r"(?:__libc_)?dl(?:m?open|v?sym|_iterate_phdr)\w*"),
    "cuda": re.compile(r"cudaGetDriverEntryPoint\w*|cudaGetExportTable"),
}
"""These reach any library, or any call of the driver, with no symbol to show for it."""
_UNWATCHED = re.compile(
    r"_{0,2}(?:v?fork|Fork|clone\d?|system|popen|posix_spawnp?|exec[lv]p?e?|daemon|thrd_create"
    r"|syscall|(?:bsd_|sysv_)?signal|sigaction|sigset|timer_create|setitimer|u?alarm"
    r"|aio_\w+|lio_listio\w*|ZNSt6thread15_M_start_thread\w+)"
)
_NVIDIA = re.compile(
    r"(?i)\b(cublasLt|cublas|cudnn|cufft|curand|cusparseLt|cusparse|cusolver|cutensor|nccl|nvrtc|nvjpeg|nvToolsExt)"
)
_MISSING = re.compile(
    r"undefined reference to [`'](\w+)|cannot find -l(\w+)|error: ([\w/.]+): No such file"
    r'|identifier "(\w+)" is undefined'
)


def library_name(given: str) -> str:
    """`cublas`, of `-lcublas`, `cuBLAS` or `/lib/libcublas.so.13`."""
    name = Path(given.removeprefix("-l").removeprefix(":")).name
    return re.sub(r"^lib(?=.)|(?:_static)?(?:\.so(?:\.\d+)*|\.a)?$", "", name).lower()


def link_flags(flags: Sequence[str], allowed: Sequence[str], folders: Sequence[Path]) -> list[str]:
    """With the runtime and the allowed libraries. Wheels hold only `libcublas.so.13`, which -lcublas would miss."""

    def found(name: str) -> Iterator[str]:
        paths = (path for folder in folders for path in sorted(folder.glob("lib*")) if ".so" in path.suffixes)
        return (f"-l:{path.name}" for path in paths if library_name(path.name) == library_name(name))

    def resolved(flag: str) -> str:
        if not re.fullmatch(r"-l[\w+-]+", flag) or flag.endswith("_static") or _LANGUAGE.fullmatch(flag[2:]):
            return flag
        # One of NVIDIA's that is not installed is missed only if the launcher reaches it.
        return next(found(flag), "" if _NVIDIA.match(flag[2:]) else flag)

    more = [next(found(name), "") for name in allowed if not _LANGUAGE.fullmatch(name)]
    return list(filter(None, (*map(resolved, flags), *more, next(found("cudart"), "-lcudart"))))


def libraries_called(binary: Elf, link_map: str) -> dict[str, tuple[str, Path | None]]:
    """By name, each library beyond the language's own: one thing that is called in it, and its file."""
    called: dict[str, tuple[str, Path | None]] = {}
    shared = [Path(path) for path in dict.fromkeys(re.findall(r"(?m)^LOAD (/.*)", link_map))]
    for symbol in sorted(binary.imports - {f"__wrap_{name}" for name in WRAPPED}):
        by_name = next((name for name, pattern in _BY_NAME.items() if pattern.fullmatch(symbol)), None)
        path = next((path for path in shared if symbol in _shared(path).exports), None)
        if by_name or not (path or _OF_THE_LINKER.fullmatch(symbol)):
            called.setdefault(by_name or "dl", (symbol, None))
        elif path and not _LANGUAGE.fullmatch(library_name(path.name)):
            called.setdefault(library_name(path.name), (symbol, path))
    kept = link_map.partition("\nLinker script and memory map")[2]
    for archive, member in re.findall(r"(?m)^ \.text\S*\s+0x\w+ +0x\w+ (.*\.a)\((.*)\)$", kept):
        if not _LANGUAGE.fullmatch(library_name(archive)):
            called.setdefault(library_name(archive), (member, Path(archive)))
    return called


def idle_flags(flags: Sequence[str], called: Container[str]) -> list[str]:
    """Those for NVIDIA's libraries that are not called. For code that it has dropped, the linker still loads them."""
    libraries = (flag for flag in flags if flag.startswith("-l") and _NVIDIA.match(library_name(flag)))
    return [flag for flag in libraries if library_name(flag) not in called and ".so" in flag]


def unwatched_calls(binary: Elf) -> tuple[str, ...]:
    """Those that start work which nothing could wait for, or that go round our stand-ins."""
    return tuple(sorted(name for name in binary.imports if _UNWATCHED.fullmatch(name) or name in WRAPPED))


def has_device_code(library: Path) -> bool:
    return bool(_shared(library).sections.keys() & {".nv_fatbin", "__nv_relfatbin"})


def missing_library(message: str) -> str | None:
    """The one of NVIDIA's whose header or symbols a failed build lacks."""
    names = (_NVIDIA.match("".join(groups)) for groups in _MISSING.findall(message))
    return next((found[1].lower() for found in names if found), None)


@functools.lru_cache(maxsize=64)
def _shared(path: Path) -> Elf:
    return read_elf(path)
