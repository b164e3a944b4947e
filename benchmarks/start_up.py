"""Wall time of whole commands, beside the least that any Python tool would need for the same job."""

import statistics
import subprocess
import sys
import time

from peers import cold_start

ADD = "void add(float *c, const float *a, const float *b, int n) { for (int i = 0; i < n; i++) c[i] = %s; }"
INPUTS = "n = dim({})\ninput = [np.zeros(n, 'f'), rng.standard_normal(n, 'f'), rng.standard_normal(n, 'f'), n]"


def seconds(*arguments):
    def once():
        started = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(7))


with cold_start() as folder:
    (folder / "original.c").write_text(ADD % "a[i] + b[i]")
    (folder / "candidate.c").write_text(ADD % "b[i] + a[i]")
    peer = seconds("-c", "import numpy")
    print(f"python -c 'import numpy': {peer:.2f} s")
    commands = {"--help": ["--help"]}
    for size in (1000, 10_000_000):
        (folder / f"{size}.py").write_text(INPUTS.format(size))
        commands[f"check, {size:,} elements"] = ["check", "original.c", "candidate.c", "--inputs", f"{size}.py"]
    for name, words in commands.items():
        took = seconds("-m", "kernelwright", *words)
        print(f"kernelwright {name}: {took:.2f} s ({took / peer:.1f}x that)")
