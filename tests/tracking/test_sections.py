"""What the report says, for each kind of result."""

from dataclasses import replace

import pytest
from support import ROOT

from kernelwright.kernel.appraisal import COMPILED, EAGER, Appraisal, Gain, Roofline
from kernelwright.kernel.results import Measurement, Profile, Result, RightRewrite, Sweep, Verdict
from kernelwright.kernel.source import read_source
from kernelwright.kernel.test import MutationScore
from kernelwright.kernel.test import Test as Script
from kernelwright.kernel.test import TestOutcome as ScriptOutcome
from kernelwright.tracking.budgets import budget_lines, budget_params
from kernelwright.tracking.contents import run_files
from kernelwright.tracking.record import Record, read_record
from kernelwright.tracking.report import report_files
from kernelwright.tracking.sections.mutants import Survivor, survivors_of
from kernelwright.tracking.sections.roofline import roofs_of
from kernelwright.tracking.sections.shipping import commands_of, listings_of, shipping_of
from kernelwright.tracking.sections.speed import speed_of
from kernelwright.tracking.sections.trust import gaps_of, trust_of

MATCHED = "Every argument matched in 9 launches on 3 shapes (some above the nominal size), with guard pages."
EXACT = "No tolerance was used: every value was exactly the original's."
LOOSE = "The tolerance used: 'y' within 0.1."
PATCH = "--- a/src/k.c\n+++ b/src/k.c\n@@ -1 +1,2 @@\n-int a;\n+int b;\n+int c;\n"


@pytest.fixture
def won(record_of):
    """A C kernel's improved run, whose verdict has these sentences."""

    def build(*sentences, origin="user", result=None, **more):
        record = record_of()
        trial = replace(record.trials[0], verdict=Verdict(None, " ".join([MATCHED, *sentences])))
        test = ScriptOutcome(Script("user", "", origin), 1, nominal_shape="n=64")
        found = {"backend": "c", "device": "A", "threads": "2", "compiler_flags": "-O3"}
        more = {"trials": (trial,), "tests": (test,), "environment": found, "mutation": MutationScore(3, ())} | more
        return replace(record, result=replace(record.result, **result or {}), **more)

    return build


def headlines(record):
    assert b"</html>" in report_files(replace(record, trials=record.trials[:1]))["report.html"]
    return [answer(record).headline for answer in (speed_of, trust_of, shipping_of)]


def test_a_gain_names_its_device_threads_sizes_interval_and_tolerance(won):
    record = won("AddressSanitizer and UndefinedBehaviorSanitizer found nothing.", LOOSE)

    assert speed_of(record).sentences == (
        "1 ms against 4 ms for the original on A, with 2 threads at hand.",
        "Timed with n=64.",
    )
    facts = trust_of(record).facts
    assert "20 pairs of launches" in facts["Interval"]
    assert "between 3.00 and 5.00, with at least 98% confidence" in facts["Interval"]
    assert (facts["Tolerance"], "tolerance" in facts["Checked"]) == (LOOSE, False)
    assert list(gaps_of(record)) == ["Speed elsewhere"]


@pytest.mark.parametrize(
    ("sentence", "gap"),
    [
        ("No sanitizers were run: install libasan.", "Sanitizers"),
        ("AddressSanitizer and UndefinedBehaviorSanitizer could not finish (crash).", "Sanitizers"),
        ("No race detector was run: install compute-sanitizer.", "Races"),
        ("compute-sanitizer was not run.", "Races"),
        ("ThreadSanitizer with Archer was not run: Clang cannot compile this source.", "Races"),
        ("Ran on 1, 2 threads, which were not seen working at the same time.", "Races"),
    ],
)
def test_what_the_gate_could_not_do_is_listed_as_not_checked(won, sentence, gap):
    record = won(sentence, EXACT)

    assert gaps_of(record)[gap] == sentence
    assert trust_of(record).facts["Checked"] == MATCHED
    assert gap.lower() in trust_of(record).sentences[-1]


def test_fixed_sizes_derived_inputs_and_unscored_tests_are_listed_as_not_checked(won):
    gaps = gaps_of(won(EXACT, origin="signature", result={"tied_to": {"N": 64}}, mutation=None))

    assert "only with N=64" in gaps["Other sizes"]
    assert gaps.keys() >= {"Your own data", "The tests' strength", "Sanitizers"}


@pytest.mark.parametrize(("reach", "gap"), [("1 shape (none", "Other shapes"), ("3 shapes (none", "Larger sizes")])
def test_sizes_that_no_case_had_are_listed_as_not_checked(won, reach, gap):
    record = won(EXACT)
    verdict = Verdict(None, MATCHED.replace("3 shapes (some", reach))

    assert gap not in gaps_of(record)
    assert gap in gaps_of(replace(record, trials=(replace(record.trials[0], verdict=verdict),)))


def test_a_win_in_another_objective_is_not_called_a_speedup(won):
    record = won(EXACT, result={"speedup": 0.8, "speedup_interval": (0.7, 0.9), "objective": "cost"})
    pairs = replace(record.trials[0].confirmation.speedup, objective="cost", objective_gain=(1.6, 1.4, 1.8))
    record = replace(record, speedups=(pairs,))

    assert speed_of(record).headline == "1.60x better in cost"
    assert speed_of(record).sentences[0] == "In time it is 0.80x as fast."
    assert "1.40x to 1.80x" in trust_of(record).sentences[0]
    assert "1.02" not in trust_of(record).facts["Interval"]


def test_a_result_with_no_gain_claims_nothing_and_offers_nothing(won):
    unchanged = {"status": "unchanged", "unchanged_reason": "noise", "unchanged_detail": "Times varied too much."}
    record = won(EXACT, result=unchanged | {"build_line": "gcc k.c"})

    assert headlines(record) == ["No confirmed gain", "Your code is unchanged", "Nothing to ship"]
    assert "unchanged (noise): Times varied too much." in speed_of(record).sentences
    assert (trust_of(record).facts.get("Interval"), commands_of(record), listings_of(record, "")) == (None, [], [])


def test_a_failed_run_opens_with_its_cause():
    record = Record(Result("k", "failed", error="k.c:3: error: <b> is undeclared"), 0, 0)

    page = report_files(record)["report.html"].decode()

    assert '<pre id="error" class="rejected">k.c:3: error: &lt;b&gt; is undeclared</pre>' in page
    assert ('id="answers"' in page, 'id="shipping"' in page) == (False, False)


def test_an_untimed_rewrite_is_offered_whole_with_what_was_not_checked(won):
    rewrite = RightRewrite("original", {}, "/run/r.cu", "grid 4", {}, "/run/r.patch")
    record = won(EXACT, environment={"backend": "cuda"}, rewrite_files={"r.cu": "new", "r.patch": PATCH})
    sweep = Sweep((Measurement({}, "ok", detail=f"{MATCHED} {LOOSE}"),), None, None, 1.0)
    record = replace(record, trials=(replace(record.trials[0], sweep=sweep, confirmation=None),))
    result = Result("k", "unchanged", timings="none", unchanged_reason="not_timed", right_rewrites=(rewrite,))
    record = replace(record, result=result, tests=(replace(record.tests[0], cut_sizes=((4096, 64),)),))

    assert headlines(record) == ["Not timed", "Right, with no gain claimed", "Time it first"]
    assert list(gaps_of(record)) == ["Speed", "A real GPU", "The written sizes", "Sanitizers"]
    assert "4,096 to 64" in gaps_of(record)["The written sizes"]
    assert trust_of(record).facts["Tolerance"] == f"original: {LOOSE}"
    assert [listing.text for listing in listings_of(record, "")] == ["new", PATCH]
    assert (roofs_of(record), run_files(record)["rewrites/r.cu.txt"]) == (None, "new")


def test_a_bare_sweep_has_a_best_time_but_no_speedup(record_of):
    record = replace(record_of(), result=Result("k", "unchanged", best_ms=1060.0, best_candidate="original"))

    assert headlines(record) == ["1.06 s", "Swept, not confirmed", "Copy the winner"]


def test_the_commands_fit_where_the_source_lies(won):
    record = won(EXACT, result={"kernel": "a b", "run_id": "r1", "build_line": "gcc k.c"}, patch=PATCH)

    def lines(**changes):
        return [command.line for command in commands_of(replace(record, **changes))]

    inside = lines(settings={"source": "/home/me/src/k.c"})
    assert inside == ["kernelwright apply r1 '--kernel=a b'", "patch -p1 < best.patch", "gcc k.c"]
    assert lines(settings={"source": "/src/k.c"})[1] == "patch -d / -p1 < best.patch"
    assert lines(settings={"pasted": "yes"}) == ["patch -p1 < best.patch", "gcc k.c"]
    assert shipping_of(record).sentences == ("It adds 2 lines and removes 1, in k.c.",)


def test_the_roofline_has_no_arithmetic_that_nobody_counted(won):
    record = won(EXACT, profile=Profile("", 2_000_000, 8e9))
    counted = replace(record, result=replace(record.result, metrics={"GFLOP/s": 6.0}))
    unsteady = replace(record, profile=Profile("", 2_000_000, None))

    assert [bar[1:3] for bar in roofs_of(record).bars()] == [("0.5 GB/s", 1 / 16), ("2 GB/s", 1 / 4), ("8 GB/s", 1)]
    assert "The winner reaches 25% of the bandwidth roof" in roofs_of(record).sentences()[1]
    assert (roofs_of(record).flops, roofs_of(counted).flops) == (None, 6e6)
    assert ["plots/roofline.png" in report_files(one) for one in (record, counted)] == [False, True]
    assert (len(roofs_of(unsteady).bars()), "no bandwidth roof" in roofs_of(unsteady).sentences()[1]) == (2, True)


def test_pytorch_is_held_against_the_faster_baseline_and_the_roof_that_binds(won):
    gains = Gain(EAGER, 8.0, (7.0, 9.0), True, 8.0, 1.0), Gain(COMPILED, 4.0, (3.0, 5.0), True, 4.0, 1.0)
    line = Roofline(10**6, 10**8, "compute", 0.5, 0.5)
    record = won(EXACT, result={"appraisal": Appraisal("original", gains, roofline=line, shrunk={"rows": (4096, 64)})})

    assert "4 ms for torch.compile" in speed_of(record).sentences[0]
    assert [bar[1] for bar in roofs_of(record).bars()] == ["12.5 GFLOP/s", "25 GFLOP/s", "100 GFLOP/s", "200 GFLOP/s"]
    assert "50% of the compute roof" in roofs_of(record).sentences()[2]
    assert "rows from 4,096 to 64" in gaps_of(record)["The written sizes"]


def test_a_surviving_mutant_is_shown_at_its_line_of_the_users_own_file(record_of, tmp_path):
    (tmp_path / "h.h").write_text("#pragma once\n\nint twice(int a) { return a + a; }\n")
    (tmp_path / "k.c").write_text('// k\n#include "h.h"\nvoid k(int *x) {\n  x[0] = 1;\n}\n')
    code = read_source(tmp_path / "k.c").text
    own, header = (code[: code.index(part)].count("\n") + 1 for part in ("x[0]", "int twice"))
    missed = f"line {own}, a constant: x[0] = 2;", f"line {header}, an operator: int twice(int a) {{ return a - a; }}"
    record = replace(record_of(original=code, mutation=MutationScore(1, missed)), settings={"source": "/src/k.c"})

    first, second = survivors_of(record)

    assert (first.place, second) == ("h.h:3", Survivor("k.c:4", "a constant", "x[0] = 1;", "x[0] = 2;"))
    assert b"- x[0] = 1;" in report_files(record)["report.html"]


def test_every_limit_is_named_with_what_was_spent(record_of):
    budget = {"rewrites": 4, "max_configs": None, "calls": None, "tokens": 2_000_000, "dollars": 0.5}
    record = record_of(budget=budget)
    record = replace(record, result=replace(record.result, tokens=12_345, dollars=None))

    assert list(budget_params(record).values()) == ["4", "default", "none", "2000000", "0.5"]
    assert budget_lines(record)["tokens"] == "12,345 spent on this kernel, of 2,000,000 for the whole run"
    assert budget_lines(record)["dollars"].startswith("an unknown amount")


@pytest.mark.parametrize("sample", sorted((ROOT / "tests/formats").glob("*/run/prefix")), ids=lambda p: p.parts[-3])
def test_a_stored_record_gets_the_three_answers_and_admits_what_it_lacks(sample):
    record = read_record(sample)

    assert headlines(record) == [f"{record.result.speedup:.2f}x as fast", "Checked and timed again", "Copy the winner"]
    assert trust_of(record).facts["Tolerance"] == "This run's record does not state it."
    assert listings_of(record, "")[0].text == record.best
