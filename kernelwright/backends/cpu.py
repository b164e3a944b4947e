"""What this machine's processor is."""

from __future__ import annotations

import os
import re
from pathlib import Path

_NOTABLE = ("sse4_2", "avx", "avx2", "fma", "f16c", "avx512f", "avx512bw", "avx512_vnni", "asimd", "sve", "sve2")


def usable_cores() -> int:
    """The cores that we may run on, within a container's quota."""
    cores = len(os.sched_getaffinity(0))
    quota = re.fullmatch(r"(\d+) (\d+)", _read(Path("/sys/fs/cgroup/cpu.max")))
    return max(1, min(cores, int(quota[1]) // int(quota[2]))) if quota else cores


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
