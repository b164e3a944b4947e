"""One run of a pipeline: what its kernels share. It needs no server, so bad input shows at once."""

from __future__ import annotations

import logging
import secrets
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from kernelwright.common.disk import require_room
from kernelwright.common.files import home, safe_name
from kernelwright.common.limits import require_sound_limits
from kernelwright.config.forms import label_of
from kernelwright.config.schema import KernelEntry, Pipeline, StrategyEntry
from kernelwright.errors import InputError, KernelwrightError, suggest
from kernelwright.flows.advice import Advice
from kernelwright.history import resume
from kernelwright.history import workbench as journal
from kernelwright.history.identity import ENVIRONMENT, REPLAYED_PARTS, Identity, changed_parts, identity_of, summary_of
from kernelwright.history.journal import Journal
from kernelwright.history.line import Slowdown
from kernelwright.kernel import file_sets
from kernelwright.kernel.python.reading import is_module
from kernelwright.kernel.results import Result
from kernelwright.kernel.scoreboard import Scoreboard
from kernelwright.models.budget import Budget
from kernelwright.models.exchange import Place
from kernelwright.models.recording import exchange_path, recording_folder
from kernelwright.models.registry import open_model
from kernelwright.strategies import registry
from kernelwright.workbench.opening import Loaded, load, open_workbench

log = logging.getLogger(__name__)

_MAX_NUMBERED = 90
"""A folder's name is cut at 100 characters, and the number must survive that."""


@dataclass(frozen=True)
class Outcome:
    """A kernel's result, with what the service adds to it."""

    result: Result
    mlflow_url: str | None = None
    report: str | None = None
    champion: str | None = None
    slowdown: Slowdown | None = None
    shape_champions: dict[str, str] = field(default_factory=dict)


def scoreboard_of(pipeline: Pipeline, outcomes: Sequence[Outcome]) -> Scoreboard | None:
    """Of its PyTorch problems, if they are a set. `outcomes` are in the order of its kernels."""
    if len(outcomes) < len(pipeline.kernels):
        return None
    scored = [pair for pair in zip(pipeline.kernels, outcomes, strict=True) if pair[0].is_python]
    is_set = len(scored) > 1 or any(entry.is_of_a_set for entry, _ in scored)
    return Scoreboard.of_results([outcome.result for _, outcome in scored]) if is_set else None


def files_of(entry: KernelEntry) -> list[Path]:
    """The user's own, with the local headers that can be read."""
    files = [Path(entry.source), *entry.sources, *filter(None, [entry.inputs])]
    with suppress(InputError):
        files += map(Path, entry.problem().read().headers)
    return files


class Run:
    """Making one tries each kernel's input. A resume that is refused raises, and leaves the earlier run as it was."""

    # With no __dict__, Prefect cannot store it as a parameter. It may hold a key.
    __slots__ = (
        *("advice", "budget", "folder", "id", "identities", "kernels", "loaded"),
        *("mlflow_run_id", "model", "name", "outcomes", "pipeline", "refused", "settings"),
    )

    def __init__(
        self, name: str, pipeline: Pipeline, folder: Path, run_id: str | None = None, started: float | None = None
    ) -> None:
        """`folder` is what the pipeline's paths are relative to. An earlier run's id resumes it."""
        require_sound_limits()
        require_room(home("runs"))  # nothing is paid for that cannot be kept
        if pipeline.record:
            require_room(recording_folder(pipeline.record, folder))
        self.name, self.pipeline, self.folder = name, pipeline, folder
        self.advice: Advice | None = None
        """If it was started from a form."""
        self.id = run_id or f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        self.settings, limits = pipeline.model_settings, pipeline.budget
        self.model = open_model(self.settings, needs_price=limits.dollars is not None)
        self.budget = Budget(limits.calls, limits.tokens, limits.dollars, limits.seconds, started)
        self.kernels: dict[str, KernelEntry] = {}
        self.refused: dict[str, KernelwrightError] = {}
        """Kernels whose input is bad. They fail, and the others go on."""
        self.identities: dict[str, Identity] = {}
        self.loaded: dict[str, Loaded] = {}
        """The first kernel stays as it was tried, because opening a device and compiling take seconds."""
        self.outcomes: list[Outcome] = []
        self.mlflow_run_id: str | None = None
        """Of a set, once it has ended."""
        if self.model:
            self._require_strategies()
        for entry in pipeline.kernels:
            self._admit(entry)
        if run_id:
            self._take_up()
        if len(self.refused) < len(self.kernels):
            resume.Manifest.of(name, list(map(pipeline.problem_of, pipeline.kernels))).write(self.id)

    @classmethod
    def of_command(cls, name: str, pipeline: Pipeline, folder: Path, earlier: str | None, started: float) -> Run:
        """`earlier` is what --resume says."""
        problems = list(map(pipeline.problem_of, pipeline.kernels))
        return cls(name, pipeline, folder, earlier and resume.resumable(earlier, name, problems), started)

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

    def require_unchanged(self, kernel: str) -> None:
        problem = self.pipeline.problem_of(self.kernels[kernel])
        if changed := set(changed_parts(self.identities[kernel], identity_of(problem))) - {ENVIRONMENT}:
            raise InputError(
                f"{problem.source} was edited during the run: {'; '.join(sorted(changed))}.", "Run it anew."
            )

    def _admit(self, entry: KernelEntry) -> None:
        log.debug("reading %s", entry.label, extra={"transient": True})
        try:
            if file_sets.is_set(Path(entry.source)):
                raise file_sets.nothing_in(Path(entry.source), "kernels")
            if self.device_recording:
                self._add(self._recorded_name(entry), entry)
            else:
                self._try_out(entry)
        except InputError as error:
            self.refused[self._add(label_of(entry), entry)] = error

    def _add(self, name: str, entry: KernelEntry) -> str:
        """Gives the name that it has in this run."""
        unique, number = name, 1
        while safe_name(unique) in map(safe_name, self.kernels):
            number += 1
            unique = f"{name[:_MAX_NUMBERED]}-{number}"
        self.kernels[unique] = entry
        return unique

    def _try_out(self, entry: KernelEntry) -> None:
        problem = self.pipeline.problem_of(entry)
        kernel, runner = load(problem)
        with ExitStack() as unless_kept:
            unless_kept.callback(runner.close)
            with closing(open_workbench(problem, home("checks"), loaded=(kernel, runner))) as workbench:
                if not entry.inputs and not self.model and not problem.is_python:
                    workbench.derived_test()
                workbench.dry_run(entry.test())
                identity = identity_of(problem, workbench.environment)
            # Every problem's class is called Model.
            wanted = entry.name or (problem.source.stem if problem.is_python and is_module(kernel) else kernel.name)
            self._require_replies(wanted, entry)
            name = self._add(wanted, entry)
            self.identities[name] = identity
            if not self.loaded:
                self.loaded[name] = kernel, runner
                unless_kept.pop_all()

    def _require_replies(self, name: str, entry: KernelEntry) -> None:
        recording = self.settings.recording
        if recording and not (recording / safe_name(name)).is_dir() and not entry.is_bundled:
            known = [path.name for path in recording.iterdir() if path.is_dir()]
            raise InputError(f"The recording {recording} has no replies about '{name}'.", suggest(name, known))

    def _recorded_name(self, entry: KernelEntry) -> str:
        """With no compiler, the entry point's name is the one that the recording has for this source."""
        assert self.device_recording
        problem = self.pipeline.problem_of(entry)
        summary, identity = summary_of(problem), identity_of(problem)
        for path in sorted(self.device_recording.glob(f"*/{journal.FILE}")):
            entries = Journal(path).entries
            is_same = set(changed_parts(entries.get("identity", identity), identity)).isdisjoint(REPLAYED_PARTS)
            if entries.get("problem") == summary and is_same and path.parent.name not in map(safe_name, self.kernels):
                return entry.name or path.parent.name
        raise InputError(
            f"The recording {self.device_recording} has no device results for {entry.source} as it is now, "
            "with this script, these knobs, these flags and these metrics.",
            "Record it again.",
        )

    def _take_up(self) -> None:
        """Nothing is written until every kernel has been found fit to go on."""
        root = home("runs") / self.id
        folders = {name: root / safe_name(name) for name in self.kernels}
        begun = {path.parent for name in (journal.FILE, resume.RECORD) for path in root.glob(f"*/{name}")}
        try:
            for name, refusal in self.refused.items():
                # Bad input may hide the entry point's name, and with it the folder that it had.
                if any(map(resume.has_finished, {folders[name], *begun.difference(folders.values())})):
                    raise refusal
            journalled = {folder for folder in begun if (folder / journal.FILE).exists()}
            if journalled and not self.refused and journalled.isdisjoint(folders.values()):
                others = ", ".join(sorted(folder.name for folder in journalled))
                raise InputError(f"The run {self.id} is about other kernels: {others}.", "Start a new run.")
            stale = [name for name in self.identities if self._is_stale(name, folders[name])]
        except InputError:
            for _, runner in self.loaded.values():
                runner.close()
            raise
        for name in stale:
            log.warning("%s is measured anew, with the replies that it has: its times may not hold here and now", name)
            resume.set_measurements_aside(folders[name])

    def _is_stale(self, name: str, folder: Path) -> bool:
        entry = self.kernels[name]
        try:
            return resume.must_measure_anew(folder, self.pipeline.problem_of(entry), self.identities[name])
        except InputError:
            # Mending a problem that failed before any reply must not cost the whole set its resume.
            if entry.is_of_a_set and not resume.has_finished(folder) and not any(folder.glob("*.yaml")):
                return True
            raise
