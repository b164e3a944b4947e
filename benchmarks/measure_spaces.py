"""Measures the leaderboard's bundled spaces: every configuration of six suite kernels that were given knobs.

New times make a new dataset, on which every entry must be run again.
"""

import argparse
import shutil
import statistics
from pathlib import Path

from kernelwright.leaderboard.tuning.live import measured_here
from kernelwright.leaderboard.tuning.recorded import SPACES, TimedSpace

KERNELS = Path(__file__).parent.parent / "examples" / "leaderboard" / "live"


def main() -> None:
    names = sorted(folder.name for folder in KERNELS.iterdir())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--into", type=Path, default=SPACES.bundled_folder, help="by default, over the bundled files")
    options = parser.parse_args()
    print("| Space | Knobs | Configurations | Failed | Best (ms) | Median / best |\n|---|---|---|---|---|---|")
    for name in options.names:
        space = TimedSpace(shutil.copyfile(measured_here(KERNELS / name), options.into / f"{name}.json.gz"))
        times = [time for time in space.times_ms if time is not None]
        size, median = len(space.times_ms), statistics.median(times) / space.optimum_ms
        print(f"| {name} | {len(space.knobs)} | {size} | {size - len(times)} | {space.optimum_ms:.3g} | {median:.2f} |")


if __name__ == "__main__":
    main()
