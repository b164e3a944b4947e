"""What the recorded replies gain over eager PyTorch and torch.compile on this machine.

torch_suite.py [NAME...]

The replies are replayed. Building, checking and timing are live. A gain that is not confirmed counts as at most 1.
"""

import json
import statistics
import subprocess
import sys

from peers import cold_start

from kernelwright import suite
from kernelwright.kernel.appraisal import COMPILED, EAGER


def tuned(name):
    command = [sys.executable, "-m", "kernelwright", "tune", f"suite:{name}", "--strategy", "one_prompt", "--json"]
    (result,) = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)["results"]
    return result


def main():
    counted = {EAGER: [], COMPILED: []}
    with cold_start():
        for name in sys.argv[1:] or [name for name in suite.modules() if name.startswith("torch_")]:
            result = tuned(name)
            appraisal, cells = result["appraisal"], []
            for gain in appraisal["gains"]:
                counted[gain["baseline"]].append(gain["speedup"] if gain["confirmed"] else min(gain["speedup"], 1.0))
                low, high = gain["interval"]
                mark = "" if gain["confirmed"] else ", unconfirmed"
                cells.append(f"{gain['speedup']:.2f}x ({low:.2f} to {high:.2f}{mark}) over {gain['baseline']}")
            shares = f"own {appraisal['own_share']:.0%}, roofline {appraisal['roofline']['share']:.0%}"
            print(
                f"{name}: {result['status']}, {', '.join(cells)}; {shares}; {result['sweep_seconds']:.0f} s", flush=True
            )
    for baseline, speedups in counted.items():
        print(f"geometric mean over {baseline}: {statistics.geometric_mean(speedups):.2f}x of {len(speedups)}")


if __name__ == "__main__":
    main()
