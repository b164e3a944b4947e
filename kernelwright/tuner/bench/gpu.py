"""OpenCL and CUDA kernels."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kernelwright.devices.arguments import Arguments
from kernelwright.devices.base import Launch
from kernelwright.devices.cuda.device import CudaDevice
from kernelwright.devices.discovery import DriverDevice
from kernelwright.devices.program import Program, Variant
from kernelwright.errors import CandidateError
from kernelwright.kernel.geometry import Geometry
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.signature import PROBLEM_SIZE, Parameter, Signature
from kernelwright.kernel.source import Source
from kernelwright.languages import unity
from kernelwright.languages.cuda.compiler import CudaCompiler
from kernelwright.languages.opencl.compiler import OpenCLCompiler
from kernelwright.languages.registry import language_of
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.tuner.bench.arguments import Argument
from kernelwright.tuner.bench.backend import Backend
from kernelwright.tuner.bench.paths import settings_for, whole_source
from kernelwright.tuner.bench.values import CannotRunError, Instance, Setup

_POCL_JOINED = 12


class _GridBackend(Backend):
    """The signature is made from the arguments, and the geometry is the instance's: no source is parsed."""

    device: DriverDevice
    restart_seconds = 1.5
    _source: Source

    def __init__(self, setup: Setup, arguments: Sequence[Argument], settings: BuildSettings, folder: Path) -> None:
        given = (setup.cmem_args or {}).items()
        constants = {name: Argument.of(value, f"cmem_args['{name}']").flat.reshape(-1) for name, value in given}
        self._signature = Signature(
            "",
            tuple(Parameter(f"argument {n}", "", a.stored.dtype, a.is_array) for n, a in enumerate(arguments)),
            on_device=True,
            constants=tuple(Parameter(name, "", array.dtype, True) for name, array in constants.items()),
        )
        arrays = [*(argument.flat for argument in arguments), *constants.values()]
        self.arguments = Arguments([*arrays, np.ones((), PROBLEM_SIZE.dtype)])
        self.slots, self._folder = range(len(arguments)), folder
        toolchain = self._toolchain = Toolchain(language_of(self._source), settings)
        assert isinstance(toolchain.device, DriverDevice)
        self.device, self._compiler = toolchain.device, toolchain.compiler_for(self._source)
        self.max_threads, self.units = self.device.facts.max_threads, {"time": "ms"}

    def milliseconds(self, launch: Launch, warm_ups: int) -> list[float]:
        return [1e3 * seconds for seconds in launch.timing.each]

    def close(self) -> None:
        self._toolchain.close()

    def _geometry(self, instance: Instance) -> Geometry:
        x, y, z = map(int, instance.block)
        if min(x, y, z, *instance.grid) < 1:
            raise CandidateError("bad_knobs", f"Its grid {instance.grid} or its block {instance.block} is empty.")
        grid, shared = tuple(str(int(blocks)) for blocks in instance.grid), str(int(instance.shared_bytes))
        return Geometry(replace(self._signature, name=instance.name), (x, y, z), grid, shared, ())


class OpenCLBackend(_GridBackend):
    _source = Source("", "opencl", "kernel.cl")
    _compiler: OpenCLCompiler

    def __init__(self, setup: Setup, arguments: Sequence[Argument], sample: Instance | None, folder: Path) -> None:
        if setup.cmem_args or (sample and sample.shared_bytes):
            raise CannotRunError("cmem_args or smem_args in OpenCL")
        # The driver gets all options as one string.
        options = shlex.split(" ".join(setup.compiler_options or ()), posix=False)
        settings = settings_for([word.strip('"') if word[0] == '"' else word for word in options], sample, folder)
        flags = []
        for number, flag in enumerate([f"-I{Path.cwd()}", *settings.flags]):
            if flag.startswith("-I") and " " in flag:  # drivers differ on quotes
                (link := folder / f"include-{number}").symlink_to(flag[2:])
                flags.append(f"-I{link}")
            else:
                flags.append(flag)
        wanted = f"{setup.platform}:{setup.device}"
        super().__init__(setup, arguments, replace(settings, flags=tuple(flags), device=wanted), folder)
        self.environment = dict(self.device.facts.details)
        self.name = self.environment["device_name"]
        self.max_joined = _POCL_JOINED if self._compiler.is_pocl else 1

    def build(self, instance: Instance) -> Program:
        code = whole_source(instance, self._folder)
        (program,) = self._compiler.programs(code, {instance.name: (self._geometry(instance), code)}, Variant.PLAIN)
        return program

    def drafts(self, instances: Sequence[Instance]) -> list[Program] | None:
        # A guarded header would be read with the first copy's macros alone.
        if any("include" in one.source or not unity.can_be_joined(one.source) for one in instances):
            return None
        built: dict[Instance, Program] = {}
        try:
            # In one binary, a block's code for a wide grid would take the place of that for a small one.
            for wide in (False, True):
                if alike := [one for one in instances if self._compiler.is_wide(self._geometry(one)) == wide]:
                    built.update(zip(alike, self._joined(alike), strict=True))
        except CandidateError:
            self.max_joined = 1
            return None
        return [built[one] for one in instances]

    def _joined(self, instances: Sequence[Instance]) -> Iterator[Program]:
        copies = {unity.name_in_copy(one.name, n): (self._geometry(one), one.source) for n, one in enumerate(instances)}
        return self._compiler.programs(unity.joined([one.source for one in instances], None), copies, Variant.PLAIN)


class CudaBackend(_GridBackend):
    """Whichever of Kernel Tuner's three is named."""

    _source = Source("", "cuda", "kernel.cu")
    _compiler: CudaCompiler
    device: CudaDevice

    def __init__(self, setup: Setup, arguments: Sequence[Argument], sample: Instance | None, folder: Path) -> None:
        settings = settings_for([*(setup.compiler_options or ()), "-I."], sample, folder)
        if any(flag.lstrip("-").startswith(("rdc", "relocatable-device-code")) for flag in settings.flags):
            raise CannotRunError("relocatable device code")
        super().__init__(
            setup, arguments, replace(settings, device=str(setup.device) if setup.device else None), folder
        )
        facts = self.device.facts
        self.name = facts.name
        self.environment = {
            **({} if setup.lang.upper() == "PYCUDA" else facts.details),
            "device_name": facts.name,
            "pci_bus_id": facts.address,
            "cuda_version": int(facts.driver),
            "compute_capability": facts.version.replace(".", ""),
            "device_properties": facts.environment(),
        }

    def build(self, instance: Instance) -> Program:
        geometry, code = self._geometry(instance), whole_source(instance, self._folder)
        signature = geometry.signature
        for slot, constant in enumerate(signature.constants, len(signature.parameters)):
            name, size = constant.name, self.arguments.sizes[slot]
            code += f'\nstatic_assert(sizeof({name}) >= {size}, "cmem_args gives it {size} bytes, more than it holds");'
        try:
            return self._compiler.program(Kernel(self._source, signature), code, geometry, Variant.PLAIN)
        except CandidateError as error:
            first = re.search(r'error: (?:identifier "(\w+)" is undefined)?', error.message)
            if first and first[1] == instance.name.partition("<")[0]:
                error.message = f"It has no kernel {first[1]}."
            elif first and first[1] in (constant.name for constant in signature.constants):
                error.message = f"It has no __constant__ {first[1]}, which cmem_args names."
            raise
