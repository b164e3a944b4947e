"""Runs the backends' contract tests, and then the GPU benchmark, with only the engine's dependencies.

python tests/gpu/run.py [arguments for benchmarks/gpu.py]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        environment = {"KERNELWRIGHT_HOME": home, **os.environ, "PYTHONPATH": path}
        steps = (["-m", "unittest", "discover", "-v", "-s", HERE], [ROOT / "benchmarks" / "gpu.py", *sys.argv[1:]])
        statuses = [subprocess.run([sys.executable, *step], env=environment, check=False).returncode for step in steps]
    sys.exit(any(statuses))
