"""Host code that nvcc built runs on our libcudart, which is as strict as the runtime API's manual."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kernelwright.devices.virtual_gpu.assembler import assemble_unit
from kernelwright.devices.virtual_gpu.extensions import last_words
from kernelwright.devices.virtual_gpu.library import build_library, build_runtime, cuda_headers
from kernelwright.sandbox.policy import Limits

HERE = Path(__file__).parent
LAUNCHERS, ALGORITHMS = ((HERE / name).read_text() for name in ("launchers.cu", "algorithms.cu"))
OTHER_UNIT = """
static __global__ void of_its_unit(float *x) { x[0] = 2; }
void launch_in_other_unit(float *x) { of_its_unit<<<1, 1>>>(x); cudaStreamSynchronize(0); }
"""
pytestmark = [
    pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed"),
    pytest.mark.xdist_group("virtual_runtime"),
]


def nvcc(folder, *arguments):
    command = ["nvcc", "-arch=compute_80", "--cudart=shared", "-lineinfo", "-Xcompiler=-fPIC", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def on_our_runtime(*command):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("KERNELWRIGHT_VIRTUAL")}
    environment["LD_LIBRARY_PATH"] = str(build_runtime().parent)
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False, timeout=300)


class HostLibrary:
    """Each unit is a source and its flags."""

    def __init__(self, folder, **units):
        self.path, self.images = folder / "library.so", [folder / f"{name}.image" for name in units]
        for (name, (source, *flags)), image in zip(units.items(), self.images, strict=True):
            (folder / f"{name}.cu").write_text(source)
            nvcc(folder, "-c", "--keep", f"{name}.cu", *flags)
            image.write_bytes(assemble_unit((folder / f"{name}.ptx").read_text(), False, build_library(), Limits()))
        nvcc(folder, "-shared", "-o", self.path, *(f"{name}.o" for name in units))

    def run(self, name, calls=1):
        return on_our_runtime(sys.executable, HERE / "call_launcher.py", self.path, name, str(calls), *self.images)

    def outcomes(self, name, calls):
        done = self.run(name, calls)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def outcome(self, name):
        return self.outcomes(name, 1)[0]


@pytest.fixture(scope="module")
def library(private_home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("launchers")
    return HostLibrary(folder, launchers=[LAUNCHERS], other=[OTHER_UNIT, "--default-stream=per-thread"])


@pytest.fixture(scope="module")
def algorithms(private_home, tmp_path_factory):
    return HostLibrary(tmp_path_factory.mktemp("algorithms"), algorithms=[ALGORITHMS])


def scenarios_in(source):
    return re.findall(r"^SCENARIO\((\w+)", source, re.MULTILINE)


@pytest.mark.soak
@pytest.mark.parametrize("name", scenarios_in(ALGORITHMS))
def test_a_device_wide_algorithm_is_right_and_has_no_findings(algorithms, name):
    outcome = algorithms.outcome(name)
    assert outcome["launch_count"]
    assert not any(outcome[key] for key in ("fault", "unsupported", "findings", "live_allocations")), outcome


@pytest.mark.parametrize("name", scenarios_in(LAUNCHERS))
def test_scenario(library, name):
    assert library.outcome(name)["unsupported"] is None


def test_every_symbol_of_nvidias_runtime_exists_in_its_version(private_home):
    def symbols(path):
        table = subprocess.run(["objdump", "-T", path], capture_output=True, text=True, check=True).stdout
        return set(re.findall(r"\.text.* libcudart\.so\.13 +(\w+)", table))

    theirs = symbols(cuda_headers().with_name("lib") / "libcudart.so.13")
    assert len(theirs) > 400
    assert theirs <= symbols(build_runtime())


def test_a_call_is_recorded_whole_from_all_threads(library):
    outcome = library.outcome("launch_from_two_threads")
    assert outcome["x"] == [6] * 64
    assert outcome["launches"] == [
        {"kernel": "fill", "grid": [2, 1, 1], "block": [32, 1, 1], "shared_bytes": 0},
        {"kernel": "add<3>", "grid": [1, 1, 1], "block": [64, 1, 1], "shared_bytes": 16},
    ]
    assert (outcome["launch_count"], outcome["live_allocations"], outcome["live_bytes"]) == (2, 1, 256)
    assert not any(outcome[key] for key in ("fault", "findings", "unsupported", "failed_launch", "failed_call"))
    first, second = (one["counts"]["instructions"] for one in library.outcomes("launch_once", 2))
    assert 64 < first == second < outcome["counts"]["instructions"] < 3 * first


def test_a_library_that_is_opened_again_has_fresh_variables(library):
    assert [outcome["x"][0] for outcome in library.outcomes("count_calls", 3)] == [5, 5, 5]


def test_the_first_fault_names_its_kernel_and_shape(library):
    reason, message = library.outcome("overrun_scratch")["fault"]
    assert reason == "out_of_bounds"
    assert re.match(r"In fill<<<\(1, 1, 1\), \(65, 1, 1\)>>>: Thread \(64, .* past the end .*launchers.cu:\d+", message)


@pytest.mark.parametrize("name", ["free_the_argument", "reset_the_device"])
def test_freeing_an_argument_is_a_fault(library, name):
    assert re.search("frees .*its arguments", library.outcome(name)["fault"][1])


def test_the_host_cannot_follow_a_device_pointer(library):
    assert library.run("follow_a_device_pointer").returncode == -signal.SIGSEGV


def test_findings_come_from_every_launch_and_junk_differs_between_calls(library):
    outcomes = library.outcomes("race_and_read_junk", 3)
    unwritten, race = outcomes[0]["findings"]
    assert unwritten == outcomes[0]["unwritten_scratch"]
    assert re.match(r"In add<1><<<.* never written", unwritten)
    assert re.match(r"In lose_updates<<<.* no atomic", race)
    assert len({repr(outcome["x"][1]) for outcome in outcomes}) == 3


@pytest.mark.parametrize(("target", "is_found"), [("the_argument", True), ("the_host", True), ("scratch", False)])
def test_a_copy_of_unwritten_scratch_is_found_where_it_leaves_scratch(library, target, is_found):
    assert bool(library.outcome(f"copy_junk_to_{target}")["unwritten_scratch"]) == is_found


def test_an_atomic_sum_reads_scratch_but_an_exchange_may_be_its_first_write(library):
    assert library.outcome("add_to_junk")["unwritten_scratch"]
    assert not library.outcome("exchange_junk")["findings"]


def test_a_refused_launch_is_reported_though_ignored_unless_it_has_no_blocks(library):
    refused, empty = library.outcome("ignore_a_refused_launch"), library.outcome("launch_no_blocks")
    assert re.match(r"In fill<<<\(1, 1, 1\), \(2048, 1, 1\)>>>: .* 1 to 1024", refused["failed_launch"])
    assert empty["failed_launch"] is None
    assert empty["findings"] == [empty["failed_call"]]
    assert "cudaErrorInvalidConfiguration" in empty["failed_call"]


def test_an_unsupported_kernel_is_named_when_it_is_launched(library):
    assert library.outcome("use_a_texture")["unsupported"].startswith("textures and surfaces (tex.")


@pytest.mark.parametrize(
    ("name", "key", "words"),
    [
        ("make_an_array", "unsupported", "cudaMallocArray"),
        ("overrun_and_exit", "fault", r"\['out_of_bounds', .In fill<<<.* of 'x'"),
        ("exit_after_a_refused_launch", "failed_launch", "In stage<<<.* 1048576 bytes of shared memory"),
    ],
)
def test_a_launcher_that_exits_on_an_error_leaves_the_reason(library, name, key, words):
    done = library.run(name)
    said = last_words(done.stderr)
    assert done.returncode == 3
    assert re.match(words, str(said.pop(key)))
    assert not any(said.values())


def test_a_missing_dependency_shows_even_if_the_streams_are_waited_for_in_order(library):
    assert any(outcome["x"] != [2] * 64 for outcome in library.outcomes("forget_a_dependency", 30))


def test_a_whole_program_runs_if_its_ptx_is_not_compressed(private_home, tmp_path):
    (tmp_path / "main.cu").write_text("""
        #include <cstdio>
        __global__ void greet(int n) { printf("%d ", n); }
        int main() { greet<<<1, 1>>>(42); cudaDeviceSynchronize(); puts(cudaGetErrorName(cudaGetLastError())); }
    """)
    nvcc(tmp_path, "main.cu", "-o", "plain", "--no-compress", "-arch=sm_80")
    nvcc(tmp_path, "main.cu", "-o", "compressed")
    assert on_our_runtime(tmp_path / "plain").stdout == "42 cudaSuccess\n"
    compressed = on_our_runtime(tmp_path / "compressed")
    assert compressed.stdout == "cudaErrorNotSupported\n"
    assert "--no-compress" in compressed.stderr
