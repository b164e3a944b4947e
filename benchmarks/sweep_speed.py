"""A sweep and the whole `tune` command, each from an empty home, beside plain Kernel Tuner's one call.

    sweep_speed.py [triad] [c1024] [c256] [opencl]

Our sweep includes making the tests, every check, acceptance on new seeds and the confirmation. The command adds
imports, creating Prefect's and MLflow's databases, mutation scoring and the report.
"""

import subprocess
import sys
import time

from peers import SWEEPS, Sweep, cold_start, ours, side_by_side, theirs


def whole_command(sweep: Sweep) -> float:
    with cold_start() as folder:
        (folder / "inputs.py").write_text(sweep.test.script)
        knobs = [f"--param={knob}={','.join(map(str, values))}" for knob, values in sweep.knobs.items()]
        command, started = ["-m", "kernelwright", "tune", sweep.source, "--inputs", "inputs.py"], time.perf_counter()
        subprocess.run([sys.executable, *command, *knobs], check=True, capture_output=True)
        return time.perf_counter() - started


def main() -> None:
    for name in sys.argv[1:] or ("triad", "c1024", "c256", "opencl"):
        sweep = SWEEPS[name]
        (seconds, winner), whole, (peer, their_winner) = ours(sweep), whole_command(sweep), theirs(sweep)
        our_ms, their_ms = side_by_side(sweep, [winner, their_winner], turns=41)
        print(f"{name}: Kernel Tuner {peer:.1f} s; our sweep {seconds:.1f} s, {peer / seconds:.2f}x sooner; ", end="")
        print(f"our command {whole:.1f} s, {peer / whole:.2f}x sooner")
        print(f"  our winner {winner} takes {our_ms / their_ms:.3f} of the time of theirs, {their_winner}", flush=True)


if __name__ == "__main__":
    main()
