"""Sweeps, confirmations and baselines of PyTorch code, on the real PyTorch."""

from contextlib import closing

import pytest
from support import needs_torch

from kernelwright.errors import InputError
from kernelwright.kernel.appraisal import COMPILED, EAGER
from kernelwright.kernel.results import Candidate, Choice
from kernelwright.kernel.test import Test
from kernelwright.workbench.opening import open_workbench
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.tournament import Tournament

pytestmark = [needs_torch, pytest.mark.xdist_group("torch")]

# A sleep stands for work, so that no test depends on this machine's speed.
PROBLEM = """import time
import torch
PAUSE_MS = 40
SCALE = 3
class Model(torch.nn.Module):
    def forward(self, x):
        time.sleep(PAUSE_MS / 1000 * (x.numel() == rows * columns == 3000))
        return x * SCALE
rows, columns = 10, 300
def get_inputs():
    return [torch.randn(rows, columns)]
def get_init_inputs():
    return []
"""
REMEMBERS = """import time
import torch
class ModelNew(torch.nn.Module):
    seen = set()
    def forward(self, x):
        if (key := x.numpy().tobytes()) not in self.seen and x.numel() == 3000:
            self.seen.add(key)
            time.sleep(0.1)
        return x * 3
"""
TRITON = """import torch, triton
import triton.language as tl
@triton.jit
def thrice(x, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, 3 * tl.load(x + at, at < count), at < count)
class ModelNew(torch.nn.Module):
    def forward(self, x):
        x = x.contiguous()
        out = torch.empty_like(x)
        thrice[(triton.cdiv(x.numel(), 128),)](x, out, x.numel(), BLOCK=128)
        return out
"""


@pytest.fixture
def tournament_of(tmp_path, request):
    def open_tournament(source=PROBLEM, script=None, **options):
        (tmp_path / "problem.py").write_text(source)
        workbench = open_workbench(Problem(tmp_path / "problem.py", **{"device": "cpu", **options}), tmp_path)
        request.addfinalizer(workbench.close)
        tournament = Tournament(workbench)
        if script:
            tournament.add_test(Test("user", script, "user"))
        tournament.require_a_test()
        return tournament

    return open_tournament


def test_a_sweep_rejects_the_values_that_change_the_answer_and_confirms_the_fastest_of_the_rest(tournament_of):
    tournament = tournament_of(knobs={"PAUSE_MS": (40, 0), "SCALE": (3, 4)}, metrics=("cells=rows*columns",))
    trial = tournament.tune_original(listed=True)
    statuses = {tuple(row.values.values()): row.status for row in trial.sweep.measurements}
    assert statuses == {(40, 3): "ok", (0, 3): "ok", (40, 4): "wrong_output", (0, 4): "wrong_output"}
    assert (trial.won, trial.sweep.winner.values) == (True, {"PAUSE_MS": 0, "SCALE": 3})
    assert trial.sweep.winner.metrics == {"cells": 3000}


def test_a_candidate_that_remembers_its_inputs_earns_nothing(tournament_of):
    tournament = tournament_of()
    confirmation = tournament.workbench.confirm(tournament.best, Choice(Candidate("remembers", REMEMBERS)), 1)
    assert not confirmation.confirmed
    assert min(confirmation.speedup.challenger_times_ms) >= 100


def test_the_command_that_reproduces_a_failed_timed_call_times_too(tournament_of):
    tournament = tournament_of()
    wrong = Choice(Candidate("wrong", REMEMBERS.replace("x * 3", "x * 4")))
    assert "--time" not in tournament.workbench.check(wrong.candidate).reproduce.split()
    assert tournament.workbench.confirm(tournament.best, wrong, 1).verdict.reproduce.endswith(" --time")


@pytest.mark.soak
def test_a_triton_rewrite_is_checked_on_the_virtual_gpu_while_the_original_is_timed(tournament_of, tmp_path):
    tournament = tournament_of(device=None)
    if tournament.workbench.environment["target"] != "cpu":
        pytest.skip("this machine has a GPU")
    trial = tournament.enter(Candidate("triton", TRITON))
    assert trial.verdict.accepted, trial.verdict
    result = tournament.finish("thrice", tmp_path)
    assert (result.unchanged_reason, result.right_rewrites[0].candidate) == ("not_timed", "triton")
    assert result.appraisal.own_share > 0.9


def test_triton_is_not_judged_where_the_user_asked_for_the_processor(tournament_of):
    verdict = tournament_of().workbench.check(Candidate("triton", TRITON))
    assert verdict.reason == "unsupported"
    assert "--device virtual" in verdict.detail


@pytest.mark.soak
def test_a_function_is_appraised_against_both_baselines_and_its_roofline(tournament_of, tmp_path):
    script = "input = [torch.randn(dim(200), fixed(300)), torch.randn(300, 100)]"
    tournament = tournament_of("def project(a, b):\n    return (a @ b).relu()\n", script)
    tournament.tune_original(listed=False)
    result = tournament.finish("project", tmp_path)
    appraisal = result.appraisal
    assert (result.status, appraisal.candidate) == ("unchanged", "original")
    assert [gain.baseline for gain in appraisal.gains] == [EAGER, COMPILED]
    assert appraisal.roofline.flops == 2 * 200 * 300 * 100
    assert appraisal.roofline.bytes_moved == 4 * (200 * 300 + 300 * 100 + 200 * 100)


@pytest.mark.soak
def test_eager_is_the_only_baseline_where_torch_compile_changes_the_answer(tournament_of, tmp_path):
    source = "import torch\ndef shift(x):\n    return x + (1 if torch.compiler.is_compiling() else 2)\n"
    tournament = tournament_of(source, "input = [torch.randn(dim(1000))]")
    result = tournament.finish("shift", tmp_path)
    assert [gain.baseline for gain in result.appraisal.gains] == [EAGER]
    assert any("Eager is the only baseline" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"flags": ("-O2",)}, "--flag is for C"),
        ({"backend": "opencl"}, "does not run Python"),
        ({"cache": "cold"}, "warm"),
    ],
)
def test_an_option_of_c_is_refused(tmp_path, options, words):
    (tmp_path / "problem.py").write_text(PROBLEM)
    with (
        pytest.raises(InputError, match=words),
        closing(open_workbench(Problem(tmp_path / "problem.py", **options), tmp_path)),
    ):
        pass
