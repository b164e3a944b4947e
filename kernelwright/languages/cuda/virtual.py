"""Builds CUDA for the virtual GPU: as for a real one, and then from its PTX."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path

from kernelwright.devices.virtual_gpu.assembler import assemble, unsupported
from kernelwright.devices.virtual_gpu.device import VirtualGpu
from kernelwright.devices.virtual_gpu.ptx.syntax import RETURN_MARK
from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import without_comments
from kernelwright.languages.cuda.compiler import CudaCompiler
from kernelwright.languages.cuda.cubin import Cubin
from kernelwright.languages.cuda.target import Target
from kernelwright.sandbox.policy import BuildSettings

_NEWEST = Target(90, "a")
_RETURN = re.compile(r"\breturn\b(?=\s*(;|\(\s*void\s*\)))")
_OPEN_RETURN = re.compile(r"(?m)^[ \t]*#[ \t]*define\b(?:\\\n|.)*\breturn[ \t]*$")
"""A macro that ends in `return`. Its semicolon stands elsewhere, so it cannot be marked."""
_BARRIER = re.compile(r"__syncthreads|\bsync\b")
_NEEDS_NEWER = re.compile(r"(?:Instruction|Feature|Modifier) '([^']+)' (?:not supported on|requires) \.target")
_OF_NEWER = re.compile(
    r"\.target|cluster|__CUDA_ARCH__|\bsm_?9\d|not_supported_before|Unresolved extern", re.IGNORECASE
)
_LACKING = {
    "dynamic parallelism": r"kernel launch (?:from|could not)|cudaLaunchDevice|__cudaCDP|cudaGetParameterBuffer",
    "cuRAND without the CUDA toolkit": r"\"curand\w*(?:\.h)?\"",
    "Thrust's algorithms without the CUDA toolkit": r"namespace \"thrust\" has no member",
}
"""By what the compiler's error says. The kernel may well be right."""


class VirtualCompiler(CudaCompiler):
    """NVIDIA's assembler still judges the PTX and counts its registers. Only its machine code goes unused."""

    def __init__(self, device: VirtualGpu, settings: BuildSettings, folder: Path) -> None:
        super().__init__(device, settings, folder)
        self._library, self._has_named_target = device.library, device.architecture is not None

    def _compile(self, kernel: Kernel, code: str, flags: tuple[str, ...]) -> tuple[Cubin, str]:
        marked = _with_marked_returns(code) if self._sees_every_return(code) else None
        cubin, compiler = self._for_some_target(kernel, marked or code, (*flags, "-lineinfo"))
        is_ours = kernel.source.path == str(self._device.helper_source)  # whose other kernel is launched too
        image = assemble(
            cubin.ptx, None if is_ours else cubin.entry, marked is not None, self._library, self.settings.limits
        )
        return replace(cubin, binary=image), compiler

    def _sees_every_return(self, code: str) -> bool:
        """A header in a folder of the user's may hold one. Local headers are part of `code` already."""
        included = re.findall(r'#\s*include\s*[<"]([^>"\n]{1,255})', code)
        return not any(os.path.isfile(folder / name) for folder in self.settings.folders("-I") for name in included)

    def _for_some_target(self, kernel: Kernel, code: str, flags: tuple[str, ...]) -> tuple[Cubin, str]:
        try:
            return self._cubins.compile(kernel, code, flags)
        except CandidateError as error:
            for feature, pattern in _LACKING.items():
                if re.search(rf"error.*(?:{pattern})", error.message):
                    raise unsupported(feature) from None
            if self._has_named_target or error.reason != "compile_error" or not _OF_NEWER.search(error.message):
                raise
        try:
            cubin, compiler = self._cubins.compile(kernel, code, flags, _NEWEST)
        except CandidateError as error:
            if newer := _NEEDS_NEWER.search(error.message):
                raise unsupported(newer[1]) from None
            raise
        return cubin, f"{compiler}, for {_NEWEST}, as it needs more than {self._cubins.target}"


def _with_marked_returns(code: str) -> str | None:
    """PTX does not tell a thread that returns before a barrier, as it may, from one that branches around it.

    The mark is a comment, and every line keeps its number. None if there is no barrier, or an unmarkable return.
    """
    plain = without_comments(code, strings_too=True)
    if not _BARRIER.search(plain) or _OPEN_RETURN.search(plain):
        return None
    for found in reversed(list(_RETURN.finditer(plain))):
        end = plain.find(";", found.end()) + 1
        code = f'{code[: found.start()]}{{ asm volatile("{RETURN_MARK}"); {code[found.start() : end]} }}{code[end:]}'
    return code
