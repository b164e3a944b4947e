"""What many tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
GAUNTLET = ROOT / "tests" / "gauntlet"

SCALE = """\
void scale(float *out, const float *x, int n) {
    for (int i = 0; i < n; i++) out[i] = 2 * x[i];
}
"""
SCALE_INPUTS = """\
n = dim(5000)
input = [np.zeros(n, np.float32), rng.standard_normal(n).astype(np.float32), n]
"""


def kernelwright(*words, cwd=None, **environment):
    """Runs the command line. With --json, the result's `json` is what it printed."""
    command = [sys.executable, "-m", "kernelwright", *map(str, words)]
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **environment}
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment, check=False, timeout=600)
    assert "Traceback" not in done.stderr, done.stderr
    done.json = json.loads(done.stdout) if "--json" in words else None
    return done
