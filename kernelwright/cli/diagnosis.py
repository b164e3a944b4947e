"""Tries each part that kernelwright can use. It contacts only the servers that the environment names."""

from __future__ import annotations

import functools
import importlib.util
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlsplit

from kernelwright.backends import BACKENDS, open_backend
from kernelwright.backends.base import BuildSettings
from kernelwright.backends.cuda_host_nvcc import find_nvcc
from kernelwright.errors import KernelwrightError
from kernelwright.models.registry import KEY_VARIABLES
from kernelwright.sandbox.job import Job
from kernelwright.sandbox.policy import UNCONFINED_WARNING, Policy, confinement
from kernelwright.sandbox.tools import find_compiler

_SERVER_SECONDS = 3.0


@dataclass(frozen=True)
class Finding:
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
        ("compilers", "nvcc", False, _nvcc),
        ("compilers", "race detector", False, _race_detector),
        ("compilers", "compute-sanitizer", False, _compute_sanitizer),
        ("sandbox", "confinement", False, _sandbox),
        *(("backends", name, name == "c", functools.partial(_backend, name)) for name in BACKENDS),
        *(("models", name, False, functools.partial(_provider, name)) for name in KEY_VARIABLES),
        ("servers", "Prefect", True, functools.partial(_server, "PREFECT_API_URL", "each run starts its own")),
        ("servers", "MLflow", True, functools.partial(_server, "MLFLOW_TRACKING_URI", "runs are kept in SQLite")),
    ]
    with ThreadPoolExecutor(len(probes)) as pool:
        return list(pool.map(lambda probe: _try(*probe), probes))


def _try(area: str, name: str, required: bool, probe: Callable[[], str]) -> Finding:
    try:
        return Finding(area, name, True, probe(), required=required)
    except KernelwrightError as error:
        return Finding(area, name, False, error.message, error.hint, required)
    except OSError as error:
        return Finding(area, name, False, str(error), required=required)


def _compiler(language: str) -> str:
    compiler = find_compiler(language)
    said = subprocess.run([compiler, "--version"], capture_output=True, text=True, check=False).stdout
    return said.partition("\n")[0] or str(compiler)


def _nvcc() -> str:
    if (nvcc := find_nvcc(BuildSettings("cuda"))) is None:
        raise KernelwrightError("Not on the PATH.", "Install the CUDA toolkit: apt install nvidia-cuda-toolkit")
    return nvcc.version


def _compute_sanitizer() -> str:
    if not (found := shutil.which("compute-sanitizer")):
        raise KernelwrightError("Not on the PATH.", "It comes with the CUDA toolkit: apt install nvidia-cuda-toolkit")
    return found


def _race_detector() -> str:
    with closing(open_backend(BuildSettings("c"))) as backend:
        if not (name := backend.race_detector()):
            raise KernelwrightError("None for C.", "Run: apt install clang libomp-dev libclang-rt-dev")
        return name


def _sandbox() -> str:
    if (kind := confinement()) == "none":
        raise KernelwrightError(UNCONFINED_WARNING, "Run: apt install bubblewrap")
    with Job(["/bin/true"], Policy()) as job:
        if status := job.wait(10):
            raise KernelwrightError(f"{kind} cannot run a program (status {status}). {job.output}")
    return kind


def _backend(name: str) -> str:
    with closing(open_backend(BuildSettings(BACKENDS[name][1][0], backend=name))) as backend:
        devices = [f"device {device.number}: {device.name}" for device in getattr(backend, "devices", ())]
        return ("; ".join(devices) or backend.environment()["device"]) + " (verdicts only)" * (not backend.can_time)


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

    fix = f"Run `kernelwright up` there, or: unset {variable}"
    try:
        host = urlsplit(url).netloc.rpartition("@")[2]
        status = httpx.get(f"{url.rstrip('/')}/health", timeout=_SERVER_SECONDS).status_code
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise KernelwrightError(f"{variable} does not answer ({type(error).__name__}).", fix) from None
    if status != 200:
        raise KernelwrightError(f"{host} answers with HTTP {status}.", f"Check {variable}.")
    return f"{host} answers"
