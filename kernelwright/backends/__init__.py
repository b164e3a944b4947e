"""One file per way to build and launch a kernel."""

from __future__ import annotations

import importlib
import logging
from collections.abc import Callable

from kernelwright.backends.base import Backend, BuildSettings, UnavailableError
from kernelwright.errors import InputError, suggest

log = logging.getLogger(__name__)

BACKENDS = {
    "c": ("c:CBackend", ("c", "cpp")),
    "opencl": ("opencl:OpenCLBackend", ("opencl",)),
    "pycuda": ("cuda_device:PyCudaBackend", ("cuda",)),
    "cupy": ("cuda_device:CuPyBackend", ("cuda",)),
    "cuda_host": ("cuda_host:CudaHostBackend", ("cuda",)),
}
"""By name: the class, and its languages. A language's default is the first that works here."""


def backend_class(name: str) -> Callable[[BuildSettings], Backend]:
    module, _, attribute = BACKENDS[name][0].partition(":")
    found: Callable[[BuildSettings], Backend] = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
    return found


def open_backend(settings: BuildSettings) -> Backend:
    names = [name for name, (_, languages) in BACKENDS.items() if settings.language in languages]
    if settings.backend:
        if settings.backend not in names:
            message = f"There is no backend '{settings.backend}' for {settings.language} kernels."
            raise InputError(message, suggest(settings.backend, names))
        names = [settings.backend]
    passed_over: list[UnavailableError] = []
    for name in names:
        try:
            backend = backend_class(name)(settings)
        except UnavailableError as error:
            passed_over.append(error)
            continue
        if passed_over and not backend.can_time:
            if settings.device is not None:
                backend.close()
                break
            why = " ".join(dict.fromkeys(error.message for error in passed_over))
            log.warning("%s Using %s, which gives verdicts but no timings.", why, name)
        return backend
    raise passed_over[0]
