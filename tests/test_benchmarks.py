"""Each benchmark still runs, at a small size where it takes one. No figure is held to anything here."""

import importlib.util
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT

from kernelwright.leaderboard.tuning.recorded import SPACES

pytestmark = pytest.mark.soak

SCRIPTS = sorted(path.stem for path in (ROOT / "benchmarks").glob("*.py") if path.stem != "peers")
SMALL = {
    "argument_forms": "16",
    "cuda_compile": "20",
    "dispatcher": "--largest 24 transpose",
    "false_speedups": "2",
    "large_space": "--evaluations 50",
    "measure_spaces": "nbody --into .",
    "memory": "1000 add",
    "one_import": "matmul=64 triad=4096",
    "overhead": "suite:reduction --model none",
    "scaling": "1000 1",
    "search_quality": f"{SPACES.bundled_folder} --budgets 10 --repeats 1",
    "shape_cost": "matmul",
    "suite_speedup": "reduction",
    "sweep_speed": "c256",
    "time_to_best": "--seeds 1 --size 128 --seconds 3",
    "torch_check": "--cases 1",
    "torch_suite": "rms_norm",
}


@pytest.mark.parametrize("name", [name for name in SCRIPTS if name != "gpu"])  # test_install.py runs that one
def test_it_runs(name, tmp_path):
    if name == "cuda_compile" and not shutil.which("nvcc"):
        pytest.skip("its peer, nvcc, is not installed")
    if name.startswith("torch") and not importlib.util.find_spec("torch"):
        pytest.skip("torch is not installed")
    command = [sys.executable, ROOT / "benchmarks" / f"{name}.py", *SMALL.get(name, "").split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert re.search(r"\d", done.stdout)
