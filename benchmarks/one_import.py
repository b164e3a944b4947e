"""Two Kernel Tuner scripts as they are, and with the import changed: whole processes, from empty caches.

    one_import.py [matmul[=N]] [triad[=N]]

The two winners are then timed in turns.
"""

import json
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from peers import SWEEPS, cold_start, side_by_side

from kernelwright.kernel.knobs import Configuration

SCRIPTS = Path(__file__).resolve().with_name("kernel_tuner_scripts")
SAME_AS = {"matmul": (SWEEPS["c1024"], 1024), "triad": (SWEEPS["triad"], 2**26)}
THEIRS, OURS = "import kernel_tuner\n", "import kernelwright as kernel_tuner\n"


def run(name: str, size: int, import_line: str) -> tuple[float, Configuration]:
    """Seconds, and the winner."""
    text = (SCRIPTS / f"{name}.py").read_text()
    assert text.count(THEIRS) == 1
    with cold_start() as folder:
        (folder / "kernels").symlink_to(SCRIPTS.with_name("kernels"))
        (script := folder / "scripts" / f"{name}.py").parent.mkdir()
        script.write_text(text.replace(THEIRS, import_line))
        started = time.perf_counter()
        done = subprocess.run([sys.executable, script, str(size)], capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{name}.py failed with `{import_line.strip()}`:\n{done.stderr}")
        return time.perf_counter() - started, json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    for word in sys.argv[1:] or SAME_AS:
        name, _, given = word.partition("=")
        if name not in SAME_AS or not (given or "0").isdigit():
            raise SystemExit(__doc__)
        sweep, size = SAME_AS[name][0], int(given or SAME_AS[name][1])
        (seconds, winner), (peer, their_winner) = run(name, size, OURS), run(name, size, THEIRS)
        print(
            f"{name}, n={size}: Kernel Tuner {peer:.1f} s, kernelwright {seconds:.1f} s, {peer / seconds:.2f}x sooner"
        )
        our_ms, their_ms = side_by_side(replace(sweep, size=str(size)), [winner, their_winner], turns=41)
        print(f"  our winner {winner} takes {our_ms / their_ms:.3f} of the time of theirs, {their_winner}", flush=True)


if __name__ == "__main__":
    main()
