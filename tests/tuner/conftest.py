import numpy as np
import pytest

from kernelwright import tune_kernel

# Its "time" is made up from the parameters, so that every row is known beforehand.
SCALE = """
#include <stdlib.h>
extern "C" float scale(float *y, float *x, int n) {
#if FAULT == 1
    this does not compile
#endif
    if (FAULT == 2) abort();
    for (int i = 0; i < n; i++) y[i] = (FAULT == 3 ? 3 : 2) * x[i];
    return FAULT ? 0.5f : block_size_x;
}
"""


@pytest.fixture
def tune(tmp_path, monkeypatch):
    """Tunes SCALE in the test's folder, with any argument changed."""
    monkeypatch.chdir(tmp_path)
    x = np.arange(64, dtype=np.float32)

    def run(function=tune_kernel, faults=(0,), sizes=(2, 1, 4), **changed):
        arguments = {
            "kernel_name": "scale",
            "kernel_source": SCALE,
            "problem_size": 64,
            "arguments": [np.zeros_like(x), x, np.int32(64)],
            "tune_params": {"block_size_x": list(sizes), "FAULT": list(faults)},
            "answer": [2 * x, None, None],
            "lang": "C",
        }
        return function(**arguments | changed)

    run.source = SCALE
    return run
