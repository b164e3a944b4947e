"""Sizes that would fill a GPU are cut for the virtual one, which says so, and lists the rewrites that are right."""

from pathlib import Path

import pytest

from kernelwright import check, suite

ROW_SUM = """__global__ void sum(int *out, const int *x, int rows, int cols) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, total = 0;
    if (row >= rows) return;
    for (int j = 0; j < LIMIT; j++) total += x[(size_t)row * cols + j];
    out[row] = total;
}"""
INPUTS = """rows, cols = dim(ROWS), dim(8192)
input = [np.zeros(rows, "i"), rng.integers(0, 99, (rows, cols), "i"), rows, cols]
"""


def verdict(write, rows, limit):
    original = write("original.cu", ROW_SUM.replace("LIMIT", "cols"))
    candidate = write("candidate.cu", ROW_SUM.replace("LIMIT", limit))
    return check(original, candidate, write("inputs.py", INPUTS.replace("ROWS", str(rows))), device="virtual")


def test_only_unbearable_sizes_are_cut(write):
    for rows, is_cut in ((64, False), (2**20, True)):
        found = verdict(write, rows, "cols")
        assert found.accepted
        assert any(f"sizes {rows:,} x 8,192, so they were cut" in text for text in found.warnings) == is_cut


def test_a_mistake_that_needs_whole_rows_is_still_found(write):
    found = verdict(write, 2**20, "min(cols, 8000)")
    assert (found.reason, "cols=8192" in found.shape) == ("wrong_output", True)


@pytest.mark.soak
def test_a_replayed_rewrite_is_listed_with_its_counts_and_its_source(cli):
    done = cli("tune", "suite:cuda_half_matmul", "--device", "virtual", "--max-configs", "1", "--json")
    (result,) = done.json["results"]
    (rewrite,) = result["right_rewrites"]
    assert (result["timings"], result["baseline_ms"], result["best_ms"]) == ("none", None, None)
    assert rewrite["counts"]["tensor_multiply_adds"] == 256**3
    assert rewrite["counts"]["sectors_loaded"] < result["original_counts"]["sectors_loaded"] / 10
    assert "mma.sync" in Path(rewrite["source"]).read_text() != suite.sources()["cuda_half_matmul"].read_text()
    report = Path(rewrite["source"]).with_name("report.html").read_text()
    assert ("Every argument matched in" in report, "The tolerance used" in report) == (True, True)


def test_a_script_whose_small_sizes_launch_no_thread_is_still_checked(write):
    source = write("kernel.cu", "__global__ void k(int *out, int n) { if (!threadIdx.x) out[blockIdx.x] = n; }")
    inputs = 'n = dim(2**20) // 256\ninput = [np.zeros(n, "i"), n]\nproblem_size = 256 * n'
    assert check(source, source, write("inputs.py", inputs), device="virtual").accepted
