import time

import pytest
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS, PREFIX_WRONG, ScriptedModel, fenced

from kernelwright.common.deadline import Deadline
from kernelwright.kernel.results import Candidate, Confirmation, Speedup, Trial, Verdict
from kernelwright.kernel.test import Test
from kernelwright.workbench.local import LocalWorkbench
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.tournament import Tournament
from kernelwright.workbench.unchanged import why_unchanged

IDLE = {"IDLE": (1, 2, 3)}


@pytest.mark.parametrize(
    ("settings", "late", "rewrite", "reason", "said"),
    [
        ({}, False, None, "nothing_to_tune", "--param"),
        ({}, True, None, "nothing_to_tune", "--param"),
        ({"knobs": IDLE}, False, None, "no_gain", "defaults"),
        ({"knobs": IDLE, "max_configs": 3}, False, None, "no_gain", "defaults"),
        ({"knobs": IDLE, "max_configs": 2}, False, None, "budget", "--max-configs"),
        ({"knobs": IDLE}, True, None, "budget", "--max-seconds"),
        ({"knobs": {"STEP": (1, 2)}}, False, None, "rejected", "wrong_output"),
        ({}, False, PREFIX_WRONG, "rejected", "Every rewrite"),
        ({}, False, PREFIX_FAST, None, ""),
    ],
)
def test_a_result_says_why_it_is_unchanged(write, tmp_path, settings, late, rewrite, reason, said):
    source = write("k.c", "#define IDLE 1\n#define STEP 1\n" + PREFIX.replace("i++", "i += STEP"))
    with LocalWorkbench(Problem(source, **settings), tmp_path, Deadline(time.monotonic()) if late else None) as bench:
        tournament = Tournament(bench)
        tournament.add_test(Test("user", PREFIX_INPUTS, "user"))
        tournament.tune_original(listed=True)
        if rewrite:
            tournament.enter(Candidate("rewrite", rewrite))
        result = tournament.finish("prefix", tmp_path)

    assert (result.unchanged_reason, said in (result.unchanged_detail or "")) == (reason, True)
    assert result.baseline_ms / result.best_ms == result.tuning_speedup * result.rewriting_speedup == result.speedup


@pytest.mark.parametrize(
    ("ratio", "interval", "late", "reason"),
    [
        (1.0, (0.7, 1.4), False, "noise"),
        (1.04, (1.01, 1.07), False, "noise"),
        (1.2, (0.9, 1.6), True, "budget"),
        (1.0, (0.97, 1.03), False, "no_gain"),
        (0.7, (0.5, 1.03), True, "no_gain"),
    ],
)
def test_an_interval_that_may_hide_a_gain_is_not_called_no_gain(ratio, interval, late, reason):
    speedup = Speedup(ratio, interval, False, (1.0,), (1.0,), 0.98, (), late)
    trial = Trial(Candidate("rewrite", ""), Verdict(None, ""), confirmation=Confirmation(speedup))
    found, detail = why_unchanged([trial], None)
    assert (found, str(speedup) in detail) == (reason, True)


@pytest.mark.xdist_group("flows")
def test_a_spent_model_budget_is_told_in_the_table_the_report_and_mlflow(cli, write, tmp_path):
    from kernelwright.tracking.history import kernel_history
    from kernelwright.tracking.store import client

    write("spent.c", PREFIX)
    write("inputs.py", PREFIX_INPUTS)
    model = ScriptedModel(tmp_path, fenced(PREFIX_INPUTS, "python"))
    kernels = "[{name: spent, source: spent.c, inputs: inputs.py}]"
    pipeline = f"{{kernels: {kernels}, model: {model.name!r}, budget: {{calls: 1}}}}"
    write("pipelines.yaml", f"pipelines:\n  default: {pipeline}\n")
    said = cli("run", "default").stdout

    why = "unchanged (budget): The budget of 1 calls ran out"
    assert why in said
    assert why in (tmp_path / said.split("report: ")[1].split()[0]).read_text()
    assert client().get_run(kernel_history("spent", 1)[0].mlflow_run_id).data.tags["unchanged_reason"] == "budget"
