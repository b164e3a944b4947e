"""Names what the host backend lacks, so that a kernel which needs it is not blamed."""

from __future__ import annotations

import re

from kernelwright.devices.base import UnsupportedError

_FEATURES = {
    "tensor cores (wmma)": r"wmma\s*::|mma_sync\b",
    "CUB": r"cub\s*::",
    "Thrust": r"thrust\s*::",
    "CUTLASS": r"(?:cutlass|cute)\s*::",
    "libcu++ (the cuda:: namespace)": r"cuda\s*::",
    "cuRAND": r"curand\w*",
    "cuComplex": r"cu(?:Float|Double)?Complex\b",
    "textures and surfaces": r"(?:tex|surf)(?:[123]D|Cubemap)\w*|cuda(?:Texture|Surface)Object_t\b|texture\s*<",
    "asynchronous copies": r"__pipeline_\w+|memcpy_async\b",
    "thread block clusters": r"__cluster\w+|this_cluster\b",
    "8-bit and narrower floats": r"__nv_fp[468]\w*",
    "dynamic parallelism": r"\w+\s*(?:<[^;<>]*>\s*)?<<<",
    "the runtime API in device code": r"cuda[A-Z]\w*\s*\(",
}
_DECLARED_LACK = re.compile(r"kernelwright lacks '([^']+)'")
_UNKNOWN_NAME = re.compile(
    r"error: (?:'(\w+)' (?:was not declared|is not a member|does not name|has not been)"
    r"|.*(?:undeclared identifier|member named|unknown type name|no arguments to) '(\w+)')"
)
_LOOKS_LIKE_CUDA = re.compile(
    r"__\w+|CUDART_\w+|clock64|h2?[a-z]+_approx|(?:make_)?\w+4_(?:16|32)a"
    r"|(?:erfc?inv|erfcx|normcdfinv|r?norm(?:4d)?|cyl_bessel_i[01])f?"
)
_OF_GROUPS = re.compile(r"error: .*(?:member of|in(?: namespace)?|'(?:const )?(?:class|struct)) '?cooperative_groups")


def unsupported(feature: str) -> UnsupportedError:
    return UnsupportedError(feature, "cuda_host", "It emulates CUDA on the processor; check this kernel on a GPU.")


def lacking_feature(device_code: str, messages: str, is_valid_cuda: bool) -> str | None:
    """Why the host's compiler failed with `messages`, unless the source itself may be at fault."""
    for feature, pattern in _FEATURES.items():
        if re.search(rf"\b(?:{pattern})", device_code):
            return feature
    if declared := _DECLARED_LACK.search(messages):
        return declared[1]
    first_error = next((line for line in messages.splitlines() if re.search("error|undefined", line)), messages)
    unknown = _UNKNOWN_NAME.search(first_error)
    name = (unknown[1] or unknown[2]) if unknown else ""
    if name and (is_valid_cuda or _LOOKS_LIKE_CUDA.fullmatch(name) or _OF_GROUPS.search(first_error)):
        return f"'{name}'"
    return f"something that nvcc accepts ({first_error})" if is_valid_cuda else None
