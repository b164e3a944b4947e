"""One kernel's part of a run: its folder, journals, workbench and model, and its record at the end."""

from __future__ import annotations

import logging
import os
import shutil
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from kernelwright.api.job import Authors, Job, with_spending
from kernelwright.common.files import home, safe_name
from kernelwright.flows import summary
from kernelwright.flows.run import Outcome, Run
from kernelwright.history import line
from kernelwright.history import workbench as journal
from kernelwright.history.defence import Defence, inputs_of
from kernelwright.history.identity import summary_of
from kernelwright.history.journal import Journal, JournalMapping
from kernelwright.history.patch import UserFiles
from kernelwright.kernel.results import Measurement, Result
from kernelwright.models.recorder import Recorder
from kernelwright.models.recording import recording_folder
from kernelwright.sandbox.policy import UNCONFINED_WARNING
from kernelwright.servers.addresses import prefect_page
from kernelwright.strategies import registry
from kernelwright.tasks.model import TaskModel
from kernelwright.tasks.retrying import Retries
from kernelwright.tasks.workbench import TaskWorkbench
from kernelwright.tracking import markdown
from kernelwright.tracking.gathering import with_findings
from kernelwright.tracking.lines import keep_line, load_line
from kernelwright.tracking.outbox import Tracker
from kernelwright.tracking.record import Record, without_secrets
from kernelwright.tracking.report import PAGE
from kernelwright.tracking.store import run_page
from kernelwright.verify.gate import new_seed
from kernelwright.workbench.opening import open_workbench
from kernelwright.workbench.protocol import LiveWorkbench
from kernelwright.workbench.tournament import Tournament
from kernelwright.workbench.tunable import TunableKernel

log = logging.getLogger(__name__)

_REPORT_SECONDS = 2.0


class KernelJob:
    """Gives the job what a flow adds: journals, tasks, champions and tracking."""

    def __init__(self, run: Run, name: str, flow_run_id: str) -> None:
        self.run, self.name, self.entry, self._flow_run_id = run, name, run.kernels[name], flow_run_id
        self.folder = home("runs", run.id, safe_name(name))
        self._retries = Retries(run.pipeline.retries, run.pipeline.retry_delay)
        retrying = run.pipeline.retries, run.pipeline.retry_delay
        self._recorder = Recorder(run.model, self.folder.parent, run.budget, True, *retrying) if run.model else None
        self._tournament: Tournament | None = None
        self._cleanup = ExitStack()
        self.defence: Defence | None = None
        self.progress = summary.Progress()
        self._prefect_url = prefect_page(f"/runs/flow-run/{flow_run_id}")
        tags = {"pipeline": run.name, "mlflow.note.content": markdown.link("Open in Prefect", self._prefect_url)}
        tracker = Tracker(run.id, name, self.folder, tags | {"mlflow.source.name": "kernelwright"})
        self._tracker = self._cleanup.enter_context(closing(tracker))
        self.mlflow_run_id = self._retries.run("start-tracking", name, tracker.start)
        self._mlflow_url: str | None = None
        self._link_to_mlflow()
        self.progress.show(0, "testing")

    def optimise(self) -> Result:
        kernel = self._open_kernel()
        listed, authors = bool(self.entry.knobs), self._authors()
        files = UserFiles(self.run.pipeline.problem_of(self.entry).read())
        job = Job(self.name, self.folder, self.entry.test(), authors, listed, self.defence, self.progress.show, files)
        result = job.run(kernel)
        if result.status != "failed" and self.run.budget.deadline.remaining > 0:
            kernel.tournament.measure_bandwidth()  # for the report's roofline
        return result

    def _open_kernel(self) -> TunableKernel:
        if refusal := self.run.refused.get(self.name):
            raise refusal
        pipeline, recording = self.run.pipeline, self.run.device_recording
        steps = Journal((recording / safe_name(self.name) if recording else self.folder) / journal.FILE)
        self._cleanup.callback(steps.flush)
        problem, loaded = pipeline.problem_of(self.entry), self.run.loaded.pop(self.name, None)
        if loaded:
            self._cleanup.callback(loaded[1].close)
        if "problem" not in steps.entries and not recording:
            steps.add("seed", new_seed())
            steps.add("identity", self.run.identities[self.name])
            steps.add("problem", summary_of(problem))
        kernels_left = len(self.run.kernels) - list(self.run.kernels).index(self.name)
        deadline = self.run.budget.begin_kernel(kernels_left, _REPORT_SECONDS)

        def open_live() -> LiveWorkbench:
            finished = JournalMapping(self.folder / journal.MEASUREMENTS, Measurement)
            self._cleanup.callback(finished.journal.flush)
            # An earlier kernel may have taken hours, and files that change meanwhile are not what the journal names.
            if not loaded:
                self.run.require_unchanged(self.name)
            return open_workbench(replace(problem, seed=steps.entries["seed"]), self.folder, deadline, finished, loaded)

        workbench = journal.JournalWorkbench(steps, None if recording else open_live)
        self._cleanup.callback(workbench.close)
        self._tournament = Tournament(TaskWorkbench(workbench, self.name, self._retries))
        if workbench.environment["sandbox"] == "none" and not recording:
            self._tournament.warnings.append(UNCONFINED_WARNING)
        if pipeline.keeps_champions and workbench.environment["timings"] == "measured" and not recording:
            known = self._line(line.line_key(self.name, self._tournament.kernel.code))
            self.defence = Defence(known, self._tournament, self.run.id, bool(self.entry.knobs), pipeline.slowdown)
        return TunableKernel.of(self._tournament, workbench.arrays)

    def _authors(self) -> Authors | None:
        if self._recorder is None:
            return None
        pipeline, folder, entry = self.run.pipeline, self.run.folder, self.run.strategy_for(self.name)
        tester, rewriter = (TaskModel(self._recorder, task) for task in ("write-test", "write-rewrite"))
        return Authors(
            tester,
            [registry.testing_strategy(one.name, folder, **one.options) for one in pipeline.testing],
            self.progress.counting(rewriter, pipeline.budget.rewrites, 0.3, 0.9),
            registry.tuning_strategy(entry.name, folder, **entry.arguments),
            pipeline.budget.rewrites,
        )

    def report(self, result: Result) -> Outcome:
        """Completes the result, and hands everything to MLflow."""
        exchanges = self._recorder.exchanges if self._recorder else []
        timings = "replayed" if self.run.device_recording else result.timings
        result = replace(result, timings=timings, run_id=self.run.id, flow_run_id=self._flow_run_id)
        result = with_spending(result, exchanges)
        record = Record(result, self._tracker.ticket.started, time.time(), self._settings(), exchanges=tuple(exchanges))
        if self._tournament:
            record = with_findings(record, self._tournament)
        record = replace(record, prefect_url=self._prefect_url, budget=self.run.pipeline.budget.model_dump())
        if advice := self.run.advice:
            record = replace(record, result=advice.result(record.result), patch=advice.patch(record.patch))
        if (defence := self.defence) and not result.error:
            record = replace(record, line=defence.line, champion=defence.verdict, slowdown=defence.slowdown)
            record = replace(record, shape_champions=defence.shape_verdicts)
            keep_line(defence.line)
        record = without_secrets(record)
        delivered = self._retries.run("log-to-mlflow", self.name, lambda: self._tracker.finish(record))
        if self.run.pipeline.record and self._tournament:
            self._keep_recording(recording_folder(self.run.pipeline.record, self.run.folder) / self.folder.name)
        self.mlflow_run_id = delivered or self.mlflow_run_id
        self._link_to_mlflow()
        page = str(self.folder / PAGE) if (self.folder / PAGE).exists() else None
        result = replace(record.result, mlflow_run_id=self.mlflow_run_id)
        outcome = Outcome(result, self._mlflow_url, page, record.champion, record.slowdown, record.shape_champions)
        self.progress.show(1, result.status)
        summary.show_kernel(outcome, record, self.run.advice)
        return outcome

    def close(self) -> None:
        self._cleanup.close()

    def _link_to_mlflow(self) -> None:
        if self.mlflow_run_id and not self._mlflow_url:
            with suppress(Exception):  # MLflow may be down again
                self._mlflow_url = run_page(self.mlflow_run_id)
                summary.show_link(self._mlflow_url)

    def _line(self, key: str) -> line.Line:
        """As it was when this run began, so that a resumed run meets the same champion."""
        path = self.folder / line.FILE
        known = line.read_line(path) or self._retries.run("load-champion", self.name, lambda: load_line(key))
        with suppress(OSError):
            line.write_line(path, known)
        return known

    def _settings(self) -> dict[str, str]:
        pipeline, tests = self.run.pipeline, self._tournament.tests if self._tournament else []
        settings = {"kernel": self.name, "model": self.run.settings.label, "search": pipeline.search or "default"}
        if self.run.model:
            settings |= {"strategy": self.run.strategy_for(self.name).name, "rewrites": str(pipeline.budget.rewrites)}
            settings["testing"] = ", ".join(entry.name for entry in pipeline.testing)
        if self._tournament and tests:
            settings |= {"shape": tests[0].nominal_shape, "inputs": inputs_of(tests)}
            if tests[0].workloads:
                settings["shapes"] = "; ".join(workload.name for workload in tests[0].workloads)
            settings["original"] = line.line_key("", self._tournament.kernel.code)
        if self.run.advice and self.run.advice.is_pasted:
            settings["pasted"] = "yes"
        return settings | {"source": os.path.abspath(self.entry.source)}

    def _keep_recording(self, target: Path) -> None:
        """In place of an earlier one, whose own run folder still holds it."""
        if target.resolve() == self.folder.resolve():
            return
        try:
            target.mkdir(parents=True, exist_ok=True)
            for stale in target.glob("*-[0-9]*.yaml"):
                stale.unlink()
            for path in (*self.folder.glob("*.yaml"), *self.folder.glob(journal.FILE)):
                shutil.copy(path, target)
        except OSError as error:
            log.warning("cannot write the recording %s (%s); it is in %s", target, error.strerror, self.folder.parent)
