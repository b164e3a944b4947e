"""Time and peak memory at ten times the array size, and at ten times the number of kernels.

scaling.py [ELEMENTS] [KERNELS]
"""

import json
import sys

from memory import cost
from peers import cold_start

ELEMENTS, KERNELS = map(int, [*sys.argv[1:], *("10000000", "2")[len(sys.argv) - 1 :]])
ADD = "void add(float *c, const float *a, const float *b, int n) { for (int i = 0; i < n; i++) c[i] = a[i] + b[i]; }"
INPUTS = "n = dim({})\ninput = [np.zeros(n, 'f'), rng.random(n, 'f'), rng.random(n, 'f'), n]"


def check(elements):
    with cold_start() as folder:
        (folder / "add.c").write_text(ADD)
        (folder / "other.c").write_text(ADD.replace("a[i] + b[i]", "b[i] + a[i]"))
        (folder / "inputs.py").write_text(INPUTS.format(elements))
        return cost("check", "add.c", "other.c", "--inputs", "inputs.py")


def run(kernels):
    with cold_start() as folder:
        for n in range(kernels):
            (folder / f"{n}.c").write_text(ADD.replace("add", f"add_{n}"))
        (folder / "inputs.py").write_text(INPUTS.format(100_000))
        entries = [{"source": f"{n}.c", "inputs": "inputs.py"} for n in range(kernels)]
        (folder / "pipelines.yaml").write_text(json.dumps({"pipelines": {"default": {"kernels": entries}}}))
        return cost("run")


for measure, usual, unit in ((check, ELEMENTS, "elements"), (run, KERNELS, "kernels")):
    (seconds, memory), (more_seconds, more_memory) = measure(usual), measure(10 * usual)
    print(
        f"{measure.__name__}, {usual:,} to {10 * usual:,} {unit}: {seconds:.1f} to {more_seconds:.1f} s "
        f"({more_seconds / seconds:.1f}x), {memory:.2f} to {more_memory:.2f} GB ({more_memory / memory:.1f}x)",
        flush=True,
    )
