"""Kernels run, and are confined, under each ABI of Landlock."""

import importlib.util
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace

import pytest
from landlock import LANDLOCK_ABIS, force_landlock_abi
from support import GAUNTLET, ROOT, needs_torch, opencl_toolchain

from kernelwright import check
from kernelwright.languages.cuda.nvcc import find_nvcc
from kernelwright.sandbox import policy
from kernelwright.sandbox.job import Job
from kernelwright.sandbox.policy import Limits, python_policy

# From ABI 6 on, the warden asks for the same rules.
each_distinct_abi = pytest.mark.parametrize("landlock_abi", LANDLOCK_ABIS[:6], ids="abi{}".format, indirect=True)
MOVE = """
import os, sys
os.makedirs("a/b")
with open("a/b/draft", "w") as draft, open("final", "w") as old:
    draft.write("new" * 100000)
    old.write("old")
os.replace("a/b/draft", "final")
assert open("final").read() == "new" * 100000 and sorted(os.listdir()) == ["a", "final"] and not os.listdir("a/b")
for source, target in (("final", sys.argv[1] + "-moved"), (sys.argv[1], "taken")):
    try:
        os.rename(source, target)
    except OSError:
        continue
    sys.exit(f"{source} was moved")
assert sorted(os.listdir()) == ["a", "final"]
"""
TRUNCATE = """
import contextlib, os, sys
for path in sys.argv[1:]:
    for mode in (os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_ACCMODE):
        with contextlib.suppress(PermissionError):
            os.open(path, mode | os.O_TRUNC)
    with contextlib.suppress(PermissionError):
        os.truncate(path, 0)
"""
CHECK_UNDER_ABI = """
import sys
from kernelwright import check
from kernelwright.sandbox import policy
policy.landlock_abi = lambda: int(sys.argv[1])
verdict = check(*sys.argv[2:])
sys.exit(0 if verdict.accepted else str(verdict))
"""


@pytest.fixture(params=LANDLOCK_ABIS, ids="abi{}".format)
def landlock_abi(request, monkeypatch):
    force_landlock_abi(request.param, monkeypatch)


def run_python(code, *paths, readable=()):
    python = python_policy(Limits(), [])
    with Job([sys.executable, "-Sc", code, *paths], replace(python, readable=[*python.readable, *readable])) as job:
        assert (job.wait(60), job.output) == (0, "")


def test_a_python_job_moves_files_within_its_folder_and_nowhere_else(landlock_abi, write):
    private = write("private/file", "kept")
    run_python(MOVE, private)
    assert [(path.name, path.read_text()) for path in private.parent.iterdir()] == [("file", "kept")]


@pytest.mark.parametrize(("home", "scratch"), [("a home", "tmp"), ("home", "t:mp"), ("ho:me", "my tmp")])
@pytest.mark.parametrize("landlock_abi", [1], indirect=True)
def test_it_does_so_from_paths_that_the_loader_would_split(landlock_abi, home, scratch, write, tmp_path, monkeypatch):
    (tmp_path / scratch).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / scratch))
    monkeypatch.setenv("KERNELWRIGHT_HOME", str(tmp_path / home))
    run_python(MOVE, write("private/file", "kept"))


def test_a_job_cannot_empty_a_file_that_it_may_not_write(landlock_abi, write):
    files = write("readable", "kept"), write("private", "kept")
    run_python(TRUNCATE, *files, readable=files[:1])
    assert [file.read_text() for file in files] == ["kept", "kept"]


def test_the_sandbox_asks_for_all_that_this_kernel_has(tmp_path):
    if policy.confinement() != "landlock":
        pytest.skip("Landlock is not in use")
    kernels = str(LANDLOCK_ABIS[-1])
    options = policy.confining_options(policy.Policy(), tmp_path)
    assert options[options.index("-l") + 1] == kernels


@each_distinct_abi
@pytest.mark.soak_except("abi1")
def test_opencl_is_checked(landlock_abi):
    with closing(opencl_toolchain()):
        folder = GAUNTLET / "opencl_vector_add"
        verdict = check(folder / "original.cl", folder / "right" / "grid_stride.cl", folder / "inputs.py")
    assert verdict.accepted, verdict


@each_distinct_abi
@pytest.mark.soak
def test_cuda_is_checked(landlock_abi):
    folder = GAUNTLET / "cuda_vector_add"
    verdict = check(folder / "original.cu", folder / "right" / "grid_stride.cu", folder / "inputs.py", device="virtual")
    assert verdict.accepted, verdict


# These are slow, so they meet only the ABIs that have fewer rules for plain files.
@pytest.mark.soak
@pytest.mark.skipif(not find_nvcc([13]), reason="nvcc 13 is not installed")
@pytest.mark.parametrize("landlock_abi", [1, 2], indirect=True)
def test_a_launcher_is_checked(landlock_abi):
    folder = GAUNTLET / "launcher_sum"
    verdict = check(folder / "original.cu", folder / "right" / "two_passes.cu", folder / "inputs.py", device="virtual")
    assert verdict.accepted, verdict


@pytest.mark.soak
@needs_torch
@pytest.mark.parametrize("solution", ["triton_masked", "cpp_loop"])
@pytest.mark.parametrize("landlock_abi", [1, 2], indirect=True)
def test_pytorch_is_checked(landlock_abi, solution):
    if solution.startswith("triton") and not importlib.util.find_spec("triton"):
        pytest.skip("triton is not installed")
    folder = ROOT / "tests" / "torch_gauntlet" / "gated"
    files = folder / "problem.py", folder / "right" / f"{solution}.py"
    # In a new process: this one may hold a warm PyTorch that was started under another ABI.
    subprocess.run([sys.executable, "-c", CHECK_UNDER_ABI, str(policy.landlock_abi()), *files], check=True)
