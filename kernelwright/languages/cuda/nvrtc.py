"""NVRTC from NVIDIA's wheels, in sandboxed processes that stay alive."""

from __future__ import annotations

import base64
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kernelwright.devices.base import UnavailableError
from kernelwright.devices.discovery import in_nvidia_wheels, require_package
from kernelwright.errors import CandidateError
from kernelwright.languages.cuda.cubin import Output
from kernelwright.languages.cuda.stand_ins import HEADERS, PRELUDE
from kernelwright.languages.cuda.target import Target
from kernelwright.sandbox.compiler import COMPILE_SECONDS, stopped, trim
from kernelwright.sandbox.policy import BuildSettings, python_policy
from kernelwright.sandbox.remote import Remote, RemotePool, printable

_SERVICE = "kernelwright.languages.cuda.nvrtc_service"
_CUB_FOR_THE_DEVICE = re.compile(
    r"(?m)^#\s*include <cub/(?:config|block/|warp/|thread/|iterator/|util_(?:ptx|type)).*\n"
)


class Nvrtc:
    """One process per compile that is under way. Thread-safe."""

    def __init__(self, settings: BuildSettings) -> None:
        """Raises UnavailableError."""
        require_package("cuda.bindings", "cuda-bindings")
        toolkit, self._library = _wheels()
        self.include = toolkit / "include"
        self._headers = {**HEADERS, **_whole_cub(self.include)}
        python = python_policy(settings.limits, ("cuda", "nvidia"))
        environment = {**python.environment, "LD_LIBRARY_PATH": str(self._library.parent)}
        readable = [*python.readable, *settings.headers, *settings.folders("-L")]
        self._policy = replace(python, readable=readable, environment=environment)
        self._processes = RemotePool(self._start)
        try:
            self._processes.give_back(self._start())
        except CandidateError as error:
            raise UnavailableError(f"NVRTC does not start: {error.message.splitlines()[-1][:300]}") from None

    def compile(self, code: str, names: Sequence[str], target: Target, flags: Sequence[str], minimal: bool) -> Output:
        """`flags` are NVRTC's own. `minimal` leaves out textures and the device runtime, and is quicker."""
        options = [f"-arch={target}", "-w", "--no-cache", "--ptxas-options=-v"]
        options += [f"-I{self.include}", f"-I{self.include}/cccl", *flags]
        if minimal:
            options.append("--minimal")
        try:
            with self._processes.borrowed() as process:
                reply = process.ask(
                    "compile", COMPILE_SECONDS, code=PRELUDE + code, names=names, headers=self._headers, options=options
                )
        except CandidateError as error:
            raise stopped(error) from None
        messages = printable(reply["messages"])
        if "binary" not in reply:
            raise CandidateError("compile_error", f"It does not compile with NVRTC:\n{trim(messages)}")
        return Output(base64.b64decode(reply["binary"]), messages, reply["ptx"], reply["symbols"])

    def close(self) -> None:
        self._processes.close()

    def _start(self) -> Remote:
        process = Remote(_SERVICE, self._policy)
        facts = process.ask("open", library=str(self._library))
        self.version: tuple[int, ...] = tuple(facts["version"])
        self.architectures: list[int] = facts["architectures"]
        return process


def _whole_cub(include: Path) -> dict[str, str]:
    """<cub/cub.cuh> without the algorithms that the host calls, which NVRTC refuses."""
    header = include / "cccl/cub/cub.cuh"
    return {"cub/cub.cuh": "".join(_CUB_FOR_THE_DEVICE.findall(header.read_text()))} if header.is_file() else {}


def _wheels() -> tuple[Path, Path]:
    """The folder that NVIDIA's wheels share, and NVRTC's library in it."""
    if library := in_nvidia_wheels("lib/libnvrtc.so.13"):
        return library.parent.parent, library
    raise UnavailableError("NVRTC is not installed.", "Run: pip install 'nvidia-cuda-nvrtc<14'")
