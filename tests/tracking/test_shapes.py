"""Several timed shapes in the terminal, the report and MLflow."""

import json
from dataclasses import replace

import pytest
from support import invoke

from kernelwright.cli.results import print_results
from kernelwright.flows.run import Outcome
from kernelwright.kernel.results import Branch, ShapeResult, Verdict
from kernelwright.kernel.test import Test as Script
from kernelwright.kernel.test import TestOutcome as ScriptOutcome
from kernelwright.kernel.workloads import Workload
from kernelwright.tracking.report import report_files
from kernelwright.tracking.store import client

pytestmark = pytest.mark.xdist_group("flows")

SIZES = ((8, 4096), (4096, 8), (4096, 4096))
MARKUP = "[bold]<marquee>"


@pytest.fixture
def dispatched(record_of):
    """A run whose shapes' best times are `times`."""

    def build(kernel="k", times=(1.0, 2.0, 4.0), sizes=SIZES):
        record = record_of(kernel)
        workloads = tuple(Workload("", each, is_nominal=each == sizes[-1]) for each in sizes)
        shapes = tuple(
            ShapeResult("", each, 8 / ms, (7 / ms, 9 / ms), True, 8.0, ms, {"TILE": n}, "original", f"grid {n}")
            for n, (each, ms) in enumerate(zip(sizes, times, strict=True))
        )
        rules = Branch("n < 100", "original", {"TILE": 0}), Branch("otherwise", "original", {"TILE": MARKUP})
        result = replace(record.result, shapes=shapes, dispatch=rules, best_candidate="dispatcher", best_params={})
        result = replace(result, best_source="/runs/best.cl", files=("/runs/best.choices.json",), configs_tried=9)
        parts = tuple(record_of(times=(ms,) * 20).trials[0] for ms in times)
        tests = (ScriptOutcome(Script("user", "", "user"), seed=1, workloads=workloads),)
        trials = (replace(parts[-1], shapes=parts),)
        return replace(record, result=result, tests=tests, trials=trials, files={"best.choices.json": "[1]"})

    return build


def test_the_terminal_has_a_row_for_each_shape_and_the_rules(dispatched, capsys):
    print_results([Outcome(dispatched().result, shape_champions={"4,096 x 8": "kept"})], "")

    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "k: its row above is the geometric mean over 3 shapes:" in lines
    assert "4,096 x 8 8 ms 2 ms 4.00x 3.50 to 4.50 original with TILE=1 grid 1 kept" in lines
    assert "k: dispatch: if n < 100: original with TILE=0" in lines
    assert f"k: dispatch: otherwise: original with TILE={MARKUP}" in lines
    assert "k: ships with: /runs/best.choices.json" in lines


def test_one_shape_is_shown_as_if_there_were_no_shapes(dispatched, record_of, capsys):
    plain = record_of().result

    for result in (plain, replace(plain, shapes=dispatched().result.shapes[:1])):
        print_results([Outcome(result)], "")

    first, second = capsys.readouterr().out.split(" up\n")[:2]
    assert first == second


def test_a_candidate_that_won_only_at_a_small_shape_is_shown_as_a_winner(dispatched):
    record = dispatched()
    small, *others = record.trials[0].shapes
    losses = [replace(trial, confirmation=None) for trial in others]
    rejected = replace(small, candidate=replace(small.candidate, name="b"), verdict=Verdict("crash", ""), sweep=None)
    trials = (replace(losses[-1], shapes=(small, *losses)), rejected)

    page = report_files(replace(record, trials=trials))["report.html"].decode()

    assert '<td class="improved">original</td>' in page
    assert "a confirmed gain at 1 of 3 shapes: 8 x 4,096" in page
    assert ("geometric mean over 3 shapes" in page, "<marquee>" in page) == (True, False)


def test_mlflow_gets_every_shape_and_compare_holds_each_against_its_like(dispatched, tracker_of, tmp_path):
    records = dispatched("shaped"), dispatched("shaped", (1.0, 3.0, 4.0), ((1, 1), *SIZES[1:]))
    scored = replace(records[0].result, metrics={"GFLOP/s": 5.0, "speedup": 6.0, "a%": 7.0})
    ids = []
    for record in (replace(records[0], result=scored), records[1]):
        with tracker_of("shaped") as tracker:
            ids.append(tracker.finish(record))

    series = client().get_metric_history(ids[0], "speedup_by_size")
    assert sorted((point.step, point.value) for point in series) == [(2**15, 8), (2**15 + 1, 4), (2**24, 2)]
    metrics = client().get_run(ids[0]).data.metrics
    assert [metrics[name] for name in ("shapes/4096x8/best_ms", "speedup")] == [2, 4]
    assert [metrics[name] for name in ("GFLOP/s", "metric.speedup", "a_")] == [5, 6, 7]
    client().download_artifacts(ids[0], "", str(tmp_path))
    assert ((tmp_path / "best.choices.json").read_text(), (tmp_path / "plots/speedup.png").exists()) == ("[1]", True)
    rows = json.loads((tmp_path / "configurations.json").read_text())["data"]
    assert [row[1] for row in rows] == ["8 x 4,096"] * 3 + ["4,096 x 8"] * 3 + ["4,096 x 4,096"] * 3

    (comparison,) = invoke("compare", *ids, "--json").json["comparisons"]
    assert comparison["ratio"] is None
    found = {name: (each["ratio"], each["beyond_noise"]) for name, each in comparison["shapes"].items()}
    assert found == {"4,096 x 8": (1.5, True), "4,096 x 4,096": (1, False)}
    assert "slower, beyond noise: 1.5 times" in invoke("compare", *ids).stdout
