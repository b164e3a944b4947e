"""CUDA's and OpenCL's additions to C, blanked so that a C or C++ grammar reads the rest. Offsets stay valid."""

from __future__ import annotations

import re

PARENTHESES = r"\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*\)"
LAUNCH = re.compile(r"<<<[^;]*?>>>(?=\s*\()")
_ADDITIONS = {
    "cuda": re.compile(
        r"\b__(?:global|device|host|shared|constant|managed|forceinline|noinline|grid_constant|restrict)__\b"
        rf"|\b__(?:launch_bounds|cluster_dims|maxnreg)__\s*{PARENTHESES}|{LAUNCH.pattern}"
    ),
    "opencl": re.compile(
        r"\b(?:__)?(?:kernel|global|local|constant|private|generic|read_only|write_only|read_write)\b"
        rf"|\b__attribute__\s*(?=\(\(\s*(?:reqd_|work_group|vec_type|opencl_|intel_)){PARENTHESES}"
    ),
}
ENTRY_MARK = {"cuda": re.compile(r"\b__global__\b"), "opencl": re.compile(r"\b(?:__)?kernel\b")}


def as_plain_c(text: str, language: str) -> str:
    if language not in _ADDITIONS:
        return text
    return _ADDITIONS[language].sub(lambda match: re.sub(r"[ -~]", " ", match[0]), text)
