"""Input past each limit, and a way to try it under caps. benchmarks/limits.py times the same cases."""

import gzip
import os
import resource
import subprocess
import sys
from pathlib import Path

from support import ROOT, SCALE

MAX_BYTES, MAX_CPU_SECONDS = 2 * 2**30, 30
TUNE, RUN = "tune scale.c --inputs inputs.py", "run -f big.yaml"
INPUTS = "input = [np.zeros(9, 'f'), np.ones(9, 'f'), 9]"


def _sparse(name):
    def write():
        with open(name, "wb") as file:
            file.truncate(50 * 2**30)

    return write


def _text(name, text):
    return lambda: Path(name).write_text(text)


def _doubling_headers():
    for n in range(60):
        Path(f"{n}.h").write_text(f'#include "{n + 1}.h"\n' * 2)
    Path("big.c").write_text('#include "0.h"\n' + SCALE)


def _compressed_cache():
    with gzip.open("big.json.gz", "wb", compresslevel=1) as file:
        for _ in range(300):
            file.write(b" " * 2**20)


def _deep_recording():
    Path("deep/scale").mkdir(parents=True)
    Path("deep/scale/naive-1.yaml").write_text("[" * 10**6)


_ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
_KNOBS = "".join(f"#define K{n} 0\n" for n in range(20))
_ASK = (
    "from pathlib import Path; from kernelwright.models.command import CommandModel; "
    "from kernelwright.models.exchange import Place, Request; "
    "CommandModel('yes', 60, Path()).ask(Request(Place('k', 's', 1), ()))"
)
_REPLAY = "from pathlib import Path; from kernelwright.models.recording import *; read_exchanges(Path('deep/scale'))"

# What writes the input, the command, and how its message says to raise the limit.
CASES = {
    "source": (_sparse("big.c"), "check big.c scale.c", "KERNELWRIGHT_MAX_SOURCE_BYTES"),
    "headers": (_doubling_headers, "check big.c scale.c", "KERNELWRIGHT_MAX_SOURCE_BYTES"),
    "script": (_sparse("big.py"), "check scale.c scale.c --inputs big.py", "KERNELWRIGHT_MAX_SOURCE_BYTES"),
    "yaml size": (_sparse("big.yaml"), RUN, "KERNELWRIGHT_MAX_YAML_BYTES"),
    "yaml nesting": (_text("big.yaml", "[" * 200_000), RUN, "KERNELWRIGHT_MAX_YAML_DEPTH"),
    "yaml aliases": (_text("big.yaml", _ALIASES), RUN, "KERNELWRIGHT_MAX_YAML_VALUES"),
    "recording nesting": (_deep_recording, ["-c", _REPLAY], "KERNELWRIGHT_MAX_YAML_DEPTH"),
    "reply": (lambda: None, ["-c", _ASK], "KERNELWRIGHT_MAX_REPLY_BYTES"),
    "results": (_sparse("big.csv"), "leaderboard big.csv", "KERNELWRIGHT_MAX_RESULTS_BYTES"),
    "cache file": (_compressed_cache, f"{TUNE} --warm-start big.json.gz", "KERNELWRIGHT_MAX_CACHE_BYTES"),
    "space": (
        _text("big.c", _KNOBS + SCALE),
        "tune big.c --inputs inputs.py " + " ".join(f"--param K{n}=1,2,3,4,5,6,7,8" for n in range(20)),
        "KERNELWRIGHT_MAX_COMBINATIONS",
    ),
    "arrays": (
        _text("big.py", "input = [np.zeros(10**11, 'f'), np.zeros(10**11, 'f'), 9]"),
        "check scale.c scale.c --inputs big.py",
        "--memory-mb",
    ),
    "arrays, filled": (
        _text("big.py", "input = [np.ones(2**27, 'f'), np.ones(2**27, 'f'), 9]"),
        "check scale.c scale.c --inputs big.py --memory-mb 256",
        "--memory-mb",
    ),
}


def prepare(name):
    """Writes the case into the working folder, and gives its command."""
    write, words, _ = CASES[name]
    Path("scale.c").write_text(SCALE)
    Path("inputs.py").write_text(INPUTS)
    write()
    return [sys.executable, *(["-m", "kernelwright", *words.split()] if isinstance(words, str) else words)]


def under_caps(command):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))

    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    return subprocess.run(command, preexec_fn=cap, env=environment, capture_output=True, text=True, check=False)
