"""CUDA with no GPU: each block's threads run as fibers on this machine's processor. It gives verdicts only."""

from __future__ import annotations

import functools
import hashlib
import re
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from kernelwright.backends import cuda_source
from kernelwright.backends.arena import Arena
from kernelwright.backends.base import CPU, Build, BuildSettings, Flavour, Worker
from kernelwright.backends.compiler import compiler_paths
from kernelwright.backends.cpu import describe_cpu, usable_cores
from kernelwright.backends.cuda_host_compiler import OPTIMISED, HostCompiler
from kernelwright.backends.cuda_host_gaps import lacking_feature, unsupported
from kernelwright.backends.cuda_host_nvcc import find_nvcc
from kernelwright.backends.cuda_host_worker import CudaHostWorker, HostBuild
from kernelwright.backends.native_worker import RUNNER_SOURCE, NativeWorker
from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source
from kernelwright.sandbox.policy import Policy
from kernelwright.sandbox.tools import build_tool


class CudaHostBackend:
    device_key = CPU
    can_time = False

    def __init__(self, settings: BuildSettings) -> None:
        self._settings = settings
        self._folder = tempfile.TemporaryDirectory(prefix="kernelwright-builds-")
        self._compiler = HostCompiler(settings, Path(self._folder.name))
        self._nvcc = find_nvcc(settings)
        self._builds: dict[bytes, Build] = {}
        self.cores = usable_cores()

    def describe(self, source: Source, name: str | None) -> Signature:
        return cuda_source.describe(source, name, self._settings)

    def build(self, kernel: Kernel, code: str, flavour: Flavour = Flavour.PLAIN) -> Build:
        key = hashlib.sha256(f"{flavour}{kernel.signature}{code}".encode(errors="replace")).digest()
        if key not in self._builds:
            self._builds[key] = self._build(kernel, code, flavour)
        return self._builds[key]

    def worker(self, arena: Arena, threads: int | None = None) -> Worker:
        # Two at least, so that blocks overlap even on one core.
        return CudaHostWorker(NativeWorker(arena, functools.partial(self._recipe, threads or max(2, self.cores))))

    def race_detector(self) -> str | None:
        return None

    def remarks(self, kernel: Kernel, code: str) -> str:
        said = self._nvcc.check(kernel, code) if self._nvcc else None
        lines = re.findall(r"Used \d+ registers.*|\d+ bytes stack frame.*", said or "")
        return "\n".join(lines) or "CUDA is emulated on the processor, so there is nothing to say of registers."

    def environment(self) -> dict[str, str]:
        return {
            "backend": "cuda_host",
            "device": f"host emulation of CUDA on {describe_cpu()['device']}",
            "threads": str(self.cores),
            "compiler": self._compiler.version,
            "compiler_flags": " ".join((*OPTIMISED, *self._settings.flags)),
            "nvcc": self._nvcc.version if self._nvcc else "not installed",
        }

    def close(self) -> None:
        self._folder.cleanup()

    def _build(self, kernel: Kernel, code: str, flavour: Flavour) -> Build:
        geometry = cuda_source.geometry_of(kernel, code, self._settings)
        cuda_source.require_cuda_block(geometry)
        with ThreadPoolExecutor(1) as pool:
            checked = pool.submit(self._is_valid_cuda, kernel, code, flavour)
            binary = self._host_binary(kernel, code, flavour, checked)
            checked.result()
        digest = hashlib.sha256(binary + str(geometry).encode()).hexdigest()
        path = Path(self._folder.name, digest)
        path.write_bytes(binary)
        return HostBuild(path, digest, False, flavour, (("launch", str(geometry)),), geometry=geometry)

    def _is_valid_cuda(self, kernel: Kernel, code: str, flavour: Flavour) -> bool:
        """False if nobody knows. Raises CandidateError if it is not."""
        return flavour is Flavour.PLAIN and self._nvcc is not None and self._nvcc.check(kernel, code) is not None

    def _host_binary(self, kernel: Kernel, code: str, flavour: Flavour, is_valid_cuda: Future[bool]) -> bytes:
        device_code = ""
        try:
            translation = self._compiler.translate(kernel, code)
            device_code = translation.device_code
            if not translation.has_assembly:
                return self._compiler.compile(kernel, translation, flavour)
        except CandidateError as error:
            if error.reason != "compile_error":
                raise
            feature = lacking_feature(device_code, error.message, is_valid_cuda.result())
            raise (unsupported(feature) if feature else error) from None
        is_valid_cuda.result()
        raise unsupported("inline PTX (asm)")

    def _recipe(self, threads: int, _: Flavour) -> tuple[Path, Policy]:
        runner = build_tool(RUNNER_SOURCE, ("-O1", "-ldl", "-rdynamic"))
        readable = [runner, self._compiler.runtime()[0], *compiler_paths(self._compiler.path, self._settings)]
        environment = {"KERNELWRIGHT_THREADS": str(threads)}
        if (prefix := self._compiler.path.resolve().parent.parent) != Path("/usr"):
            environment["LD_LIBRARY_PATH"] = f"{prefix}/lib64:{prefix}/lib"
        return runner, Policy(self._settings.limits, readable, environment)
