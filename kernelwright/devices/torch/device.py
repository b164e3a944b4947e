"""Where PyTorch code runs: the processor, a GPU, or the virtual GPU."""

from __future__ import annotations

import functools
import importlib.metadata
import importlib.util
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from kernelwright.common.files import home, safe_name
from kernelwright.common.locks import MachineLock
from kernelwright.devices.base import CPU
from kernelwright.devices.cpu.facts import describe_cpu, usable_cores
from kernelwright.devices.discovery import NVIDIA_FILES, device_files, driver_policy
from kernelwright.devices.torch.worker import TorchWorker
from kernelwright.devices.virtual_gpu.device import with_driver
from kernelwright.errors import CandidateError, InputError, SetupError
from kernelwright.sandbox.compiler import compiler_paths, library_path
from kernelwright.sandbox.forking import Parent
from kernelwright.sandbox.policy import BuildSettings, Policy, python_policy
from kernelwright.sandbox.remote import Remote
from kernelwright.sandbox.tools import build_tool, find_compiler

Kind = Literal["cpu", "cuda", "virtual"]
Builder = Callable[..., dict[str, Any]]

GPU = "gpu"
INSTALL = "Run: pip install 'kernelwright[torch]'"
_SERVICE = "kernelwright.devices.torch.service"
_START_UP = "kernelwright.devices.torch.start_up"
_TIMING_THREADS = {"OMP_PROC_BIND": "true"}
"""Two threads that share a core spin for each other, for milliseconds at every barrier.

They must still spin as long as in users' programs. Threads that slept between operators would slow eager PyTorch, which
has many, more than a fused kernel: on a virtual machine, by half.
"""
_LDCONFIG = (Path("/sbin/ldconfig"), Path("/sbin/ldconfig.real"))
"""Triton asks it where the driver is."""
_PACKAGES = ("numpy", "torch", "triton", "ml_dtypes")


def open_torch_device(settings: BuildSettings, needs_gpu: bool) -> TorchDevice:
    """A GPU if PyTorch has one. Otherwise the virtual GPU if the code needs one, and else the processor."""
    if importlib.util.find_spec("torch") is None:
        raise SetupError("PyTorch is not installed, and Python code needs it.", INSTALL)
    if settings.device == CPU and needs_gpu:
        raise InputError("Triton and CUDA code cannot run on the device 'cpu'.", "Use --device virtual, or a GPU.")
    wants_gpu = needs_gpu or settings.device == GPU
    return TorchDevice(settings, settings.device == "virtual" or (wants_gpu and not has_gpu()))


def has_gpu() -> bool:
    """Whether PyTorch was built for CUDA, and the machine shows a GPU."""
    spec = importlib.util.find_spec("torch")
    is_built = bool(spec and spec.origin and Path(spec.origin).with_name("lib").joinpath("libtorch_cuda.so").exists())
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return is_built and not is_hidden and bool(device_files(["nvidia[0-9]*", "dxg"]))


class TorchDevice:
    """Gives workers. Nothing starts before the first is asked for. Thread-safe."""

    def __init__(self, settings: BuildSettings, virtual: bool, builders: Mapping[str, Builder] | None = None) -> None:
        self.kind: Kind = "virtual" if virtual else "cuda" if settings.device != CPU and has_gpu() else "cpu"
        self.can_time, self.cores = not virtual, usable_cores()
        self.settings, self.limits = settings, settings.limits
        self.builders = dict(builders or {})
        """By kind, what serves a worker's `supervisor.request`."""
        self.on_start: Callable[[], None] = lambda: None
        """Called just before PyTorch is imported, so that a builder can get ready meanwhile."""
        named = settings.device
        if named not in (None, CPU, GPU, "virtual") and not (self.kind == "cuda" and str(named).isdigit()):
            choices = "cpu, gpu, virtual, or a GPU's number" if self.kind == "cuda" else "cpu, gpu or virtual"
            raise InputError(f"PyTorch has no device '{named}' here.", f"Choose {choices}.")
        if virtual and importlib.util.find_spec("triton") is None:
            raise SetupError("Triton is not installed, and PyTorch on the virtual GPU needs it.", INSTALL)
        self._parent: Parent | None = None
        self._workers = weakref.WeakSet[TorchWorker]()
        self._turn = threading.RLock()

    @functools.cached_property
    def lock(self) -> MachineLock:
        """For whoever times. Workers do not take it."""
        return MachineLock(safe_name(f"gpu-{self._gpu['address']}") if self.kind == "cuda" else CPU)

    @property
    def compile_cache(self) -> Path:
        """What torch.compile made of originals. No other worker can see it."""
        return home("cache", "inductor")

    @property
    def builds(self) -> Path:
        """What `builders` made. A worker may read it but not list it, or it could leave notes there for a later one."""
        return home("cache", "python")

    def worker(self, original: bool = False, switches: Mapping[str, Any] | None = None) -> TorchWorker:
        """A new process, in a sandbox of its own.

        Only an `original` may change PyTorch's settings of precision and threads, or use the lasting compile cache.
        A candidate is given the `switches` of the original's worker, and must leave them so.
        """
        if original:
            self._prepare_once("prepare_meta")
        worker = TorchWorker(self, original, switches or {})
        with self._turn:
            self._workers.add(worker)
        return worker

    def environment(self) -> dict[str, str]:
        facts = {"backend": "torch", **describe_cpu(), "threads": str(self.cores)}
        packages = ["torch"] if self.kind == "cpu" else ["torch", "triton"]
        facts |= {name: importlib.metadata.version(name) for name in packages if importlib.util.find_spec(name)}
        if self.kind == "virtual":
            facts["device"] = f"virtual GPU (emulation on {facts['device']})"
        if self.kind == "cuda":
            facts = {name: fact for name, fact in facts.items() if name not in describe_cpu()}
            facts |= {name: fact for name, fact in self._gpu.items() if name != "address"}
        return facts

    def close(self) -> None:
        with self._turn:
            for worker in list(self._workers):
                worker.close()
            if self._parent:
                self._parent.close()
            self._parent = None

    def start(self, shared_fd: int, has_compile_cache: bool) -> Remote:
        """The process of a worker."""
        writable = [self.compile_cache] if has_compile_cache else []
        policy = replace(self._policy, writable=writable, unlisted=[self.builds])
        with self._warm_parent() as parent:
            return parent.fork(_SERVICE, policy, shared_fd)

    def prepare_compiler(self) -> None:
        """Later workers start with torch.compile imported. On the virtual GPU that compiles nothing."""
        if self.kind != "virtual":
            self._prepare_once("prepare_compiler", probes=str(self._probes))

    def _prepare_once(self, step: str, **arguments: object) -> None:
        """It only saves time, and only for workers that are forked."""
        with self._warm_parent() as parent:
            if parent.forks:
                parent.prepare(f"{_START_UP}:{step}", **arguments)

    @contextmanager
    def _warm_parent(self) -> Iterator[Parent]:
        with self._turn:
            try:
                if not (self._parent and self._parent.is_alive):
                    self.on_start()
                    writable = [self.compile_cache, self._probes]
                    self._parent = Parent(replace(self._policy, writable=writable, unlisted=[self.builds]))
                    self._parent.prepare(f"{_START_UP}:prepare", kind=self.kind, **self._libraries)
                yield self._parent
            except CandidateError as error:
                raise SetupError(f"PyTorch does not start in the sandbox. {error}", INSTALL) from None

    @property
    def _probes(self) -> Path:
        """Apart from the compile cache, because the parent must load nothing that a worker could have written."""
        return home("cache", "inductor-probes")

    @functools.cached_property
    def _gpu(self) -> dict[str, str]:
        with self.worker() as worker:
            try:
                return worker.describe_gpu()
            except CandidateError as error:
                raise SetupError(f"PyTorch cannot use the GPU. {error}", "Use --device virtual or cpu.") from None

    @functools.cached_property
    def _libraries(self) -> dict[str, str]:
        here, flags = Path(__file__).parent, ("-O3", "-shared", "-fPIC")
        return {
            "allocator": str(build_tool(here / "allocator.cpp", (*flags, "-std=c++17"), find_compiler("cpp"))),
            "sampler": str(build_tool(here / "sampler.c", flags)),
        }

    @functools.cached_property
    def _policy(self) -> Policy:
        compiler, python = find_compiler("cpp"), python_policy(self.limits, _PACKAGES)
        readable = [*python.readable, *compiler_paths(compiler, self.settings)]
        readable += map(Path, self._libraries.values())
        environment = {
            **python.environment,
            **library_path(compiler),
            **dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], str(self.cores)),
            "PATH": f"{compiler.parent}:/usr/local/bin:/usr/bin:/bin",
            "CXX": str(compiler),
            "USER": "kernelwright",
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            "TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS": "0",
        }
        if self.kind == "cuda":
            policy = driver_policy("torch", self.settings, device_files(NVIDIA_FILES), [*readable, *_LDCONFIG])
            return replace(policy, environment={**policy.environment, **environment, **self._visible_gpu()})
        if self.kind == "virtual":
            return with_driver(
                Policy(self.limits, readable, environment | {"OMP_WAIT_POLICY": "passive"}), self.settings
            )
        return Policy(self.limits, readable, environment | _TIMING_THREADS)

    def _visible_gpu(self) -> dict[str, str]:
        if not (self.settings.device or "").isdigit():
            return {}
        number, visible = int(self.settings.device or 0), os.environ.get("CUDA_VISIBLE_DEVICES")
        if visible and number >= len(visible.split(",")):
            raise InputError(f"There is no GPU {number}.", f"CUDA_VISIBLE_DEVICES is '{visible}'.")
        return {"CUDA_VISIBLE_DEVICES": visible.split(",")[number] if visible else str(number)}
