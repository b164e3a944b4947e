"""Where a workbench keeps the sources, scripts and sweeps that its messages name."""

from __future__ import annotations

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from kernelwright.common.files import safe_name
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import Configuration
from kernelwright.kernel.results import Candidate
from kernelwright.kernel.test import Test

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WorkFolder:
    """A file that cannot be written costs a warning, and not the run."""

    root: Path

    def path(self, kind: str, name: str) -> Path:
        with suppress(OSError):
            (self.root / kind).mkdir(parents=True, exist_ok=True)
        return self.root / kind / name

    def store(self, kind: str, name: str, suffix: str, text: str) -> str:
        data = text.encode(errors="replace")
        path = self.path(kind, f"{safe_name(name)}-{hashlib.sha256(data).hexdigest()[:8]}{suffix}")
        try:
            path.write_bytes(data)
        except OSError as error:
            log.warning("cannot save %s: %s", path, error.strerror)
        return str(path)

    def store_candidate(self, candidate: Candidate, kernel: Kernel, values: Configuration) -> str:
        return self.store("candidates", candidate.name, kernel.source.suffix, kernel.code_with(values))

    def with_path(self, test: Test) -> Test:
        return test if test.path else replace(test, path=self.store("tests", test.name, ".py", test.script))
