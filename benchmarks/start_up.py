"""Wall time of whole commands, beside the least that any Python tool would need for the same job."""

import os
import statistics
import subprocess
import sys
import time

from peers import cold_start

ADD = "void add(float *c, const float *a, const float *b, int n) { for (int i = 0; i < n; i++) c[i] = %s; }"
INPUTS = "n = dim({})\ninput = [np.zeros(n, 'f'), rng.standard_normal(n, 'f'), rng.standard_normal(n, 'f'), n]"
IMPORTS = ("-c", "from prefect import flow; import mlflow")


def once(*arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def seconds(*arguments):
    return statistics.median(once(*arguments) for _ in range(7))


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
    ratios = {"in a new home": [], "again": []}
    for turn in range(5):  # each beside its own peer, because the machine's speed drifts
        os.environ["KERNELWRIGHT_HOME"] = str(folder / f"home-{turn}")
        for found in ratios.values():
            before, took = once(*IMPORTS), once("-m", "kernelwright", "tune", "original.c", "--inputs", "1000.py")
            found.append((2 * took / (before + once(*IMPORTS)), took))
    for name, found in ratios.items():
        (low, _), _, (middle, took), _, (high, _) = sorted(found)
        print(f"a trivial tune, {name}: {took:.1f} s, {middle:.2f}x importing Prefect's flows and MLflow ", end="")
        print(f"({low:.2f}x to {high:.2f}x)")
