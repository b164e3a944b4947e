"""A real small disk: a tmpfs in a mount namespace that only the commands of one test enter."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from support import ROOT

_PRIVATE = ["unshare", "--map-root-user", "--mount"]
_NO_PRIVILEGE = ["setpriv", "--bounding-set=-dac_override"]  # or else root could write in any folder


class SmallDisk:
    """Commands find it at `path`, and the test at `outside`."""

    def __init__(self, path, pid):
        self.path, self.outside = path, Path(f"/proc/{pid}/root{path}")
        self._enter = ["nsenter", f"--target={pid}", "--user", "--mount", "--preserve-credentials"]

    def fill(self, leave=0):
        filler = self.outside / "filler"
        with suppress(OSError), filler.open("ab", buffering=0) as file:
            while file.write(bytes(2**20)):
                pass
        os.truncate(filler, max(0, filler.stat().st_size - leave))

    def free(self):
        (self.outside / "filler").unlink()

    def remount(self, options):
        subprocess.run([*self._enter, "mount", "-o", f"remount,{options}", self.path], check=True)

    def python(self, *words, cwd, **environment):
        command = [*self._enter, *_NO_PRIVILEGE, "env", f"--chdir={cwd}", sys.executable, *map(str, words)]
        environment = {**os.environ, "PYTHONPATH": str(ROOT), **{k: str(v) for k, v in environment.items()}}
        return subprocess.run(command, capture_output=True, text=True, env=environment, check=False, timeout=600)

    def kernelwright(self, *words, **where):
        return self.python("-m", "kernelwright", *words, **where)


@contextmanager
def small_disk(path, megabytes):
    if not all(map(shutil.which, ("unshare", "nsenter", "setpriv", "mount"))):
        pytest.skip("needs util-linux")
    path.mkdir()
    hold = ["sh", "-c", f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && echo && cat', path]
    with subprocess.Popen([*_PRIVATE, *hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs a mount namespace of its own, which this machine refuses")
        yield SmallDisk(path, holder.pid)
