"""One sweep with its arguments in other forms, and through a launcher, beside the plain form in the same run.

    argument_forms.py [ROWS]

The C sweep has 16 configurations on three arrays of ROWS x 4096 floats. The CUDA one is on the virtual GPU unless there
is a real one, and so mostly shows what building a launcher costs.
"""

import sys
import time

from peers import cold_start, tournament_for

from kernelwright.kernel.test import Test
from kernelwright.workbench.problem import Problem

LOOPS = """(%s, int rows, int cols) {
#pragma omp parallel for schedule(static, ROWS_AT_ONCE)
    for (int i = 0; i < rows; i++)
        for (int first = 0; first < cols; first += TILE)
            for (int j = first; j < cols && j < first + TILE; j++) %s;
}
"""
DATA = "rows, cols = dim(%d), dim(4096)\nx, y = rng.random((2, rows, cols), dtype=np.float32)\nout = np.zeros_like(x)\n"
C_FORMS = {
    "flat arrays": (
        "void triad" + LOOPS % ("float *out, const float *x, const float *y", "out[I] = x[I] + 2 * y[I]"),
        "input = [out, x, y, rows, cols]",
    ),
    "a struct of pointers": (
        "typedef struct { float *out; const float *x, *y; } Arrays;\nvoid triad"
        + LOOPS % ("const Arrays *a", "a->out[I] = a->x[I] + 2 * a->y[I]"),
        'input = [{"out": out, "x": x, "y": y}, rows, cols]',
    ),
    "arrays of pointers": (
        "void triad" + LOOPS % ("float **out, const float **x, const float **y", "out[i][j] = x[i][j] + 2 * y[i][j]"),
        "input = [list(out), list(x), list(y), rows, cols]",
    ),
}
KERNEL = """__global__ void triad(float *out, const float *x, const float *y, int n) {
    int i = blockIdx.x * block_size_x + threadIdx.x;
    if (i < n) out[i] = x[i] + 2 * y[i];
}
void launch(float *out, const float *x, const float *y, int n) {
    triad<<<(n + block_size_x - 1) / block_size_x, block_size_x>>>(out, x, y, n);
}
"""
VECTORS = "n = dim(4096)\nx, y = rng.random((2, n), dtype=np.float32)\ninput = [np.zeros_like(x), x, y, n]"


def seconds(file: str, code: str, script: str, entry: str, knobs: dict[str, tuple[int, ...]]) -> float:
    with cold_start() as folder:
        (folder / file).write_text(code)
        problem, started = Problem(folder / file, entry, knobs, search="brute_force"), time.perf_counter()
        with tournament_for(problem, Test("user", script, "user")) as tournament:
            if not (trial := tournament.tune_original(listed=True)).verdict.accepted:
                raise SystemExit(str(trial.verdict))
        return time.perf_counter() - started


def report(times: dict[str, float]) -> None:
    (peer, base), *others = times.items()
    print(f"{peer}: {base:.1f} s; " + "; ".join(f"{name}: {taken / base:.2f} times that" for name, taken in others))


def main() -> None:
    data = DATA % int(next(iter(sys.argv[1:]), 2048))
    tiles = {"TILE": (16, 64, 512, 4096), "ROWS_AT_ONCE": (1, 4, 16, 64)}
    forms = ((name, code.replace("[I]", "[(long)i * cols + j]"), given) for name, (code, given) in C_FORMS.items())
    report({name: seconds("triad.c", code, data + given, "triad", tiles) for name, code, given in forms})
    blocks = {"block_size_x": (32, 64, 128, 256, 512, 1024)}
    entries = {"a CUDA kernel": "triad", "its launcher": "launch"}
    report({name: seconds("triad.cu", KERNEL, VECTORS, entry, blocks) for name, entry in entries.items()})


if __name__ == "__main__":
    main()
