"""What this machine's processor is."""

from __future__ import annotations

import functools
import os
import re
from pathlib import Path

NATIVE = "-march=native" if os.uname().machine == "x86_64" else "-mcpu=native"
_NOTABLE = ("sse4_2", "avx", "avx2", "fma", "f16c", "avx512f", "avx512bw", "avx512_vnni", "asimd", "sve", "sve2")


def usable_cores() -> int:
    """The cores that we may run on, within a container's quota."""
    cores = len(os.sched_getaffinity(0))
    quota = re.fullmatch(r"(\d+) (\d+)", _read(Path("/sys/fs/cgroup/cpu.max")))
    return max(1, min(cores, int(quota[1]) // int(quota[2]))) if quota else cores


@functools.cache
def memory_bytes() -> int:
    """The machine's, within a container's quota."""
    total, quota = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), _read(Path("/sys/fs/cgroup/memory.max"))
    return min(total, int(quota)) if quota.isdigit() else total


def describe_cpu() -> dict[str, str]:
    info = _read(Path("/proc/cpuinfo"))
    name = re.search(r"^model name\s*: (.+)", info, re.MULTILINE)
    words = set(info.split())
    caches = [
        f"L{_read(folder / 'level')} {_read(folder / 'size')}"
        for folder in sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"))
        if _read(folder / "type") != "Instruction"
    ]
    return {
        "device": name[1] if name else os.uname().machine,
        "instruction_sets": " ".join([os.uname().machine, *(flag for flag in _NOTABLE if flag in words)]),
        "caches": ", ".join(caches),
    }


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
