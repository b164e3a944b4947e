"""Builds CUDA for the emulator, and asks nvcc, where there is one, whether it is valid CUDA."""

from __future__ import annotations

import functools
import logging
import re
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from kernelwright.devices.cpu.worker import build_runner
from kernelwright.devices.cuda.limits import require_cuda_block
from kernelwright.devices.program import Program, Runtime, Variant
from kernelwright.devices.virtual_gpu.device import EmulatedProgram
from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source
from kernelwright.languages.base import Compiler
from kernelwright.languages.c.entry import ENTRY
from kernelwright.languages.cuda.cubin import require_room
from kernelwright.languages.cuda.emulated.gaps import lacking_feature, unsupported
from kernelwright.languages.cuda.emulated.host_compiler import EMULATED, OPTIMISED, HostCompiler
from kernelwright.languages.cuda.nvcc import find_nvcc
from kernelwright.languages.cuda.target import split_target
from kernelwright.languages.preprocess import Preprocessor
from kernelwright.sandbox.compiler import compiler_paths, library_path
from kernelwright.sandbox.policy import BuildSettings, Policy

log = logging.getLogger(__name__)


class EmulatingCompiler(Compiler):
    """The host's compiler accepts more than nvcc does, so both are asked."""

    def __init__(self, settings: BuildSettings, folder: Path) -> None:
        super().__init__(settings, folder)
        self._compiler, self._nvcc = HostCompiler(settings, folder), find_nvcc()
        self._preprocessor = Preprocessor(settings, EMULATED.predefined)
        named, self._nvcc_flags = split_target(settings.flags)
        self._nvcc_target = named[-1] if named else EMULATED

    def describe(self, source: Source, name: str | None) -> Signature:
        return self._preprocessor.describe(source, name)

    def build(self, kernel: Kernel, code: str, variant: Variant) -> Program:
        geometry = self._preprocessor.geometry(kernel, code)
        require_cuda_block(geometry)
        with ThreadPoolExecutor(1) as pool:
            checked = pool.submit(self._is_valid_cuda, kernel, code, variant)
            binary = self._host_binary(kernel, code, variant, checked)
            checked.result()
        path, digest = self.stored(binary, str(geometry))
        return EmulatedProgram(
            path=path,
            entry=ENTRY,
            digest=digest,
            threaded=False,
            variant=variant,
            details={"launch": str(geometry)},
            runtime=self._runtime,
            geometry=geometry,
        )

    def remarks(self, kernel: Kernel, code: str) -> str:
        lines = re.findall(r"Used \d+ registers.*|\d+ bytes stack frame.*", self._ask_nvcc(kernel, code) or "")
        return "\n".join(lines) or "CUDA is emulated on the processor, so there is nothing to say of registers."

    def environment(self) -> dict[str, str]:
        return {
            "compiler": self._compiler.version,
            "compiler_flags": " ".join((*OPTIMISED, *self.settings.flags)),
            "nvcc": self._nvcc.version if self._nvcc else "not installed",
        }

    def _ask_nvcc(self, kernel: Kernel, code: str) -> str | None:
        """What the assembler says of the kernel, or None if nvcc cannot work here. Raises CandidateError."""
        if self._nvcc is None:
            return None
        try:
            return self._nvcc.compile(
                kernel.source, code, [kernel.name], self._nvcc_target, self._nvcc_flags, self.settings
            ).messages
        except CandidateError as error:
            require_room(error)
            if self._nvcc_works:
                raise
            return None

    @functools.cached_property
    def _nvcc_works(self) -> bool:
        assert self._nvcc
        try:
            self._nvcc.compile(
                Source("", "cuda", "empty.cu"), "__global__ void empty() {}", (), EMULATED, (), self.settings
            )
        except CandidateError as error:
            log.warning("Going on without %s, which fails even on an empty kernel. %s", self._nvcc.path, error.message)
            return False
        return True

    def _is_valid_cuda(self, kernel: Kernel, code: str, variant: Variant) -> bool:
        """False if nobody knows. Raises CandidateError if it is not."""
        return variant is Variant.PLAIN and self._ask_nvcc(kernel, code) is not None

    def _host_binary(self, kernel: Kernel, code: str, variant: Variant, is_valid_cuda: Future[bool]) -> bytes:
        device_code = ""
        try:
            translation = self._compiler.translate(kernel, code)
            device_code = translation.device_code
            if not translation.has_assembly:
                return self._compiler.compile(kernel, translation, variant)
        except CandidateError as error:
            if error.reason != "compile_error":
                raise
            feature = lacking_feature(device_code, error.message, is_valid_cuda.result())
            raise (unsupported(feature) if feature else error) from None
        is_valid_cuda.result()
        raise unsupported("inline PTX (asm)")

    @functools.cached_property
    def _runtime(self) -> Runtime:
        runner = build_runner()
        readable = [runner, self._compiler.runtime()[0], *compiler_paths(self._compiler.path, self.settings)]
        return Runtime(runner, Policy(self.settings.limits, readable, library_path(self._compiler.path)))
