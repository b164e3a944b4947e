"""Reads a CUDA or OpenCL source with the host's preprocessor, so that no device or toolkit is needed."""

from __future__ import annotations

import re
from dataclasses import replace

from kernelwright.backends.base import BuildSettings
from kernelwright.backends.compiler import run_compiler
from kernelwright.kernel.geometry import Geometry, geometry_probe, read_geometry
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.parser import parse_signature
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source, without_comments
from kernelwright.sandbox.tools import find_compiler

_PREDEFINED = {
    "cuda": ("-D__CUDACC__", "-D__CUDA_ARCH__=800", "-D__cplusplus=201703L"),
    "opencl": ("-D__OPENCL_VERSION__=120", "-D__OPENCL_C_VERSION__=120", "-Dcl_khr_fp64"),
}


def describe(source: Source, name: str | None, settings: BuildSettings) -> Signature:
    return parse_signature(replace(source, text=expand_macros(source, source.text, settings)), name)


def geometry_of(kernel: Kernel, code: str, settings: BuildSettings) -> Geometry:
    """How `code`, which is `kernel` with some values for its knobs, asks to be launched."""
    expanded = expand_macros(kernel.source, code + geometry_probe(kernel.signature), settings)
    return read_geometry(expanded, kernel.signature)


def expand_macros(source: Source, code: str, settings: BuildSettings) -> str:
    """Without system headers: we know their types by name."""
    text = re.sub(r"(?m)^[ \t]*#[ \t]*(?:include|error|pragma|line)\b(?:\\\n|.)*", "", without_comments(code))
    defines = [flag for flag in settings.flags if flag.startswith(("-D", "-U"))]
    if not defines and "#" not in text:
        return text
    flags = ["-E", "-P", "-w", "-undef", "-nostdinc", "-o", "out", *_PREDEFINED[source.language], *defines]
    expanded = run_compiler(find_compiler(), replace(source, language="c"), text, flags, settings).output
    return expanded.decode(errors="replace")
