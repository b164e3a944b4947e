"""The confined process of an input script. This needs no numpy, so it can be started before we import that."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from pathlib import Path

from kernelwright.kernel.test import Test
from kernelwright.sandbox.job import Job
from kernelwright.sandbox.policy import Limits, python_policy

_WORKER = Path(__file__).with_name("script_worker.py")


class ScriptJob(Job):
    def __init__(self, test: Test, limits: Limits) -> None:
        python = python_policy(limits, ["numpy"])
        data = {name: Path(test.path).parent.joinpath(name).resolve() for name in test.files}
        readable = [_WORKER, *python.readable, *data.values()]
        super().__init__([sys.executable, "-SPB", _WORKER], replace(python, readable=readable))
        self.folder = self.scratch.joinpath(*[".up"] * max((Path(name).parts.count("..") for name in data), default=0))
        """Where the script runs. Its data files lie around it as they lie around the script."""
        for name, path in data.items():
            if not Path(name).is_absolute():
                link = Path(os.path.normpath(self.folder / name))
                link.parent.mkdir(parents=True, exist_ok=True)
                if not link.is_symlink():
                    link.symlink_to(path)
        self.widen_replies()
