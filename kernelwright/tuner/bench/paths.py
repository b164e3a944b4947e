"""Kernel Tuner compiles in the working folder, and we in a sandbox's. This makes paths mean the same in both."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from kernelwright.devices.cpu.facts import memory_bytes
from kernelwright.kernel.source import INCLUDE
from kernelwright.sandbox.policy import MIB, BuildSettings, Limits
from kernelwright.tuner.bench.values import Instance

_SPELLINGS = {"--include-path": "-I", "--library-path": "-L", "--pre-include": "-include"}
_WITH_A_PATH = re.compile(
    r"(-[IL]|-i(?:quote|system|dirafter|nclude|macros)|--include-path|--library-path|--pre-include)[= ]*(.*)", re.DOTALL
)
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH")
_MAX_HEADERS = 2000


def search_paths() -> dict[str, str]:
    """The variables that lead to headers and libraries."""
    given = {name: os.environ[name] for name in _SEARCH_PATHS if os.environ.get(name)}
    return {name: ":".join(map(os.path.abspath, value.split(":"))) for name, value in given.items()}


def folders_in(variables: dict[str, str]) -> list[Path]:
    return [Path(folder) for value in variables.values() for folder in value.split(":")]


def settings_for(options: Sequence[str], sample: Instance | None, folder: Path) -> BuildSettings:
    """With absolute paths, and no limit that a user's own code is likely to meet. `folder` is ours."""
    flags = tuple(_absolute(options))
    named = [*(path for flag in flags for path in paths_in(flag)), *folders_in(search_paths())]
    texts = [sample.source, *sample.files.values()] if sample else []
    texts += [f'#include "{path}"' for path in named if path.is_file() and path.suffix.startswith((".h", ".c"))]
    readable = [Path.cwd(), folder, *named, *_header_folders(texts, [Path.cwd(), *named])]
    limits = Limits(
        memory_mb=3 * memory_bytes() // 4 // MIB, processes=256, threads=8192, output_mb=64, scratch_mb=4096
    )
    return BuildSettings(limits, flags, readable=tuple(dict.fromkeys(readable)))


def paths_in(flag: str) -> list[Path]:
    """The files and folders that an absolute flag names, such as -I/a or -Wl,-rpath,/a:/b."""
    parts = re.split(r"[,:=]", flag[flag.find("/") :]) if "/" in flag and not flag.startswith("-D") else []
    return [Path(part) for part in parts if part.startswith("/") and os.path.exists(part)]


def whole_source(instance: Instance, folder: Path) -> str:
    """It names a copy in `folder` of each secondary source."""
    source = instance.source
    for name, text in instance.files.items():
        data = text.encode(errors="replace")
        copy = folder / (hashlib.sha256(data).hexdigest()[:32] + Path(name).suffix)
        # Never emptied, because a compiler may be reading the same text for another instance.
        with open(os.open(copy, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(data)
        source = source.replace(name, str(copy))
    return source


def _absolute(options: Sequence[str]) -> Iterator[str]:
    words = iter(map(str, options))
    for word in words:
        if found := _WITH_A_PATH.fullmatch(word):
            option, path = _SPELLINGS.get(found[1], found[1]), found[2] or next(words, "")
            # A forced header that is not here is left to the search path.
            is_searched = option in ("-include", "-imacros") and not os.path.exists(path)
            yield option + (path if is_searched else os.path.abspath(path))
        elif found := re.fullmatch(r"(@|-Wl,-rpath[,=]|)([^-$].*)", word):
            is_path = os.path.isfile(found[2]) or (found[1] and os.path.isdir(found[2]))
            yield found[1] + os.path.abspath(found[2]) if is_path else word
        else:
            yield word


def _header_folders(texts: Sequence[str], roots: Sequence[Path]) -> list[Path]:
    """Of the headers that these lead to, which `..`, a link or an absolute name may put anywhere."""
    pending, found = [(text, roots[0]) for text in texts], dict[Path, None]()
    while pending and len(found) < _MAX_HEADERS:
        text, own = pending.pop()
        for name in INCLUDE.findall(text):
            header = next((root / name for root in (own, *roots) if os.path.isfile(root / name)), None)
            if header and header.resolve() not in found:
                found[header.resolve()] = None
                with suppress(OSError):
                    pending.append((header.read_text(errors="replace"), header.parent))
    return [header.parent for header in found]
