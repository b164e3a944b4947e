"""Processor time to build a CUDA matmul's configurations, beside `nvcc -cubin`. It needs no GPU.

    cuda_compile.py [EVERY]      every so-manyth of the 96 configurations; by default all

Ours is all that a sweep pays: starting NVRTC's process, reading the geometry, the sandbox and the supervisor.
"""

import itertools
import resource
import shutil
import subprocess
import sys
from contextlib import closing, suppress

import psutil
from peers import SWEEPS, cold_start

from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import read_source
from kernelwright.languages.cuda.cubin_compiler import CubinCompiler
from kernelwright.languages.cuda.target import Target
from kernelwright.languages.preprocess import Preprocessor
from kernelwright.sandbox.policy import BuildSettings, warden

SWEEP, TARGET = SWEEPS["gpu_matmul"], Target(90, "a")


def processor_seconds() -> float:
    """Of this process and of all that it has started, living or not."""
    total = sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += sum(child.cpu_times()[:4])
    return total


if not shutil.which("nvcc"):
    sys.exit("The peer, nvcc, is not on the PATH.")
everything = [dict(zip(SWEEP.knobs, values, strict=True)) for values in itertools.product(*SWEEP.knobs.values())]
# The first two are the file as it is written: one pays for the start.
configurations = [{}, {}, *everything[:: int(sys.argv[1]) if sys.argv[1:] else 1]]
with cold_start() as folder:
    warden()
    source, preprocessor = read_source(SWEEP.source), Preprocessor(BuildSettings(), TARGET.predefined)
    kernel, ours, theirs = Kernel(source, preprocessor.describe(source, None)), [], []
    before = processor_seconds()
    with closing(CubinCompiler(TARGET, (13, 0), BuildSettings())) as compiler:
        for values in configurations:  # in turns, so that drift favours neither
            code = kernel.code_with(values)
            preprocessor.geometry(kernel, code)
            assert compiler.compile(kernel, code)[1] == "NVRTC"
            ours.append((between := processor_seconds()) - before)
            (folder / "kernel.cu").write_text(code)
            subprocess.run(["nvcc", "-cubin", TARGET.nvcc_flag, "kernel.cu"], check=True)
            theirs.append((before := processor_seconds()) - between)
shares = [our / their for our, their in zip(ours, theirs, strict=True)]
print(f"as it is written: {ours[1]:.3f} s against nvcc's {theirs[1]:.3f} s, {shares[1]:.2f} of it")
ours, theirs, shares = [ours[0], *ours[2:]], [theirs[0], *theirs[2:]], sorted(shares[2:])
print(
    f"{len(shares)} configurations: {sum(ours):.1f} s against {sum(theirs):.1f} s, {sum(ours) / sum(theirs):.2f} of it"
)
print(f"one by one, {shares[0]:.2f} to {shares[-1]:.2f}, and {shares[len(shares) // 2]:.2f} in the median")
