"""Our libcuda.so.1 is as strict as the driver API's manual, and serves the real bindings."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kernelwright.devices.virtual_gpu import library
from kernelwright.errors import SetupError

SCENARIOS = Path(__file__).with_name("driver_scenarios.py")
PYCUDA = importlib.util.find_spec("pycuda")
needs_pycuda = pytest.mark.skipif(not PYCUDA, reason="pycuda is not installed: run `make pycuda`")
pytestmark = pytest.mark.xdist_group("virtual_driver")


@pytest.fixture(scope="module")
def run(private_home, tmp_path_factory):
    """Runs a function of driver_scenarios.py in a process that finds our driver as it would NVIDIA's."""
    image = tmp_path_factory.mktemp("image") / "kernels.so"

    def run_scenario(name, test_clock=False, **settings):
        path = library.build_library(test_clock)
        environment = {key: value for key, value in os.environ.items() if not key.startswith("KERNELWRIGHT_VIRTUAL")}
        environment |= {"LD_LIBRARY_PATH": str(path.parent), "TMPDIR": str(tmp_path_factory.mktemp("tmp")), **settings}
        environment.pop("PYTHONUNBUFFERED", None)
        command = [sys.executable, SCENARIOS, name, image, path]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False, timeout=120)
        assert done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr, done.stderr  # of a thread
        return done

    run_scenario("assemble")
    return run_scenario


@pytest.mark.parametrize("name", re.findall(r"@scenario\ndef (\w+)", SCENARIOS.read_text()))
def test_scenario(run, name):
    run(name)


@pytest.mark.parametrize(
    ("architecture", "shared_kib", "status"),
    [
        (75, 64, "CUDA_ERROR_NO_BINARY_FOR_GPU"),
        (80, 163, "CUDA_ERROR_NO_BINARY_FOR_GPU"),
        (86, 99, "CUDA_SUCCESS"),
        (87, 163, "CUDA_SUCCESS"),
        (90, 227, "CUDA_SUCCESS"),
        (121, 99, "CUDA_SUCCESS"),
    ],
)
def test_a_chosen_architecture_has_its_limits_and_refuses_newer_code(run, architecture, shared_kib, status):
    said = run("describe_device", KERNELWRIGHT_VIRTUAL_ARCHITECTURE=str(architecture)).stdout.split()
    assert said == [*map(str, divmod(architecture, 10)), str(shared_kib * 1024), status]


def test_what_kernels_print_and_their_faults_appear_at_once(run):
    done = run("greet_and_trap")
    assert done.stdout == "hello\n"
    assert "trap" in done.stderr


def test_the_test_clock_counts_the_instructions_between_two_events(run):
    milliseconds, instructions = map(float, run("time_by_instructions", test_clock=True).stdout.split())
    assert instructions >= 9 * 32
    assert milliseconds == pytest.approx(instructions * 0.02e-6)


@needs_pycuda
def test_pycuda_finds_each_symbol_that_it_links_and_no_path_of_ours():
    def dynamic_section(path, *options):
        return subprocess.run(["objdump", *options, path], capture_output=True, text=True, check=True).stdout

    (extension,) = Path(PYCUDA.origin).parent.glob("_driver.*.so")
    needed = set(re.findall(r"\*UND\*.* (cu[A-Z]\w+)", dynamic_section(extension, "-T")))
    assert len(needed) > 100
    assert needed <= set(re.findall(r"\.text.* (cu\w+)", dynamic_section(library.build_library(), "-T")))
    assert re.findall(r"\S*libcuda\S*", dynamic_section(extension, "-p")) == ["libcuda.so.1"]


@needs_pycuda
def test_pycuda_runs_kernels(run):
    done = run("use_pycuda")
    assert done.stdout.splitlines() == ["193 0 200", "cuTexRefCreate failed: operation not supported"]
    assert not done.stderr


@pytest.fixture
def counted_compiler(monkeypatch, tmp_path):
    """Stands in for a compiler of any version. It notes each output in the file that is returned."""

    def install(version):
        compiler, log = tmp_path / "c++", tmp_path / "log"
        compiler.write_text(
            f'#!/bin/sh\n[ "$1" = -dumpversion ] && exec echo {version}\n'
            f'while [ "$1" != -o ]; do shift; done\nbasename "$2" >>{log}\ntouch "$2"\n'
        )
        compiler.chmod(0o755)
        monkeypatch.setenv("CXX", str(compiler))
        monkeypatch.setenv("KERNELWRIGHT_HOME", str(tmp_path))
        return log

    return install


def test_the_library_is_built_once_and_again_when_a_source_changes(counted_compiler, monkeypatch, tmp_path):
    log = counted_compiler("11.4.0")
    monkeypatch.setattr(library, "MACHINE", shutil.copytree(library.MACHINE, tmp_path / "machine"))
    with ThreadPoolExecutor(4) as pool:
        (built,) = set(pool.map(library.build_library, [False] * 4))
    outputs = log.read_text().split()
    assert len(outputs) == len(set(outputs))
    assert built.with_name("libcuda.so").resolve() == built.resolve()
    assert library.build_library(test_clock=True).parent != built.parent
    assert log.read_text().split()[len(outputs) :] == ["driver-streams-test-clock.o", "libcuda.so.1"]
    (library.MACHINE / "image.h").write_text("// changed")
    assert library.build_library() != built


def test_an_old_compiler_is_refused(counted_compiler):
    counted_compiler("10.2.1")
    with pytest.raises(SetupError, match=r"11 or later, but .* is version 10\.2\.1"):
        library.build_library()
