"""Turns flags that were written for nvcc into NVRTC's."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

_WITH_A_VALUE = re.compile(
    r"-[DUILl]|--?std|-ccbin|--compiler-bindir|-X(?:compiler|linker|ptxas)|--(?:compiler|linker|ptxas)-options"
    r"|--?maxrregcount|--?cudart|--?default-stream|--threads|-t|-x|--?Werror"
)
_FOR_THE_HOST = re.compile(
    r"-l(?!ineinfo$).*|-[OLW].*|-f(?!mad|tz).*|-m(?!axrregcount|inimal).*|-g\d?|-t=?\d+|-x=.*|-pthread|-pedantic|-pg"
    r"|(?:-ccbin|--compiler-bindir|-Xcompiler|-Xlinker|--(?:compiler|linker)-options|--?cudart|--?default-stream)=.*"
    r"|--?(?:expt-.*|extended-lambda|allow-unsupported-compiler|threads=.*|Werror=.*|res-usage|resource-usage|debug)"
)
"""They change nothing in device code, and NVRTC refuses them."""
_STANDARD = re.compile(r"--?std=(?:c|gnu)\+\+(\w\w)")
_BEFORE_20 = ("98", "03", "0x", "11", "1y", "14", "1z", "17")


def for_nvrtc(flags: Sequence[str]) -> list[str]:
    """Each is one word. Any that we do not know stays, so that NVRTC refuses it and nvcc gets its turn."""
    kept = []
    for flag in joined(flags):
        if standard := _STANDARD.fullmatch(flag):
            # It has nothing after C++20, and libcu++ nothing before C++17.
            kept.append("-std=c++17" if standard[1] in _BEFORE_20 else "-std=c++20")
        elif not _FOR_THE_HOST.fullmatch(flag):
            kept.append(flag)
    return kept


def joined(flags: Sequence[str]) -> Iterator[str]:
    words = iter(flags)
    for flag in words:
        if _WITH_A_VALUE.fullmatch(flag):
            yield flag + ("" if flag[1:] in "DUILl" else "=") + next(words, "")
        else:
            yield flag
