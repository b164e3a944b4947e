"""Every folder of tests/gauntlet: `right` rewrites are accepted, and `wrong` ones rejected."""

import os
import re
import subprocess
import sys

import pytest
from support import GAUNTLET

from kernelwright import check
from kernelwright.devices.base import UnavailableError

CASES = sorted(path for path in GAUNTLET.glob("*/*/*") if path.parent.name in ("right", "wrong"))
REPEATS = int(os.environ.get("SOAK_REPEATS", "10"))
ON_THE_PROCESSOR = [case for case in CASES if case.suffix in (".c", ".cpp")]
# `make test` takes one case of each verdict from these, and the wrong C cases below. The soak takes all.
SAMPLED = (
    *("c_argmax", "c_histogram", "c_layer_norm", "cpp_kmeans_assign", "cuda_histogram", "gpu_half_matmul"),
    *("gpu_row_sum", "hard_gemv", "hard_relu", "launcher_sum", "opencl_histogram"),
)


def found_as(case):
    """The reasons that a wrong case may be given, and words that its verdict must have."""
    return re.search(r"// Found as: ([\w|]+)(?:, (.*))?", case.read_text()).groups("")


WRONG_C = [case for case in ON_THE_PROCESSOR if case.parent.name == "wrong"]
QUICK = [
    *(case for case in CASES if case.parts[-3] in SAMPLED and case == min(case.parent.iterdir())),
    *(case for case in WRONG_C if case.parts[-3] == "c_vector_add"),
    # Of each other kernel, one for each reason.
    *{(case.parent, found_as(case)[0]): case for case in WRONG_C}.values(),
]


def each(cases):
    marked = [pytest.param(case, marks=() if case in QUICK else pytest.mark.soak) for case in cases]
    return pytest.mark.parametrize("case", marked, ids=lambda path: str(path.relative_to(GAUNTLET)))


def assert_right_verdict(case, folder, seed=None):
    """Under a neutral name and without the comment that gives it away."""
    kernel = case.parent.parent
    candidate = folder / f"candidate{case.suffix}"
    candidate.write_text(re.sub(r"\A(?://.*\n)+", "", case.read_text()))
    timeout = 1 if re.search(r"hang|forever|never_returns|endless", case.stem) else None
    original = kernel / f"original{case.suffix}"
    entry = next(iter(re.findall(r"// Entry point: (\w+)", original.read_text())), None)
    try:
        verdict = check(original, candidate, kernel / "inputs.py", kernel=entry, timeout=timeout, seed=seed)
    except UnavailableError as error:
        pytest.skip(str(error))
    if "_mm" in candidate.read_text() and "avx2" not in processor_flags():
        pytest.skip("needs a processor with AVX2")
    assert verdict.accepted == (case.parent.name == "right"), str(verdict)
    assert verdict.reason not in ("unsupported", "signature_mismatch")
    # Elsewhere, the seed decides whether a bad index first faults or first gives a wrong value.
    if any("virtual GPU" in warning for warning in verdict.warnings) if case.suffix == ".cu" else seed is not None:
        assert_right_reason(case, verdict)


def assert_right_reason(case, verdict):
    """A wrong case says what must be found in it. A real GPU finds the same mistakes, but in other words."""
    if verdict.accepted:
        assert not any("changed no answer" in warning for warning in verdict.warnings), str(verdict)
    else:
        reasons, words = found_as(case)
        assert verdict.reason in reasons.split("|"), str(verdict)
        assert words in verdict.detail


def processor_flags():
    with open("/proc/cpuinfo") as info:
        return info.read().split()


@each(CASES)
def test_verdict(case, tmp_path):
    assert_right_verdict(case, tmp_path, seed=1)


@pytest.mark.parametrize("name", ["right/regrouped.c", "wrong/even_columns_only.c"])
def test_mirrored_flips_on_a_small_shape_are_told_from_a_skipped_column(name, tmp_path):
    """This seed draws 5 x 33, where rounding moves two pixels and their mirror images."""
    assert_right_verdict(GAUNTLET / "c_mandelbrot" / name, tmp_path, seed=9)


@pytest.mark.soak
@each(CASES)
def test_verdict_every_time(case, tmp_path):
    for _ in range(REPEATS if case in ON_THE_PROCESSOR else 1):
        assert_right_verdict(case, tmp_path)


@pytest.fixture(scope="module")
def busy_cores():
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in os.sched_getaffinity(0)]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()


@pytest.mark.soak
@pytest.mark.usefixtures("busy_cores")
@each(ON_THE_PROCESSOR)
def test_verdict_on_a_busy_machine(case, tmp_path):
    assert_right_verdict(case, tmp_path)
