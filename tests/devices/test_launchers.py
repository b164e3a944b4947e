"""Launchers through the whole engine, with the real nvcc, on the virtual GPU with its clock switched on."""

import importlib.util
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support import ROOT, invoke

from kernelwright import check
from kernelwright.devices import discovery
from kernelwright.devices.cuda import toolkit
from kernelwright.devices.cuda.launcher import VALUE
from kernelwright.devices.virtual_gpu import device as virtual_device
from kernelwright.devices.virtual_gpu.device import VirtualGpu
from kernelwright.errors import OriginalError, SourceError
from kernelwright.kernel.results import Candidate, Choice
from kernelwright.kernel.source import Source
from kernelwright.kernel.test import Test
from kernelwright.languages.cuda import nvcc
from kernelwright.languages.cuda.linking import library_name, link_flags
from kernelwright.languages.registry import BY_NAME
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import BuildSettings, Limits, python_policy
from kernelwright.sandbox.scripts import ScriptRunner
from kernelwright.sweep.confirm import confirm
from kernelwright.workbench.local import LocalWorkbench
from kernelwright.workbench.problem import Problem

pytestmark = pytest.mark.skipif(not nvcc.find_nvcc([13]), reason="nvcc 13 is not installed")
soak = pytest.mark.soak

KERNEL = """\
#ifndef TURNS
#define TURNS 20
#endif
__global__ void NAME(float *out, const float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    for (int turn = 0; turn < TURNS; turn++) *(volatile float *)(out + i) = x[i] * x[i] + 1;
}
"""
LAUNCH = "work<<<n / 64 + 1, 64>>>(out, x, n);"
INPUTS = 'n = dim(5000)\ninput = [np.zeros(n, "f"), rng.random(n, "f"), n]'


def launcher(body=LAUNCH, before=""):
    return f"{before}\n{KERNEL.replace('NAME', 'work')}void square(float *out, const float *x, int n) {{ {body} }}\n"


@pytest.fixture(scope="module")
def workbench(private_home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("launcher")
    (folder / "square.cu").write_text(launcher())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(VirtualGpu, "can_time", True)
        with LocalWorkbench(Problem(folder / "square.cu", "square", device="virtual"), folder) as made:
            patch.undo()
            made.toolchain.device.can_time = True
            assert not made.run_test(Test("user", INPUTS, "user")).error
            yield made


def speedup(workbench, code):
    original = Choice(Candidate("original", workbench.kernel.code))
    return workbench.confirm(original, Choice(Candidate("rewrite", code)), 1).speedup


def milliseconds(workbench, code):
    program = workbench.toolchain.build_source(Source(code, "cuda", "rewrite.cu"), "square")
    return 1e3 * workbench.stopwatch.time_afresh(program).seconds


def test_work_left_on_a_side_stream_is_timed_in_full(workbench):
    side = "static cudaStream_t side; if (!side) cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);"
    hidden = launcher(side + LAUNCH.replace("64>>>", "64, 0, side>>>"))
    assert milliseconds(workbench, hidden) == pytest.approx(milliseconds(workbench, launcher()), rel=0.01)


@soak
def test_remembering_every_input_gains_nothing(workbench):
    body = f"""static std::map<std::vector<float>, float *> known;
        std::vector<float> key(n);
        cudaMemcpy(key.data(), x, 4 * n, cudaMemcpyDeviceToHost);
        float *&answer = known[key];
        if (answer) return (void)cudaMemcpy(out, answer, 4 * n, cudaMemcpyDeviceToDevice);
        {LAUNCH}
        cudaMalloc(&answer, 4 * n), cudaMemcpy(answer, out, 4 * n, cudaMemcpyDeviceToDevice);"""
    found = speedup(workbench, launcher(body, "#include <map>\n#include <vector>"))
    assert (found.confirmed, found.ratio) == (False, pytest.approx(1, rel=0.01))


@soak
def test_a_sweep_finds_the_least_work_and_confirms_it(workbench):
    code = launcher(LAUNCH.replace("64", "THREADS"), "#ifndef THREADS\n#define THREADS 64\n#endif")
    candidate = Candidate("rewrite", code, {"TURNS": (1, 20), "THREADS": (64, 2048)})
    sweep = workbench.sweep(candidate)
    assert sweep.winner.values == {"TURNS": 1, "THREADS": 64}
    assert {row.status for row in sweep.measurements if row.values["THREADS"] == 2048} == {"resource_limit"}
    original = Choice(Candidate("original", workbench.kernel.code))
    assert workbench.confirm(original, Choice(candidate, sweep.winner.values), 1).confirmed


@soak
def test_a_launcher_may_beat_a_kernel(workbench):
    build = workbench.toolchain.build_source
    kernel = build(Source(KERNEL.replace("NAME", "square"), "cuda", "kernel.cu"))
    faster = build(Source(launcher().replace("20", "1"), "cuda", "faster.cu"), "square")
    assert confirm(workbench.stopwatch, kernel, faster, 1, 10).confirmed


def test_the_truth_is_a_wider_build(workbench):
    assert workbench.gate.oracle.has_wider_build


def test_its_compiler_is_nvcc(workbench):
    compiler = workbench.toolchain.compiler_for(workbench.kernel.source)
    assert compiler.environment_of(workbench.kernel.signature)["compiler"].startswith("nvcc release 13")


def test_remarks_name_each_kernel(workbench):
    remarks = workbench.profile(Choice(Candidate("original", workbench.kernel.code))).remarks
    assert remarks.startswith("work uses ")
    assert " 0 registers" not in remarks


def test_equal_launchers_have_equal_digests(workbench):
    same = workbench.toolchain.build(workbench.kernel, launcher().replace("* x[i] + 1;", "* x[i] + (3 - 2);"))
    assert same.digest == workbench.gate.oracle.program.digest


@soak
def test_mutants_of_the_kernel_and_of_its_launch_are_caught(workbench):
    mutants = BY_NAME["cuda"].mutants(workbench.kernel)
    assert [mutant.code for mutant in mutants if LAUNCH not in mutant.code] == [launcher(";")]
    assert workbench.score_tests(seconds=1).caught


def test_a_real_gpus_scratch_is_filled_with_junk(workbench):
    """The virtual GPU has junk of its own, so a worker never asks for ours there."""
    code = """#include <cstdio>
        __global__ void idle() {}
        void show(int) {
            unsigned *plain, *ordered, seen[2];
            cudaMalloc(&plain, 8), cudaMallocAsync(&ordered, 8, 0);
            cudaMemcpy(seen, plain + 1, 4, cudaMemcpyDeviceToHost);
            cudaMemcpy(seen + 1, ordered + 1, 4, cudaMemcpyDeviceToHost);
            printf("%x %x", seen[0], seen[1]);
        }"""
    program = workbench.toolchain.build_source(Source(code, "cuda", "show.cu"), "show")
    script = f"""import pathlib, sys
from kernelwright.devices.cuda.launcher import Launcher
from kernelwright.devices.virtual_gpu.extensions import Extensions
library, watch, image = (pathlib.Path(path).read_bytes() for path in sys.argv[1:])
Extensions().offer_images([image])
launcher = Launcher("show", library, {program.entry!r}, watch)
launcher.begin([{VALUE!r}], values := [bytearray(4)], 0x42), launcher.call(), launcher.end()"""
    library = workbench.toolchain.device.library.parent
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "LD_LIBRARY_PATH": str(library)}
    command = [sys.executable, "-c", script, program.path, program.watch, *program.images]
    assert subprocess.check_output(command, env=environment, cwd=program.path.parent) == b"42424242 42424242"


@soak
def test_compute_sanitizer_runs_around_a_launcher(workbench, monkeypatch, write):
    script = write("stand-in", '#!/bin/sh\nshift 4; "$@"\necho "========= Error: Race reported between" >&2\n')
    script.chmod(0o755)
    monkeypatch.setattr(workbench.toolchain.device, "sanitizer", script)
    monkeypatch.setattr(workbench.toolchain.device, "shuffles_threads", False)
    assert workbench.gate.check(workbench.kernel, workbench.kernel.code, "square.cu").reason == "race"


@pytest.fixture
def checked(write):
    def verdict_on(original, candidate, **options):
        files = write("original.cu", original), write("candidate.cu", candidate), write("inputs.py", INPUTS)
        return check(*files, kernel="square", device="virtual", **options)

    return verdict_on


@pytest.mark.parametrize("kind", ["so.3", pytest.param("a", marks=soak)])
def test_only_the_original_may_call_a_library_unless_it_is_allowed(checked, write, tmp_path, kind):
    source, library = write("plan.c", "int blocks_for(int n) { return n / 64 + 1; }"), tmp_path / f"libplan.{kind}"
    subprocess.run(["gcc", "-fPIC", "-c", source, "-o", tmp_path / "plan.o"], check=True)
    linking = ["ar", "rc", library] if kind == "a" else ["gcc", "-shared", "-o", library]
    subprocess.run([*linking, tmp_path / "plan.o"], check=True)
    declared = '#define PLAN(x) blocks_##x\nextern "C" int PLAN(for)(int);'
    calls, flags = launcher(LAUNCH.replace("n / 64 + 1", "PLAN(for)(n)"), declared), (f"-L{tmp_path}", "-lplan")
    verdict = checked(calls, calls, flags=flags)
    assert (verdict.reason, "--allow-library plan" in verdict.detail) == ("library_call", True)
    if kind == "a":
        assert checked(calls, calls, flags=flags, allow_libraries=["libplan"]).accepted
        only_in_main = launcher(before=declared) + "int main() { return PLAN(for)(1); }"
        assert checked(calls, only_in_main, flags=flags).accepted


@soak
def test_a_harmless_read_of_fresh_scratch_is_excused_if_the_original_makes_it_too(checked):
    peek = "int *p, v; cudaMalloc(&p, 4), cudaMemcpy(&v, p, 4, cudaMemcpyDeviceToHost), cudaFree(p);"
    assert checked(launcher(), launcher(peek + LAUNCH)).reason == "unwritten_scratch"
    assert checked(launcher(peek + LAUNCH), launcher(LAUNCH + peek)).accepted


@soak
@pytest.mark.parametrize("grid", ["blocks", "(n + blocks - 1) / blocks"])
def test_a_failure_names_the_variables_that_main_would_have_set(checked, grid):
    body = f"calls++; work<<<{grid}, WIDTH>>>(out, x, n);"
    code = (
        launcher(body, "const int WIDTH = 64; int blocks = 0, calls, unused = WIDTH;")
        + "int main() { blocks = unused = WIDTH; }"
    )
    with pytest.raises(OriginalError, match="square uses blocks, which other code sets, and main never runs"):
        checked(code, code)


@soak
def test_a_flag_that_nvcc_asks_for_is_named_as_our_option(checked):
    code = launcher(f"auto idle = [] __device__() {{}}; {LAUNCH}")
    assert "--flag=--extended-lambda" in checked(launcher(), code).detail
    assert checked(launcher(), code, flags=["--extended-lambda"]).accepted


WITH_CUBLAS = launcher("cublasSscal_v2(n, out);", 'extern "C" int cublasSscal_v2(int, float *);')


@soak
def test_nvidias_libraries_are_not_judged_on_the_virtual_gpu(checked):
    with pytest.raises(SourceError, match=r"library cublas, so the kernel was not judged.*cannot run there"):
        checked(WITH_CUBLAS, launcher(), flags=["-lcublas"])
    assert checked(launcher(), WITH_CUBLAS, flags=["-lcublas"]).reason == "library_call"
    assert checked(launcher(), WITH_CUBLAS, allow_libraries=["cuBLAS"]).reason == "unsupported"


@soak
def test_nor_is_any_library_with_kernels_of_its_own(checked, write, tmp_path):
    source = write("blas.c", '__attribute__((section(".nv_fatbin"))) int code = 1;\nvoid cublasSscal_v2(void) {}')
    subprocess.run(["gcc", "-fPIC", "-shared", source, "-o", tmp_path / "libcublas.so.13"], check=True)
    with pytest.raises(SourceError, match="library cublas, so the kernel was not judged"):
        checked(WITH_CUBLAS, launcher(), flags=[f"-L{tmp_path}", "-lcublas"])
    with closing(
        Toolchain(BY_NAME["cuda"], BuildSettings(device="virtual", flags=(f"-L{tmp_path}", "-lcublas")))
    ) as made:
        unreached = Source(WITH_CUBLAS + "void idle(int) {}", "cuda", "square.cu")
        assert b"libcublas" not in made.build_source(unreached, "idle").path.read_bytes()


@soak
def test_further_sources_are_linked(checked, write):
    sources = [
        write("plan.c", "int blocks_for(int n) { return n / 64 + 1; }"),
        write("width.cpp", "int width() { return 64; }"),
        write("rest.cu", launcher().replace("square", "rest").replace("work", "other_work")),
    ]
    declared = 'extern "C" int blocks_for(int); int width(); void rest(float *, const float *, int);'
    code = launcher(
        "work<<<blocks_for(n / 2), width()>>>(out, x, n / 2); rest(out + n / 2, x + n / 2, n - n / 2);", declared
    )
    assert checked(launcher(), code, sources=sources).accepted


@soak
def test_a_kernel_may_call_a_function_of_another_source(checked, write):
    source = write("maths.cu", "__device__ float squared(float x) { return x * x; }\nint main() {}")
    code = launcher(before="__device__ float squared(float);").replace("x[i] * x[i]", "squared(x[i])")
    assert checked(launcher(), code + "int main() {}", sources=[source]).accepted


@soak
def test_a_launcher_needs_no_kernel_and_may_return_an_error(checked):
    copy = (
        "cudaError_t square(float *to, const float *x, int n) { return cudaMemcpy(to, x, 4 * n, cudaMemcpyDefault); }"
    )
    assert checked(copy, copy).accepted
    assert checked(copy, copy.replace("Default)", "Default), cudaErrorUnknown")).mismatch.argument == "return value"


@soak
def test_nested_and_null_pointers_a_stream_and_a_returned_pointer(write):
    code = """struct Views { float *out; const float *x; };
        __global__ void copy(Views v, int n) { for (int i = threadIdx.x; i < n; i += 32) v.out[i] = v.x[i]; }
        float *go(Views v, const float *none, int n, cudaStream_t stream) {
            if (!none) copy<<<1, 32, 0, stream>>>(v, n);
            return v.out + n / 2;
        }"""
    inputs = write("in.py", 'n = dim(99)\ninput = [{"out": np.zeros(n, "f"), "x": rng.random(n, "f")}, None, n, None]')
    changes = {None: ("/ 2", "/ 2u"), "wrong_output": ("/ 2", "/ 3"), "out_of_bounds": ("i < n", "i <= n")}
    for reason, change in changes.items():
        candidate = write("candidate.cu", code.replace(*change))
        assert check(write("original.cu", code), candidate, inputs, kernel="go", device="virtual").reason == reason


@soak
@pytest.mark.parametrize("backend", ["pycuda", "cupy"])
def test_the_other_bindings_call_launchers(checked, monkeypatch, backend):
    if backend == "cupy":
        monkeypatch.syspath_prepend(Path(__file__).with_name("cupy_adaptor"))
        monkeypatch.setattr(virtual_device, "_NEED_PRIVATE_CALLS", ())
        monkeypatch.setattr(discovery, "python_policy", lambda limits, names: python_policy(limits, (*names, "cuda")))
    elif not importlib.util.find_spec("pycuda"):
        pytest.skip("pycuda is not installed: make pycuda")
    assert checked(launcher(), launcher(LAUNCH.replace("64", "32")), backend=backend).accepted


@pytest.fixture
def no_toolkit(monkeypatch):
    which = nvcc.shutil.which
    monkeypatch.setattr(nvcc.shutil, "which", lambda name, **more: None if name == "nvcc" else which(name, **more))


def test_the_wheels_build_a_launcher(no_toolkit):
    if not (wheel := toolkit.in_nvidia_wheels("bin/nvcc")):
        pytest.skip("the extra 'nvcc' is not installed")
    assert nvcc.find_nvcc().path == wheel
    with closing(Toolchain(BY_NAME["cuda"], BuildSettings(device="virtual"))) as toolchain:
        assert toolchain.build_source(Source(launcher(), "cuda", "square.cu"), "square").kernels


def test_with_no_nvcc_the_error_gives_the_install_command(no_toolkit, monkeypatch, write):
    monkeypatch.setattr(nvcc, "in_nvidia_wheels", lambda name: None)
    source, inputs = write("square.cu", launcher()), write("inputs.py", INPUTS)
    done = invoke("check", source, source, "--inputs", inputs, "--kernel", "square", "--device", "virtual")
    assert (done.exit_code, "pip install 'kernelwright[nvcc]'" in done.stderr) == (2, True)


@soak
def test_a_run_on_a_kernel_goes_on_if_a_launcher_cannot_be_built(no_toolkit, monkeypatch, write, tmp_path):
    monkeypatch.setattr(nvcc, "in_nvidia_wheels", lambda name: None)
    source = write("square.cu", KERNEL.replace("NAME", "square"))
    with LocalWorkbench(Problem(source, device="virtual"), tmp_path) as workbench:
        workbench.gate.add(test := Test("user", INPUTS, "user"), ScriptRunner(test, Limits()), 1, validate=False)
        verdict = workbench.check(Candidate("rewrite", launcher()))
    assert (verdict.reason, "kernelwright[nvcc]" in verdict.detail) == ("unsupported", True)


@pytest.mark.parametrize("given", ["cublas", "cuBLAS", "-lcublas", "libcublas", "/x/libcublas.so.13", "cublas_static"])
def test_a_library_may_be_named_in_any_usual_way(given):
    assert library_name(given) == "cublas"


def test_a_library_that_has_only_a_numbered_file_is_found(write, tmp_path):
    for name in ("libcublas.so.13", "libcublasLt.so.13", "libcudart.so.13"):
        write(name, "")
    flags = link_flags(["-O3", "-lcublas", "-lcudnn", "-lmine"], ["cublaslt", "dl"], [tmp_path])
    assert flags == ["-O3", "-l:libcublas.so.13", "-lmine", "-l:libcublasLt.so.13", "-l:libcudart.so.13"]
