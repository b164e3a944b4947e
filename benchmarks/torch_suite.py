"""What the recorded replies gain over eager PyTorch and torch.compile on this machine.

    torch_suite.py [MODULE]     all ten modules, or one such as rms_norm

The `torch` pipeline replays the replies, and builds, checks and times them live. A gain that is not confirmed counts as
at most 1. As a peer for our clock, each original and each shipped file is then timed by a plain loop in a new process.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path

from peers import cold_start

from kernelwright import suite
from kernelwright.kernel.appraisal import COMPILED, EAGER

_PLAIN_LOOP = """import runpy, statistics, sys, time, torch
problem, shipped = (runpy.run_path(path, run_name=name) for path, name in zip(sys.argv[1:], "ab"))
settings, inputs = problem["get_init_inputs"](), problem["get_inputs"]()
original, best = problem["Model"](*settings).eval(), (shipped.get("ModelNew") or shipped["Model"])(*settings).eval()
times = {model: [] for model in (original, torch.compile(original, dynamic=False), best)}
with torch.no_grad():
    for _ in range(10):
        for model, seconds in times.items():
            for _ in range(10):
                started = time.perf_counter()
                model(*inputs)
                seconds.append(time.perf_counter() - started)
*baselines, ours = map(statistics.median, times.values())
print(*(baseline / ours for baseline in baselines))
"""


def output_of(*words, **options):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, check=True, **options).stdout


def plain_gains(result, home):
    problem = Path(suite.__file__).with_name("pytorch") / f"{result['kernel'].removeprefix('torch_')}.py"
    environment = {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin", "TORCH_EXTENSIONS_DIR": str(home / result["kernel"])}
    return map(float, output_of("-c", _PLAIN_LOOP, problem, result["best_source"], env=environment).split()[-2:])


def main(module=None):
    job = ["tune", f"suite:torch_{module}", "--strategy=one_prompt"] if module else ["run", "torch"]
    counted = {(clock, baseline): [] for clock in ("ours", "a plain loop") for baseline in (EAGER, COMPILED)}
    with cold_start() as home:
        for result in json.loads(output_of("-m", "kernelwright", *job, "--json"))["results"]:
            appraisal, cells = result["appraisal"], []
            for gain, plain in zip(appraisal["gains"], plain_gains(result, home), strict=True):
                speedup, (low, high) = gain["speedup"], gain["interval"]
                counted["ours", gain["baseline"]].append(speedup if gain["confirmed"] else min(speedup, 1.0))
                counted["a plain loop", gain["baseline"]].append(plain)
                mark = "" if gain["confirmed"] else ", unconfirmed"
                cells.append(
                    f"{speedup:.2f}x ({low:.2f} to {high:.2f}{mark}; plain {plain:.2f}x) over {gain['baseline']}"
                )
            shares = f"own {appraisal['own_share']:.0%}, roofline {appraisal['roofline']['share']:.0%}"
            print(f"{result['kernel']}: {', '.join(cells)}; {shares}; {result['sweep_seconds']:.0f} s", flush=True)
    for (clock, baseline), speedups in counted.items():
        print(f"geometric mean over {baseline}, by {clock}: {statistics.geometric_mean(speedups):.2f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
