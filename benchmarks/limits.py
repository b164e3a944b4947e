"""How soon input past each limit is refused, start-up included, beside starting Python and importing numpy."""

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from oversized import CASES, prepare, under_caps
from peers import cold_start


def seconds(command):
    started = time.perf_counter()
    done = under_caps(command)
    return time.perf_counter() - started, done.stderr


peer, _ = seconds([sys.executable, "-c", "import numpy"])
for name, (_, _, remedy) in CASES.items():
    with cold_start():
        took, said = seconds(prepare(name))
    print(f"{name:18} {took:.2f} s ({took / peer:.1f}x) {'refused' if remedy in said else said}", flush=True)
