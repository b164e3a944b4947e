import logging
from dataclasses import replace

import pytest
from prefect.utilities.names import generate_slug

from kernelwright.common.files import home
from kernelwright.errors import InputError
from kernelwright.flows.failures import FAULTS, hide_tracebacks, with_source_lines
from kernelwright.flows.names import run_name
from kernelwright.flows.pages import MAX_LISTED, kernel_page, pipeline_page
from kernelwright.flows.run import Outcome
from kernelwright.history.line import Slowdown
from kernelwright.kernel.results import Result, RightRewrite
from kernelwright.tracking.record import Record

IMPROVED = Result("blur", "improved", 2.0, (1.9, 2.1), baseline_ms=2120.0, best_ms=1060.0, best_source="/run/best.cl")


def page_of(result=IMPROVED, **record):
    return kernel_page(Outcome(result), Record(result, 0, 1, **record))


def test_every_file_that_ships_is_listed_whole():
    best = "// ````\n" + "int x;\n" * 10_000 + "\n\n"
    page = page_of(best=best, files={"choices.json": '{"a": 1}\n'})
    assert f"`````cl\n{best}`````" in page
    assert '```json\n{"a": 1}\n```' in page


def test_a_source_too_long_to_list_is_not_cut_short():
    page = page_of(best="int x;\n" * MAX_LISTED)
    assert "int x;" not in page
    assert "among MLflow's artifacts" in page


def test_a_right_rewrite_that_could_not_be_timed_is_listed():
    result = Result("blur", "unchanged", right_rewrites=(RightRewrite("one-1", {}, "/run/one-1.py", "", {}),))
    assert "```py\nimport triton\n```" in page_of(result, rewrite_files={"one-1.py": "import triton\n"})


def test_long_warnings_wrap_and_quoted_source_does_not():
    quoted = "    3 | " + "x + " * 40 + "x"
    lines = page_of(replace(IMPROVED, warnings=("word " * 100, "w" * 300, f"See:\n{quoted}"))).splitlines()
    assert [line for line in lines if len(line) > 80 and not line.startswith("|")] == [quoted]


@pytest.mark.parametrize(
    ("verdict", "words"),
    [("first", "is the first"), ("kept", "is kept"), ("replaced", "was beaten"), ("rejected", "no longer passes")],
)
def test_both_summaries_say_what_became_of_the_champion(verdict, words):
    outcome = Outcome(IMPROVED, champion=verdict)
    assert words in kernel_page(outcome, Record(IMPROVED, 0, 1))
    assert words in pipeline_page([outcome, Outcome(IMPROVED)], None)


def test_a_slowed_champion_is_named_with_its_times_in_seconds():
    slowdown = Slowdown(2.0, 1060.0, 2120.0, 3, {})
    assert "2.00 times slower" in pipeline_page([Outcome(IMPROVED, champion="kept", slowdown=slowdown)], None)
    assert "2.12 s against 1.06 s" in str(slowdown)


def test_only_a_name_that_prefect_made_up_is_replaced():
    assert {run_name(generate_slug(2), "blur") for _ in range(200)} == {"blur"}
    assert run_name("Generic-Addax", "blur") == "blur (Generic-Addax)"
    for typed in ("second-try", "big-tiles", "My run", "Tiled-Matmul", "blur (Generic-Addax)"):
        assert run_name(typed, "blur") == typed


@pytest.mark.parametrize("error", ["k.c:2:5: error: no", "k.c(2): error: no", "error: k.c:2:5: no", "k.c, line 2: no"])
def test_an_error_gets_its_line_of_source_once(error, write):
    files = [write("k.c", "int a;\n  int b = c;\n")]
    quoted = with_source_lines(f"{error}\nk.c:1:1: note: here\nother-k.c:1:1: error: no\nk.c:99:1: error: no", files)
    assert [line for line in quoted.splitlines() if "|" in line] == ["    2 | int b = c;"]
    assert with_source_lines(quoted, files) == quoted


def test_prefects_log_gets_the_cause_and_only_our_own_fault_leaves_a_traceback_in_a_file(caplog):
    hide_tracebacks()
    for error in (InputError("It is odd.", "Mend it."), KeyError("lost-key")):
        try:
            raise error
        except Exception:
            record = logging.makeLogRecord({"msg": "It failed", "levelno": 40, "exc_info": (type(error), error, None)})
        assert logging.getLogger("prefect.task_runs").filter(record)
        caplog.handler.handle(record)

    assert "Traceback" not in caplog.text
    assert caplog.messages[0] == "It is odd.\nMend it."
    assert "A fault in kernelwright: KeyError" in caplog.messages[1]
    assert FAULTS in caplog.messages[1]
    kept = (home() / FAULTS).read_text()
    assert ("raise error" in kept, "lost-key" in kept, "It is odd" in kept) == (True, True, False)
