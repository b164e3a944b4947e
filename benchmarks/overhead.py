"""The share of a run that goes to Prefect and MLflow, against running servers.

The run's own work is timed where it happens: reading the pipeline, the engine, the model and the strategies.
All the rest counts as overhead: imports, tasks, artifacts, the report with its plots, delivery and exit.
"""

import argparse
import functools
import importlib
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

# Time goes to the innermost of these that is under way.
PARTS = {
    "kernelwright.flows.kernel_job.KernelJob.optimise": "work",
    "kernelwright.flows.summary.Progress.show": "Prefect",
    "kernelwright.tracking.outbox.Tracker.start": "MLflow",
    "kernelwright.tracking.outbox.Tracker.finish": "MLflow",
}


class Clock:
    def __init__(self) -> None:
        self.seconds, self._part, self._since = Counter(), "work", time.perf_counter()

    def switch(self, part: str) -> str:
        now, previous = time.perf_counter(), self._part
        self.seconds[previous] += now - self._since
        self._part, self._since = part, now
        return previous

    def charging(self, part, function):
        @functools.wraps(function)
        def timed(*arguments, **named):
            previous = self.switch(part)
            try:
                return function(*arguments, **named)
            finally:
                self.switch(previous)

        return timed


def instrument(clock: Clock) -> None:
    from pkgutil import resolve_name

    from kernelwright.tasks.retrying import Retries

    for name, part in PARTS.items():
        owner, _, attribute = name.rpartition(".")
        setattr(resolve_name(owner), attribute, clock.charging(part, resolve_name(name)))
    as_task = clock.charging("Prefect", Retries.run)
    Retries.run = lambda self, kind, about, work: as_task(self, kind, about, clock.charging("work", work))


def measured_run(words: list[str], output: Path) -> None:
    clock = Clock()
    from kernelwright.cli import main as command
    from kernelwright.flows import launch

    def launch_in_parts(prepare, real=launch.launch):
        def prepare_and_import():
            run = clock.charging("work", prepare)()
            clock.charging("importing Prefect", importlib.import_module)("kernelwright.flows.pipeline")
            instrument(clock)
            return run

        return real(prepare_and_import)

    launch.launch = clock.charging("Prefect", launch_in_parts)
    sys.argv[1:] = words
    try:
        command()
    finally:
        clock.switch("")
        output.write_text(json.dumps(clock.seconds))


def main() -> None:
    from service import serving, starter_project

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", nargs="?", default="suite:matmul")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for `tune`")
    arguments = parser.parse_args()
    words = ["tune", arguments.kernel, *arguments.options]
    with starter_project() as folder, serving(folder):
        output, started = folder / "seconds.json", time.perf_counter()
        subprocess.run([sys.executable, __file__, *words], env={**os.environ, "SECONDS_TO": str(output)}, check=True)
        total, parts = time.perf_counter() - started, json.loads(output.read_text())
    parts["exit"] = total - sum(parts.values())
    overhead = total - parts.pop("work")
    print(", ".join(f"{part} {seconds:.1f} s" for part, seconds in parts.items()))
    print(f"{overhead:.1f} s of {total:.0f} s: {overhead / total:.1%}")


if __name__ == "__main__":
    measured_run(sys.argv[1:], Path(os.environ["SECONDS_TO"])) if "SECONDS_TO" in os.environ else main()
