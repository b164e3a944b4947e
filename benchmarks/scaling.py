"""Time and peak memory at ten times the array size, and at ten times the number of kernels.

scaling.py [ELEMENTS] [KERNELS]
"""

import json
import subprocess
import sys
import time
from contextlib import suppress

import psutil
from peers import cold_start

ELEMENTS, KERNELS = map(int, [*sys.argv[1:], *("10000000", "2")[len(sys.argv) - 1 :]])
ADD = "void add(float *c, const float *a, const float *b, int n) { for (int i = 0; i < n; i++) c[i] = a[i] + b[i]; }"
INPUTS = "n = dim({})\ninput = [np.zeros(n, 'f'), rng.random(n, 'f'), rng.random(n, 'f'), n]"


def cost(*words):
    """Seconds, and the most gigabytes that the command and its workers held together."""
    started, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "kernelwright", *words]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True))))
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"kernelwright {' '.join(words)} failed")
    return time.perf_counter() - started, peak / 1e9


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
