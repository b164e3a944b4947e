"""Several timed shapes, through real compilers. The kernels differ by far more than any machine's noise."""

import subprocess
from collections import Counter
from contextlib import ExitStack

import pytest
from support import SCALE, invoke

from kernelwright.errors import InputError
from kernelwright.kernel.results import Candidate, Confirmation, Dispatcher, Speedup, Verdict
from kernelwright.kernel.test import Test
from kernelwright.languages.c.compiler import CCompiler
from kernelwright.workbench.local import LocalWorkbench
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.tournament import Tournament

# MODE 1 is the quickest below n = 2,000, and MODE 2 above.
MODES = """\
#ifndef MODE
#define MODE 0
#endif
void scale(float *out, const float *x, int n) {
    long steps = MODE == 1 ? 21L * n : MODE == 2 ? 40000L + n : 12000L + 80L * n;
    for (volatile long step = 0; step < steps; step++) {}
    for (int i = 0; i < n; i++) out[i] = 2 * x[i];
}
"""
INPUTS = "n = dim({})\ninput = [np.zeros(n, np.float32), rng.standard_normal(n).astype(np.float32), n]\n"


@pytest.fixture
def start(write, tmp_path):
    with ExitStack() as stack:

        def start(source, script, **settings):
            problem = Problem(write("k.c", source), **settings)
            tournament = Tournament(stack.enter_context(LocalWorkbench(problem, tmp_path)))
            tournament.add_test(Test("user", script, "user"))
            return tournament

        yield start


def test_each_shape_gets_its_winner_from_shared_builds_and_one_source_ships_them(start, tmp_path, monkeypatch):
    builds, build = Counter(), CCompiler.build

    def counted(self, kernel, code, variant):
        builds[code, variant] += 1
        return build(self, kernel, code, variant)

    monkeypatch.setattr(CCompiler, "build", counted)
    tournament = start(MODES, INPUTS.format((30_000, 100, 200)), knobs={"MODE": (0, 1, 2)})
    trial = tournament.tune_original(listed=True)
    assert max(builds.values()) == 1
    result = tournament.finish("scale", tmp_path)

    assert [own.choice.values["MODE"] for own in trial.shapes] == [2, 1, 1]
    assert [(shape.sizes, shape.best_params["MODE"]) for shape in result.shapes] == [
        ((30_000,), 2),
        ((100,), 1),
        ((200,), 1),
    ]
    assert all(shape.confirmed and shape.speedup_interval[0] > 1 for shape in result.shapes)
    assert (result.status, result.best_candidate, result.configs_tried) == ("improved", "dispatcher", 9)
    assert result.speedup == result.baseline_ms / result.best_ms
    assert [branch.params for branch in result.dispatch] == [{"MODE": 1}, {"MODE": 2}]
    assert 200 < tournament.dispatch.rules[0].limits[0].below <= 30_000
    subprocess.run(["cc", "-c", "-Wall", "-Werror", "-O2", result.best_source], cwd=tmp_path, check=True)


def test_searches_of_a_large_space_share_their_builds_and_start_from_the_neighbours_winner(start):
    source = "#ifndef UNUSED\n#define UNUSED 0\n#endif\n" + MODES.replace("< steps", "< 50 * steps")
    knobs = {"MODE": (0, 1, 2), "UNUSED": tuple(range(100))}
    tournament = start(source, INPUTS.format((400, 50, 200, 100)), knobs=knobs, max_configs=10, seed=1)
    trials = tournament.tune_original(listed=True).shapes
    tried = [[tuple(row.values.values()) for row in trials[shape].sweep.measurements] for shape in (1, 3, 2, 0)]

    assert all(len(set(own)) == len(own) <= 10 for own in tried)
    assert 10 < len(set().union(*tried)) <= 22
    assert tuple(trials[1].choice.values.values()) in tried[1]
    assert {trial.choice.values["MODE"] for trial in trials} == {1}


def test_one_shape_is_reported_as_one_and_a_tuple_of_one_is_a_number(start, tmp_path):
    tournament = start(SCALE, INPUTS.format((300,)))
    tournament.tune_original(listed=False)
    (shape,) = tournament.finish("scale", tmp_path).shapes

    assert (shape.sizes, shape.speedup, shape.best_candidate, tournament.workloads) == ((300,), 1, "original", ())
    assert "n=300" in shape.shape


@pytest.fixture
def two_winners(start):
    tournament = start(MODES, INPUTS.format((100, 30_000)), knobs={"MODE": (1, 2)})
    tournament.tune_original(listed=True)
    return tournament


def test_with_a_rejected_dispatcher_one_variant_ships_that_slows_no_shape(two_winners, tmp_path, monkeypatch):
    monkeypatch.setattr(LocalWorkbench, "dispatcher", lambda *_: Dispatcher(Verdict("compile_error", "Two clash.")))
    result = two_winners.finish("scale", tmp_path)

    assert (result.status, result.best_params, result.dispatch) == ("improved", {"MODE": 1}, ())
    assert any("No dispatcher can ship" in warning and "Two clash." in warning for warning in result.warnings)


def test_a_variant_that_is_wrong_only_near_a_boundary_ships_in_no_form_and_holds_no_shape(start, tmp_path):
    source = MODES.replace(
        "MODE == 1 ? 21L * n : MODE == 2 ? 40000L + n : 12000L + 80L * n", "(MODE == 1) == (n < 1050) ? 9 : 50000"
    )
    source = source.replace("long steps = ", "long steps = !MODE ? 200000 : ")
    source = source.replace("2 * x[i]", "(MODE == 2 && n > 1030 && n < 1070 ? 3 : 2) * x[i]")
    tournament = start(source, INPUTS.format((1000, 1100)), knobs={"MODE": (0, 1, 2)}, seed=1)
    tournament.tune_original(listed=True)
    result = tournament.finish("scale", tmp_path)

    assert (result.status, result.best_params) == ("improved", {"MODE": 1})
    assert all(contest.best.values.get("MODE") != 2 for contest in tournament.contests)


def test_a_size_may_be_bounded_by_another_and_a_metric_may_lack_a_value_at_one_shape(start):
    script = INPUTS.format((0, 100, 900)).replace("\n", "\nn = dim((0, 10, 500), at_least=0, at_most=n)\n", 1)
    script = script.replace("900))", "900), at_least=0)")
    tournament = start(SCALE, script, metrics=("rate=n/time", "cost=time/n"), objective="rate")
    trial = tournament.tune_original(listed=False)

    assert [workload.sizes for workload in tournament.workloads] == [(0, 0), (100, 10), (900, 500)]
    assert [sorted(own.sweep.winner.metrics) for own in trial.shapes] == [["rate"], ["cost", "rate"], ["cost", "rate"]]


@pytest.mark.soak
@pytest.mark.parametrize("for_good", [False, True])
def test_a_shape_that_got_slower_is_given_the_original_or_nothing_ships(two_winners, tmp_path, monkeypatch, for_good):
    def confirm(self, dispatch, attempt, shape):
        is_slow = shape == 0 and (for_good or dispatch.choice_at(two_winners.workloads[0]).values)
        ratio = 0.8 if is_slow else (1, 9)[shape]
        return Confirmation(Speedup(ratio, (0.99 * ratio, 1.01 * ratio), ratio > 1, (ratio,), (1,), 0.98))

    monkeypatch.setattr(LocalWorkbench, "confirm_dispatch", confirm)
    monkeypatch.setattr(LocalWorkbench, "dispatcher", lambda *_: Dispatcher(Verdict(None, ""), MODES))
    result = two_winners.finish("scale", tmp_path)

    assert [shape.best_params["MODE"] for shape in result.shapes] == [0, 0 if for_good else 2]
    assert (result.status, min(shape.speedup for shape in result.shapes)) == (
        "unchanged" if for_good else "improved",
        1,
    )


def test_a_candidate_that_is_wrong_at_one_listed_shape_alone_is_rejected(start, write):
    wrong, script = SCALE.replace("2 * x[i]", "(n == 7777 ? 3 : 2) * x[i]"), INPUTS.format((7777, 9000))
    trial = start(SCALE, script).enter(Candidate("wrong", wrong))
    done = invoke("check", write("a.c", SCALE), write("b.c", wrong), "--inputs", write("inputs.py", script))

    assert (trial.verdict.reason, done.exit_code) == ("wrong_output", 1)
    assert "n=7777" in trial.verdict.shape


def test_shapes_take_an_entry_of_each_tuple_and_only_sizes_can_decide(start):
    source = """typedef struct { int rows, cols; float gain; } Size;
void fill(int *out, Size size, int seed, int depth) {
    for (int i = 0; i < size.rows * size.cols; i++) out[i] = (seed + depth) % 7 + i;
}"""
    script = """rows, cols, depth = dim([4, 300, 20]), dim(np.array([900, 2, 90]), multiple_of=4), dim(5)
input = [np.zeros(rows * cols, np.int32), {"rows": rows, "cols": cols, "gain": 1}, int(rng.integers(10**6)), depth]"""
    workloads = start(source, script).workloads

    assert [(one.sizes, one.is_nominal) for one in workloads] == [
        ((4, 900, 5), True),
        ((300, 4, 5), False),
        ((20, 92, 5), False),
    ]
    assert workloads[1].scalars == {"size.rows": 300, "size.cols": 4, "depth": 5}


def test_a_fixed_tuple_takes_only_the_sizes_that_it_lists(start):
    tournament = start(SCALE, INPUTS.replace("dim({})", "fixed(dim((64, 256)))"))
    only_listed = SCALE.replace("i < n", "i < (n > 64 ? 256 : 64)")

    assert [workload.sizes for workload in tournament.workloads] == [(64,), (256,)]
    assert tournament.workbench.check(Candidate("listed", only_listed)).accepted


@pytest.mark.parametrize(
    ("sizes", "said"),
    [
        ("(8, 16)) + dim((1, 2, 3)", "line 1: ValueError: this dim() lists 3 sizes, but an earlier one lists 2"),
        ("()", "from 1 to 32 timed shapes, not 0"),
        ("range(10**12)", "from 1 to 32 timed shapes, not 1,000,000,000,000"),
        ("(8, 2.5)", "takes whole numbers"),
        ("((8, 8), (16, 16))", "takes whole numbers"),
        ("(8, '16')", "takes whole numbers"),
        ("(8, -16)", "takes positive numbers"),
        ("(8, 64), at_most=32", "at_most=32, which is below"),
        ("(777, 900))\nassert(n != 777", "At timed shape 1: The input script failed"),
    ],
)
def test_bad_shapes_get_a_clear_error(start, sizes, said):
    with pytest.raises(InputError) as raised:
        start(SCALE, INPUTS.format(sizes))
    assert said in str(raised.value)
