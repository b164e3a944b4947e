"""Runs CUDA sources on the virtual GPU, along the path that a check takes."""

import functools
from contextlib import closing

import numpy as np
import pytest

from kernelwright.devices.arguments import Arguments
from kernelwright.devices.layout import Placement
from kernelwright.errors import CandidateError, SetupError
from kernelwright.kernel.source import Source
from kernelwright.languages.registry import BY_NAME
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.sandbox.tools import find_compiler


class Bench:
    def __init__(self, *flags):
        try:
            find_compiler("cpp")
        except SetupError as missing:
            pytest.skip(str(missing))
        self.toolchain = Toolchain(BY_NAME["cuda"], BuildSettings(flags=flags, device="virtual"))
        self.build = functools.cache(self._build)
        self.memory = self.toolchain.device.memory()
        self.timing = None

    def _build(self, text, name=None):
        kernel = self.toolchain.describe(Source(text, "cuda", "kernel.cu"), name)
        return kernel, self.toolchain.build(kernel, text)

    def run(self, text, *arguments, size=1, name=None, constants=None, counts=False):
        """The arguments after one launch. `timing` then holds its findings and counts."""
        kernel, program = self.build(text, name)
        arrays = [np.asarray(argument) for argument in arguments]
        slots = kernel.signature.bind(arrays, np.atleast_1d(size).tolist(), constants)
        device = self.toolchain.device
        with closing((device.counting_worker if counts else device.worker)(self.memory)) as worker:
            launch = worker.launch(program, [Arguments(slots)], Placement.END_GUARDED, 300)
        self.timing = launch.timing
        return [launch.outputs[0][slot].copy() for slot in range(len(arguments))]

    def failure(self, text, *arguments, **options):
        with pytest.raises(CandidateError) as caught:
            self.run(text, *arguments, **options)
        return caught.value

    def close(self):
        self.toolchain.close()


def ints(*shape):
    return np.zeros(shape, np.int32)


def one_block(threads, body, parameters="int *out", before=""):
    return f"""{before}
#define block_size_x {threads}
__global__ void kernel({parameters}) {{
    int t = threadIdx.x;
    {body}
}}"""
