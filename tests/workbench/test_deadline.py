"""A time budget is planned, not only noticed. No test here measures how long anything takes."""

import threading
import time

import pytest
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS

from kernelwright.common.deadline import Deadline
from kernelwright.errors import BudgetError
from kernelwright.kernel.results import Candidate
from kernelwright.kernel.test import Test
from kernelwright.models.budget import Budget
from kernelwright.models.exchange import Place, Request
from kernelwright.models.recorder import Recorder
from kernelwright.workbench.local import LocalWorkbench
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.tournament import Tournament


def test_the_search_stops_while_there_is_time_to_confirm_and_nothing_optional_follows(write, tmp_path):
    deadline = Deadline()
    with LocalWorkbench(Problem(write("prefix.c", PREFIX)), tmp_path, deadline) as workbench:
        tournament = Tournament(workbench)
        tournament.add_test(Test("user", PREFIX_INPUTS, "user"))
        assert deadline.reserve > 0
        deadline.end = time.monotonic() + 0.99 * deadline.reserve
        trial = tournament.enter(Candidate("linear", PREFIX_FAST, {"UNUSED_STEP": tuple(range(50))}))
        deadline.end = time.monotonic()
        assert (len(trial.sweep.measurements), trial.won, tournament.score_tests().total) == (1, True, 0)


def test_each_kernel_gets_an_equal_share_of_what_is_left():
    budget = Budget(seconds=4000, started=time.monotonic() - 1000)
    assert budget.begin_kernel(3, closing_seconds=100).remaining == pytest.approx(900, abs=30)


def test_a_reply_that_would_come_too_late_is_not_waited_for(tmp_path):
    class Silent:
        def ask(self, request):
            released.wait()

    released = threading.Event()
    with pytest.raises(BudgetError, match="seconds ran out"):
        Recorder(Silent(), tmp_path, Budget(seconds=0.2)).ask(Request(Place("k", "naive", 1), ()))
    released.set()
