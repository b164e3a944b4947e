"""Tries each part that kernelwright can use. It contacts only the servers that the environment names."""

from __future__ import annotations

import functools
import importlib.util
import os
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from kernelwright.common.disk import disk_errors, require_room, scratch_root
from kernelwright.common.files import home
from kernelwright.devices.cuda.device import find_sanitizer
from kernelwright.devices.torch.device import INSTALL, open_torch_device
from kernelwright.errors import KernelwrightError
from kernelwright.kernel.source import Source
from kernelwright.languages.cuda.nvcc import INSTALL_NVCC, find_nvcc
from kernelwright.languages.cuda.nvrtc import Nvrtc
from kernelwright.languages.registry import BACKENDS
from kernelwright.languages.toolchain import Toolchain
from kernelwright.models.registry import KEY_VARIABLES
from kernelwright.sandbox.job import Job
from kernelwright.sandbox.policy import UNCONFINED_WARNING, BuildSettings, Policy, confinement
from kernelwright.sandbox.tools import find_compiler

_SERVER_SECONDS = 3.0


@dataclass(frozen=True)
class Finding:
    """Whether one part works, and how to mend it."""

    area: str
    name: str
    ok: bool
    detail: str
    fix: str = ""
    required: bool = False
    """Whether every run fails without it."""


def diagnose() -> list[Finding]:
    probes: list[tuple[str, str, bool, Callable[[], str]]] = [
        ("compilers", "C", True, functools.partial(_compiler, "c")),
        ("compilers", "C++", False, functools.partial(_compiler, "cpp")),
        ("compilers", "NVRTC", False, _nvrtc),
        ("compilers", "nvcc", False, _nvcc),
        ("compilers", "race detector", False, _race_detector),
        ("compilers", "sanitizers", False, _sanitizers),
        ("compilers", "compute-sanitizer", False, _compute_sanitizer),
        ("sandbox", "confinement", False, _sandbox),
        ("disks", "home", True, lambda: _disk(home())),
        ("disks", "scratch", True, lambda: _disk(scratch_root())),
        *(("backends", name, name == "c", functools.partial(_backend, name)) for name in BACKENDS),
        ("backends", "torch", False, functools.partial(_torch, "torch", needs_gpu=False)),
        ("backends", "triton", False, functools.partial(_torch, "triton", needs_gpu=True)),
        *(("models", name, False, functools.partial(_provider, name)) for name in KEY_VARIABLES),
        ("servers", "Prefect", True, functools.partial(_server, "PREFECT_API_URL", "each run starts its own")),
        ("servers", "MLflow", True, functools.partial(_server, "MLFLOW_TRACKING_URI", "runs are kept in SQLite")),
    ]
    with ThreadPoolExecutor(len(probes)) as pool:
        return list(pool.map(lambda probe: _try(*probe), probes))


def _try(area: str, name: str, required: bool, probe: Callable[[], str]) -> Finding:
    try:
        with disk_errors():
            return Finding(area, name, True, probe(), required=required)
    except KernelwrightError as error:
        return Finding(area, name, False, error.message, error.hint, required)
    except OSError as error:
        return Finding(area, name, False, str(error), required=required)


def _compiler(language: str) -> str:
    compiler = find_compiler(language)
    said = subprocess.run([compiler, "--version"], capture_output=True, text=True, check=False).stdout
    return said.partition("\n")[0] or str(compiler)


def _nvrtc() -> str:
    with closing(Nvrtc(BuildSettings())) as nvrtc:
        major, minor = nvrtc.version
        return f"{major}.{minor}, for drivers of CUDA {major} and sm_{min(nvrtc.architectures)} or later"


def _nvcc() -> str:
    use = "for launchers, for what NVRTC cannot compile, and for older drivers and GPUs"
    if (nvcc := find_nvcc()) is None:
        raise KernelwrightError(f"Not installed. It is only {use}.", INSTALL_NVCC)
    return f"{nvcc.version}, {use}"


def _compute_sanitizer() -> str:
    if not (found := find_sanitizer()):
        raise KernelwrightError("Not on the PATH.", "It comes with the CUDA toolkit: apt install nvidia-cuda-toolkit")
    return str(found)


def _race_detector() -> str:
    with closing(Toolchain(BACKENDS["c"], BuildSettings())) as toolchain:
        if not (name := toolchain.compiler_for(Source("", "c", "")).race_detector()):
            raise KernelwrightError("None for C.", "Run: apt install clang libomp-dev libclang-rt-dev")
        return name


def _sanitizers() -> str:
    with closing(Toolchain(BACKENDS["c"], BuildSettings())) as toolchain:
        if not (names := toolchain.compiler_for(Source("", "c", "")).sanitizers()):
            raise KernelwrightError(
                "None for C.", "Install libasan and libubsan for GCC, or libclang-rt-dev for Clang."
            )
        return names


def _sandbox() -> str:
    if (kind := confinement()) == "none":
        raise KernelwrightError(UNCONFINED_WARNING, "Run: apt install bubblewrap")
    with Job(["/bin/true"], Policy()) as job:
        if status := job.wait(10):
            raise KernelwrightError(f"{kind} cannot run a program (status {status}). {job.output}")
    return kind


def _disk(folder: Path) -> str:
    require_room(folder)
    return f"{folder} can be written"


def _backend(name: str) -> str:
    first_gpu = "0" if name == "cuda" else None  # or the virtual one would answer for it
    with closing(Toolchain(BACKENDS[name], BuildSettings(backend=name, device=first_gpu))) as toolchain:
        device, environment = toolchain.device, toolchain.environment()
        if not device.can_time:
            return f"{device.summary()} (verdicts only)"
        parts = [
            f"{device.summary()}, built by {environment['compiler']}.",
            environment.get("why_nvcc"),
            *device.caveats,
        ]
        return " ".join(filter(None, parts))


def _torch(package: str, needs_gpu: bool) -> str:
    with closing(open_torch_device(BuildSettings(), needs_gpu)) as device:
        facts = device.environment()
        if package not in facts:
            raise KernelwrightError("Not installed.", INSTALL)
        return f"{facts[package]} on {facts['device']}{'' if device.can_time else ' (verdicts only)'}"


def _provider(name: str) -> str:
    variables, fixes = KEY_VARIABLES[name], list(_provider_fixes(name))
    if fixes:
        raise KernelwrightError(" ".join(lack for lack, _ in fixes), "Run: " + "; ".join(fix for _, fix in fixes))
    return "installed" + "".join(f", and {variable} is set" for variable in variables if os.environ.get(variable))


def _provider_fixes(name: str) -> Iterator[tuple[str, str]]:
    if importlib.util.find_spec(f"langchain_{name}") is None:
        yield "Not installed.", f"pip install langchain-{name.replace('_', '-')}"
    if (variables := KEY_VARIABLES[name]) and not any(map(os.environ.get, variables)):
        yield f"{variables[0]} is not set.", f"export {variables[0]}=..."


def _server(variable: str, otherwise: str) -> str:
    """An address may hold a password, so only its host is ever shown."""
    url = os.environ.get(variable)
    if not url:
        return f"{variable} is not set, so {otherwise}"
    if not url.startswith(("http://", "https://")):
        if variable == "PREFECT_API_URL":
            raise KernelwrightError(f"{variable} is not an HTTP address.", f"Run: unset {variable}")
        return f"{variable} names a store, which was not tried"
    import httpx

    from kernelwright.flows.server import tls_context

    verify = tls_context() if variable == "PREFECT_API_URL" and url.startswith("https://") else True
    fix = f"Run `kernelwright up` there, or: unset {variable}"
    try:
        host = urlsplit(url).netloc.rpartition("@")[2]
        status = httpx.get(f"{url.rstrip('/')}/health", timeout=_SERVER_SECONDS, verify=verify).status_code
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise KernelwrightError(f"{variable} does not answer ({type(error).__name__}).", fix) from None
    if status != 200:
        raise KernelwrightError(f"{host} answers with HTTP {status}.", f"Check {variable}.")
    return f"{host} answers"
