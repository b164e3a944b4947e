"""Builds CUDA for a GPU: with NVRTC, and with nvcc where that cannot."""

from __future__ import annotations

import functools
import re
import threading
from collections.abc import Callable, Sequence

from kernelwright.devices.base import UnavailableError
from kernelwright.devices.discovery import in_nvidia_wheels
from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import line_directive
from kernelwright.languages.cuda.cubin import Cubin, Output, names_in, read_cubin, require_room
from kernelwright.languages.cuda.expansion import Expander
from kernelwright.languages.cuda.host_code import DeviceCode
from kernelwright.languages.cuda.library import with_library
from kernelwright.languages.cuda.nvcc import Nvcc, find_nvcc
from kernelwright.languages.cuda.nvrtc import Nvrtc
from kernelwright.languages.cuda.nvrtc_flags import for_nvrtc
from kernelwright.languages.cuda.target import Target, split_target
from kernelwright.sandbox.policy import BuildSettings

_NEEDS_NVCC = "If it needs host headers or flags that only nvcc has, install the CUDA toolkit, or kernelwright[nvcc]."
_MOST_ROUNDS = 8
Attempt = Callable[[Kernel, str, Target, Sequence[str]], Output]


class CubinCompiler:
    """Makes cubins for one architecture, and needs no GPU. Thread-safe."""

    def __init__(self, device: Target, driver: tuple[int, ...], settings: BuildSettings) -> None:
        """`driver` is the newest CUDA that the driver supports. Raises UnavailableError."""
        named, self.flags = split_target(settings.flags)
        self.target = next((target for target in reversed(named) if target.runs_on(device)), device)
        self._settings = settings
        self._nvrtc, self.why_not_nvrtc = _usable_nvrtc(self.target, driver, settings)
        if self._nvrtc is None and self._nvcc is None:
            raise UnavailableError(
                f"{self.why_not_nvrtc} nvcc is not on the PATH either.",
                f"Update the driver, or install a CUDA {driver[0]} toolkit and add its bin folder.",
            )
        self._expander: Expander | None = None
        self._opening = threading.Lock()
        self._first_to_work: dict[str, int] = {}
        """By a kernel's code: the attempt that its configurations begin with."""

    @property
    def name(self) -> str:
        if self._nvrtc:
            return "NVRTC {}.{}".format(*self._nvrtc.version)
        assert self._nvcc
        return f"nvcc {self._nvcc.version}"

    def compile(
        self, kernel: Kernel, code: str, more_flags: Sequence[str] = (), target: Target | None = None
    ) -> tuple[Cubin, str]:
        """And the name of the compiler that made it. `target` overrides its own. Raises CandidateError."""
        text = line_directive(1, kernel.source.path) + code
        attempts: list[tuple[str, Attempt]] = [("nvcc", self._with_nvcc)]
        if self._nvrtc:
            attempts[:0] = [("NVRTC", self._as_written), ("NVRTC", self._without_host_code)]
        failure = None
        for number in range(self._first_to_work.get(kernel.code, 0), len(attempts)):
            name, attempt = attempts[number]
            if name == "nvcc" and self._nvcc is None:
                assert failure
                raise CandidateError(failure.reason, f"{failure.message}\n{_NEEDS_NVCC}")
            try:
                compiled = attempt(kernel, text, target or self.target, (*self.flags, *more_flags))
            except CandidateError as error:
                require_room(error)
                failure = error
            else:
                self._first_to_work.setdefault(kernel.code, number)
                return read_cubin(compiled, kernel.signature), name
        assert failure
        raise failure

    def close(self) -> None:
        if self._nvrtc:
            self._nvrtc.close()
        if self._expander:
            self._expander.close()

    @functools.cached_property
    def _nvcc(self) -> Nvcc | None:
        nvcc = find_nvcc()
        # What keeps NVRTC from a driver or a GPU keeps the wheels' nvcc from it too.
        return None if nvcc and self.why_not_nvrtc and nvcc.path == in_nvidia_wheels("bin/nvcc") else nvcc

    def _as_written(self, kernel: Kernel, text: str, target: Target, flags: Sequence[str]) -> Output:
        assert self._nvrtc
        return self._nvrtc.compile(text, names_in(kernel.signature), target, for_nvrtc(flags), minimal=True)

    def _without_host_code(self, kernel: Kernel, text: str, target: Target, flags: Sequence[str]) -> Output:
        assert self._nvrtc
        with self._opening:
            self._expander = self._expander or Expander(self._settings, self._nvrtc.include, self._nvrtc.version)
        flags = for_nvrtc(flags)
        expanded = self._expander.expand(kernel.source, text, names_in(kernel.signature), target, flags)
        options = [flag for flag in flags if not flag.startswith(("-D", "-U", "-include"))]
        options += [*expanded.switches, "--device-as-default-execution-space", "--device-int128"]
        code = DeviceCode(expanded.lines, expanded.names)
        refusals: list[tuple[set[str], CandidateError]] = []
        while True:
            try:
                whole = with_library(code, expanded.headers)
                return self._nvrtc.compile(whole, expanded.names, target, options, minimal=False)
            except CandidateError as error:
                dropped = code.drop_refused(error.message) if len(refusals) < _MOST_ROUNDS else None
                if not dropped:
                    raise _cause(error, refusals) from None
                refusals.append((dropped, error))

    def _with_nvcc(self, kernel: Kernel, text: str, target: Target, flags: Sequence[str]) -> Output:
        assert self._nvcc
        return self._nvcc.compile(kernel.source, text, names_in(kernel.signature), target, flags, self._settings)


def _cause(error: CandidateError, refusals: Sequence[tuple[set[str], CandidateError]]) -> CandidateError:
    """If the kernel only misses some names that were left out, the mistake is the one that was found in them."""
    first = re.search(r".*error: .*(?:\n .*)?", error.message)
    said = first[0] if first else ""
    words = set(re.findall(r"\w+", said.partition("error: ")[2]))
    return next((refusal for names, refusal in refusals if names & words and said not in refusal.message), error)


def _usable_nvrtc(target: Target, driver: tuple[int, ...], settings: BuildSettings) -> tuple[Nvrtc | None, str]:
    """Or else why there is none."""
    try:
        nvrtc = Nvrtc(settings)
    except UnavailableError as error:
        return None, error.message
    if driver[0] < nvrtc.version[0]:
        why = f"The driver supports CUDA {driver[0]}.{driver[1]}, and NVRTC's code needs {nvrtc.version[0]}."
    elif target.number not in nvrtc.architectures:
        why = f"NVRTC {nvrtc.version[0]} cannot build for {target}."
    else:
        return nvrtc, ""
    nvrtc.close()
    return None, why
