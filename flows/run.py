"""One run of a pipeline: what its kernels share. It needs no server, so bad input shows at once."""

from __future__ import annotations

import re
import secrets
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from kernelwright.champions.line import Slowdown
from kernelwright.config.schema import KernelEntry, Pipeline, StrategyEntry
from kernelwright.errors import InputError, KernelwrightError, suggest
from kernelwright.files import home, safe_name
from kernelwright.journal import workbench as journal
from kernelwright.journal.log import Journal
from kernelwright.kernel.results import Result
from kernelwright.models.budget import Budget
from kernelwright.models.exchange import Place
from kernelwright.models.recording import exchange_path
from kernelwright.models.registry import open_model
from kernelwright.strategies import registry
from kernelwright.workbench.local import LocalWorkbench


@dataclass(frozen=True)
class Outcome:
    """A kernel's result, with what the service adds to it."""

    result: Result
    mlflow_url: str | None = None
    report: str | None = None
    champion: str | None = None
    slowdown: Slowdown | None = None


class Run:
    # With no __dict__, Prefect cannot store it as a parameter. It may hold a key.
    __slots__ = ("budget", "folder", "id", "kernels", "model", "name", "outcomes", "pipeline", "refused", "settings")

    def __init__(self, name: str, pipeline: Pipeline, folder: Path, run_id: str | None = None) -> None:
        """`folder` is what the pipeline's paths are relative to. An earlier run's id resumes it."""
        self.name, self.pipeline, self.folder = name, pipeline, folder
        self.id = run_id or f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        self.settings, limits = pipeline.model_settings, pipeline.budget
        self.model = open_model(self.settings, needs_price=limits.dollars is not None)
        self.budget = Budget(limits.calls, limits.tokens, limits.dollars, limits.seconds)
        self.kernels: dict[str, KernelEntry] = {}
        self.refused: dict[str, KernelwrightError] = {}
        """Kernels whose input is bad. They fail, and the others go on."""
        self.outcomes: list[Outcome] = []
        if self.model:
            self._require_strategies()
        for entry in pipeline.kernels:
            self._admit(entry)

    @property
    def device_recording(self) -> Path | None:
        return self.settings.recording if self.pipeline.model and self.pipeline.model.replay_device else None

    def strategy_for(self, kernel: str) -> StrategyEntry:
        """A replay that names no strategy follows one that its recording has."""
        own, recording = self.pipeline.strategy, self.settings.recording
        if recording is None or "strategy" in self.pipeline.model_fields_set:
            return own
        recorded = (n for n in (own.name, *registry.TUNING) if exchange_path(recording, Place(kernel, n, 1)).exists())
        return StrategyEntry(name=next(recorded, own.name))

    def _require_strategies(self) -> None:
        from kernelwright.strategies.stages import require_sandbox

        if self.settings.writes_foreign_code and not self.device_recording:
            require_sandbox(self.pipeline.allow_unconfined)
        for entry in self.pipeline.testing:
            registry.testing_strategy(entry.name, self.folder, **entry.options)
        registry.tuning_strategy(self.pipeline.strategy.name, self.folder, **self.pipeline.strategy.arguments)

    def _admit(self, entry: KernelEntry) -> None:
        name, refusal = entry.label, None
        try:
            name = self._recorded_name(entry) if self.device_recording else self._rehearsed_name(entry)
        except InputError as error:
            refusal = error
        unique, number = name, 1
        while safe_name(unique) in map(safe_name, self.kernels):
            number += 1
            unique = f"{name}-{number}"
        self.kernels[unique] = entry
        if refusal:
            self.refused[unique] = refusal

    def _rehearsed_name(self, entry: KernelEntry) -> str:
        with closing(LocalWorkbench(entry.problem(self.pipeline.search, None, None), home("checks"))) as workbench:
            if not entry.inputs and not self.model:
                workbench.derived_test()
            workbench.rehearse(entry.test())
            name = entry.name or workbench.kernel.name
        if (recording := self.settings.recording) and not (recording / safe_name(name)).is_dir():
            known = [path.name for path in recording.iterdir() if path.is_dir()]
            if not entry.is_bundled:
                raise InputError(f"The recording {recording} has no replies about '{name}'.", suggest(name, known))
        return name

    def _recorded_name(self, entry: KernelEntry) -> str:
        """With no compiler, the entry point's name is the one that the recording has for this source."""
        assert self.device_recording
        identity = journal.identity_of(entry.problem(None, None, None))
        for path in sorted(self.device_recording.glob(f"*/{journal.FILE}")):
            if Journal(path).entries.get("problem") == identity and path.parent.name not in map(
                safe_name, self.kernels
            ):
                return entry.name or path.parent.name
        raise InputError(
            f"The recording {self.device_recording} has no device results for {entry.source} as it is now, "
            "with these knobs and flags.",
            "Record it again.",
        )


def resumable(run_id: str) -> str:
    """The id of an earlier run, or of the `last`."""
    known = sorted(home("runs").iterdir(), key=lambda path: path.stat().st_mtime)
    if run_id == "last" and known:
        return known[-1].name
    if not re.fullmatch(r"[\w-]+", run_id) or not (home("runs") / run_id).is_dir():
        raise InputError(f"There is no run '{run_id}' to resume.", suggest(run_id, [path.name for path in known[-5:]]))
    return run_id
