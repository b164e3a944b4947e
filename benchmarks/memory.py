"""Peak memory of a command and all its processes, with shared pages counted once, over the bytes of the arguments.

memory.py [ELEMENTS] [KERNEL...]
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from peers import cold_start

KERNELS = {
    "add": ("float *c, const float *a, const float *b", "c[i] = a[i] + b[i]", "c[i] = b[i] + a[i]"),
    "inexact": ("float *c, const float *a, const float *b", "c[i] = a[i] / 3 + b[i]", "c[i] = a[i] * (1.f / 3) + b[i]"),
    "scale": ("float *c, const float *a", "c[i] = 2 * a[i]", "c[i] = a[i] + a[i]"),
    "in_place": ("float *a", "a[i] = 2 * a[i]", "a[i] = a[i] + a[i]"),
}
"""The arrays, the original's statement and a rewrite's."""
_SOURCE = """#ifndef FAST
#define FAST 0
#endif
void kernel({}, int n) {{
#if FAST
#pragma omp parallel for
    for (int i = 0; i < n; i++) {};
#else
    for (int i = 0; i < n; i++) {};
#endif
}}
"""


def _kilobytes(path: str, name: str) -> int:
    return sum(int(line.split()[1]) for line in Path(path).read_text().splitlines() if line.startswith(f"{name}:"))


def cost(*words: str) -> tuple[float, float]:
    """Seconds, and the most gigabytes held: each process's share of its pages, and shared memory whole."""
    started, peak, shared_before = time.perf_counter(), 0, _kilobytes("/proc/meminfo", "Shmem")
    command = [sys.executable, "-m", "kernelwright", *words]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error, OSError):
            paths = [f"/proc/{p.pid}/smaps_rollup" for p in (process, *process.children(recursive=True))]
            own = sum(_kilobytes(path, "Pss_Anon") + _kilobytes(path, "Pss_File") for path in paths)
            peak = max(peak, own + _kilobytes("/proc/meminfo", "Shmem") - shared_before)
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"kernelwright {' '.join(words)} failed")
    return time.perf_counter() - started, peak * 1024 / 1e9


def main() -> None:
    elements = int(sys.argv[1]) if sys.argv[1:] else 100_000_000
    for name in sys.argv[2:] or KERNELS:
        arrays, original, rewrite = KERNELS[name]
        made = ["np.zeros(n, 'f')" if "*c" in array else "rng.random(n, 'f')" for array in arrays.split(",")]
        arguments = 4 * elements * len(made) / 1e9
        with cold_start() as folder:
            (folder / "inputs.py").write_text(f"n = dim({elements})\ninput = [{', '.join(made)}, n]")
            (folder / "original.c").write_text(source := _SOURCE.format(arrays, rewrite, original))
            (folder / "rewrite.c").write_text(source.replace("FAST 0", "FAST 1"))
            for words in (("check", "original.c", "rewrite.c"), ("tune", "original.c", "--param", "FAST=0,1")):
                seconds, peak = cost(*words, "--inputs", "inputs.py")
                print(f"{words[0]} {name}: {peak:.2f} GB, {peak / arguments:.2f}x the arguments, in {seconds:.0f} s")
                sys.stdout.flush()


if __name__ == "__main__":
    main()
