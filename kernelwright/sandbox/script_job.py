"""The confined process of an input script. This needs no numpy, so it can be started before we import that."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from kernelwright.kernel.test import Test
from kernelwright.sandbox.policy import Limits, python_policy
from kernelwright.sandbox.remote import Remote


class ScriptJob(Remote):
    """Serves script_worker.py, and can read the test's data files."""

    def __init__(self, test: Test, limits: Limits) -> None:
        python = python_policy(limits, ["numpy", "ml_dtypes"])
        data = dict(zip(test.files, test.data_paths, strict=True))
        policy = replace(python, readable=[*python.readable, *data.values()])
        super().__init__("kernelwright.sandbox.script_worker", policy, site=False)
        levels = max((Path(name).parts.count("..") for name in data), default=0)
        self.folder = self.job.scratch.joinpath(*(".up" for _ in range(levels)))
        """Where the script runs. Its data files lie around it as they lie around the script."""
        for name, path in data.items():
            if not Path(name).is_absolute():
                link = Path(os.path.normpath(self.folder / name))
                link.parent.mkdir(parents=True, exist_ok=True)
                if not link.is_symlink():
                    link.symlink_to(path)
        self.job.widen_replies()
