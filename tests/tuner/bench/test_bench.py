"""The bench on C, where a function can return whatever shows how it was called."""

import os
import subprocess
import sys
import types
from contextlib import ExitStack, closing

import ml_dtypes
import numpy as np
import pytest

from kernelwright.errors import CandidateError
from kernelwright.tuner.bench import bench as bench_module
from kernelwright.tuner.bench.bench import Bench
from kernelwright.tuner.bench.values import CannotRunError, Instance, Setup


def instances(code, *values, **more):
    return [Instance(name="f", source=f"#define K {value}\n#line 1\n{code}", **more) for value in values]


@pytest.fixture
def opened(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    with ExitStack() as cleanup:
        yield lambda sample=None, arguments=(), **setup: cleanup.enter_context(
            closing(Bench(Setup(lang="C", arguments=arguments, **setup), sample))
        )


@pytest.fixture
def measure(opened):
    def outcomes(code, *values, **setup):
        made = instances(code, *(values or [1]))
        return list(opened(made[0], **setup).measure(made))

    return outcomes


@pytest.fixture
def run(opened):
    def results(code, *arguments, **setup):
        (made,) = instances(code, 1)
        return opened(made, arguments, **setup).run(made)

    return results


def test_each_kind_of_failure_is_one_outcome_and_the_next_is_unharmed(measure, monkeypatch):
    monkeypatch.setenv("KERNELWRIGHT_MAX_LAUNCH_SECONDS", "1")
    code = """#include <signal.h>
    float f(float *a) {
        static_assert(K != 1, "one");
        if (K == 2) raise(SIGSEGV);
        for (volatile bool hangs = K == 3; hangs;) {}
        if (K == 5) a[1] = 0;
        if (K == 6) raise(SIGKILL);
        a[0] = K == 4 ? 8 : 7;
        return K;
    }"""
    outcomes = measure(code, *range(1, 8), arguments=[np.zeros(1, "f")], answer=[np.float32([7])])
    assert [o.failure for o in outcomes] == ["compile_error", "crash", "timeout", "wrong", "crash", "crash", None]
    assert "KERNELWRIGHT_MAX_LAUNCH_SECONDS" in outcomes[2].message
    assert "at [0]: 8.0 against 7.0" in outcomes[3].message
    assert "past the end of argument 0" in outcomes[4].message
    assert outcomes[-1].times == (7,) * 7


@pytest.mark.parametrize("size", [1, 2**21])
def test_every_launch_starts_from_the_callers_data_which_never_changes(measure, size):
    data = np.full(size, 3, "f")
    code = "float f(float *a, float *b) { return a[0] *= b[0]; }"
    (outcome,) = measure(code, arguments=[data, np.full(size, 2, "f")], iterations=11)
    assert outcome.times == (6,) * 11
    assert (data == 3).all()


def test_an_input_that_only_a_later_launch_changes_is_not_blamed_on_the_next_configuration(measure):
    code = "float f(float *a, float *b) { static int calls; a[0] = b[0]; b[0] += calls++; return K; }"
    arguments = [np.zeros(1, "f"), np.ones(2**21, "f")]
    outcomes = measure(code, 1, 2, arguments=arguments, answer=[np.ones(1, "f"), None], iterations=3)
    assert [outcome.failure for outcome in outcomes] == [None, None]


def test_a_function_of_the_c_library_never_stands_in(opened):
    own, missing = (Instance(name="sync", source=code) for code in ("float sync() { return 4; }", "float g();"))
    first, second = opened().measure([own, missing])
    assert first.time == 4
    assert (second.failure, "no function sync" in second.message) == ("compile_error", True)


def test_a_symbol_that_no_library_has_is_a_compile_error(measure):
    (outcome,) = measure("float absent(); float f() { return absent(); }")
    assert (outcome.failure, "undefined symbol: absent" in outcome.message) == ("compile_error", True)


def test_other_return_types_are_read_and_void_is_timed(opened):
    codes = ["double f() { return 2.5; }", "int f() { return 3; }", "#include <unistd.h>\nvoid f() { usleep(2000); }"]
    double, integer, void = opened(iterations=1).measure([Instance(name="f", source=code) for code in codes])
    assert (double.time, integer.time, void.time >= 2) == (2.5, 3, True)


def test_a_c_compiler_gets_a_c_file_as_it_is(opened):
    made = instances("float f(void) { int *restrict new = 0; return K; }", 4, suffix=".c")
    assert next(opened(compiler="gcc").measure(made)).time == 4


def test_configurations_share_no_static_variable(measure):
    code = 'inline int &g() { static int value = K; return value; }\nextern "C" float f() { return g(); }'
    assert [outcome.time for outcome in measure(code, 1, 2)] == [1, 2]


def test_arguments_go_by_their_numpy_types(run):
    pair = np.array((3, 0.5), np.dtype([("i", "i4"), ("d", "f8")], align=True))[()]
    code = """struct P { int i; double d; };
    void f(void *out, signed char a, double b, unsigned long c, float d, bool e, P p, float *zero_d) {
        double all[] = {(double)a, b, (double)c, d, (double)e, p.i + p.d, ++*zero_d};
        __builtin_memcpy(out, all, sizeof all);
    }"""
    scalars = [np.int8(-2), np.float64(0.1), np.uint64(2**40), np.float32(1.5), np.True_, pair]
    out, *back, zero_d = run(code, np.zeros(7), *scalars, np.array(4, "f"))
    assert out.tolist() == [-2, 0.1, 2**40, 1.5, 1, 3.5, 5]
    assert all(one is other for one, other in zip(back, scalars, strict=True))
    assert (zero_d.shape, zero_d) == ((), 5)


def test_arrays_are_passed_as_they_lie_and_strided_ones_compacted(run):
    fortran, strided, twice = np.zeros((2, 3), "f", order="F"), np.arange(6, dtype="f")[::2], np.zeros(2, "f")
    code = "void f(float *a, float *b, float *c, float *d) { a[1] = b[1]; c[0] = 5; d[1] = d[0]; }"
    results = run(code, fortran, strided, twice, twice)
    assert [result.tolist() for result in results] == [[[0, 0, 0], [2, 0, 0]], [0, 2, 4], [5, 5], [5, 5]]


def test_tensors_come_back_as_tensors(run, monkeypatch):
    """With a stand-in that has the few methods of torch's that are called, because torch is a gigabyte."""
    kinds = {"torch.int16": np.int16, "torch.bfloat16": ml_dtypes.bfloat16}

    class Tensor:
        __module__, is_cuda = "torch", False

        def __init__(self, array):
            self.array, self.dtype = array, f"torch.{array.dtype}"
            self.detach = self.cpu = lambda: self

        def view(self, dtype):
            return Tensor(self.array.view(kinds[dtype]))

        def numpy(self):
            assert self.dtype != "torch.bfloat16"
            return self.array

    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(from_numpy=Tensor, int16="torch.int16"))
    given = Tensor(np.zeros((2, 2), "f").T), Tensor(np.array([1, 2], ml_dtypes.bfloat16))
    plain, brain = run("void f(float *a, short *b) { a[1] = 3; b[0] = b[1]; }", *given)
    assert plain.array.tolist() == [[0, 0], [3, 0]]
    assert (brain.dtype, brain.array.tolist(), given[1].array.tolist()) == ("torch.bfloat16", [2, 2], [1, 2])


def test_headers_libraries_and_data_are_found_from_the_working_folder(opened, write):
    write("work/near.h", '#include "../far/up.h"\n#define NEAR 1')
    write("far/up.h", "#define UP 20")
    write("other dir/flagged.h", "#define FLAGGED 300")
    write("work/data/n.txt", "4000")
    library = write("lib/x.c", "int x(void) { return 50000; }")
    subprocess.run(["gcc", "-shared", "-fPIC", "x.c", "-o", "libx.so"], cwd=library.parent, check=True)
    code = """#include <stdio.h>
    #include "near.h"
    #include <flagged.h>
    #include "../second.h"
    int x();
    float f() {
        int n = 0;
        FILE *file = fopen("data/n.txt", "r");
        fscanf(file, "%d", &n);
        fclose(file);
        return NEAR + UP + FLAGGED + n + x() + SECOND;
    }"""
    made = instances(code, 1, files={"../second.h": "#define SECOND 600000"})
    (outcome,) = opened(made[0], compiler_options=["-I", "../other dir", "-L../lib", "-lx"]).measure(made)
    assert (outcome.message, outcome.time) == ("", 654321)
    assert sorted(os.listdir()) == ["data", "near.h"]


def test_a_function_sees_the_environment_but_no_secret_and_no_other_file(run, monkeypatch, write):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setenv("SOME_API_KEY", "hidden")
    monkeypatch.setenv("GH_PAT", "hidden")
    monkeypatch.setenv("SCALE", "7")
    monkeypatch.delenv("OMP_PROC_BIND", raising=False)
    private = write("private.txt", "x")
    code = f"""#include <omp.h>
    #include <stdio.h>
    #include <stdlib.h>
    void f(int *a) {{
        a[0] = omp_get_max_threads(), a[1] = omp_get_proc_bind(), a[2] = !!getenv("SOME_API_KEY");
        a[3] = !!fopen("{private}", "r"), a[4] = !!fopen("{os.getcwd()}/new.txt", "w");
        const char *unnamed = "GH_PAT";
        a[5] = !!getenv(unnamed), a[6] = atoi(getenv("SCALE"));
    }}"""
    assert run(code, np.ones(7, "i"), compiler_options=["-fopenmp"])[0].tolist() == [3, 0, 0, 0, 0, 0, 7]


def test_what_a_kernel_prints_is_shown_once(measure, capsys):
    measure('#include <stdio.h>\nfloat f() { printf("hello %d\\n", K); return 1; }', 4)
    assert capsys.readouterr().out == "hello 4\n"


def test_verify_gets_copies_and_sees_each_distinct_result_once(measure):
    calls = []

    def verify(answer, results, atol):
        calls.append((answer, results, atol))
        return results[0].sum() == answer[0]

    code, arguments = "float f(float *a, float *b) { a[K / 2] = K < 4; return K; }", [np.zeros(3, "f"), np.ones(1, "f")]
    outcomes = measure(code, 0, 1, 2, 4, arguments=arguments, answer=[1, None], verify=verify, atol=0.5)
    assert [outcome.failure for outcome in outcomes] == [None, None, None, "wrong"]
    assert [(r[0].tolist(), r[1], atol) for _, r, atol in calls] == [
        (result, None, 0.5) for result in ([1, 0, 0], [0, 1, 0], [0, 0, 0])
    ]


def test_an_answer_has_atol_and_numpys_rtol_and_may_hold_nan(measure):
    code = 'float f(float *a) { a[0] = 1000 + K, a[1] = __builtin_nanf(""); return 1; }'
    outcomes = measure(code, 0.105, 0.115, arguments=[np.zeros(2, "f")], answer=[[1000, np.nan]], atol=0.1)
    assert [outcome.failure for outcome in outcomes] == [None, "wrong"]


def test_with_no_answer_rounding_passes_and_a_real_difference_is_reported(opened):
    code = "struct S { char c; float x; };\nfloat f(S *s) { s[1].x = K; return 1; }"
    made = instances(code, 1, 1.00001, 1.1)
    structs = np.zeros(2, np.dtype([("c", "i1"), ("x", "f")], align=True))
    outcomes = list(opened(None, [structs]).measure(made))
    assert [(o.failure, o.disagrees_with) for o in outcomes] == [(None, None), (None, None), (None, made[0])]
    assert "at [1].x: 1.1 against 1.0" in outcomes[2].disagreement


@pytest.mark.parametrize(
    ("arguments", "answer", "error", "words"),
    [
        ([3], None, TypeError, "np.int32"),
        ([np.zeros(2, object)], None, TypeError, "Python objects"),
        ([np.zeros(2), np.int32(1)], [np.zeros(2)], TypeError, "length"),
        ([np.zeros(2)], [np.zeros(3)], ValueError, "size"),
        ([np.zeros(2)], [np.zeros(2, "f")], TypeError, "dtype"),
        ([np.int32(1)], [np.int32(1)], TypeError, "scalar"),
    ],
)
def test_bad_arguments_and_answers_are_named(opened, arguments, answer, error, words):
    with pytest.raises(error, match=words):
        opened(None, arguments, answer=answer)


_WHOLE = np.zeros(4)


@pytest.mark.parametrize(
    ("setup", "sample"),
    [
        ({"lang": "HIP"}, {}),
        ({"compiler": "gfortran"}, {}),
        ({"compiler_options": ["-fopenacc"]}, {}),
        ({"arguments": [object()]}, {}),
        ({"arguments": [_WHOLE, _WHOLE[1:]]}, {}),
        ({}, {"suffix": ".cu"}),
        ({}, {"source": "#include <CL/cl.h>"}),
    ],
)
def test_it_says_what_it_cannot_run(setup, sample):
    with pytest.raises(CannotRunError):
        Bench(Setup(**{"lang": "C", "arguments": [], **setup}), Instance(**{"name": "f", "source": "", **sample}))


def test_one_launch_raises_for_a_crash(run):
    with pytest.raises(CandidateError, match="abort"):
        run("void f() { __builtin_abort(); }")


@pytest.mark.soak
def test_precompiled_intrinsics_change_nothing(measure):
    if os.uname().machine != "x86_64":
        pytest.skip("immintrin.h is for x86")
    code = "#include <immintrin.h>\nfloat f() { return _mm_cvtss_f32(_mm_set1_ps(K)); }"
    assert [outcome.time for outcome in measure(code, *range(7), compiler_options=["-O2"])] == list(range(7))


SLEEPER = """#include <time.h>
#include <unistd.h>
static double now() { timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return 1e3 * t.tv_sec + t.tv_nsec / 1e6; }
float f() { double start = now(); usleep(1000 * K); return TIME; }"""


@pytest.mark.parametrize(
    ("returned", "setup", "is_stopped"),
    [
        ("now() - start", {"may_stop_early": True}, True),
        ("now() - start", {"may_stop_early": False}, False),
        ("now() - start", {"may_stop_early": True, "iterations": 1}, False),
        ("1.f / K", {"may_stop_early": True}, False),
    ],
)
def test_a_loser_is_stopped_only_if_that_is_allowed_and_times_follow_the_clock(
    measure, monkeypatch, returned, setup, is_stopped
):
    monkeypatch.setattr(bench_module, "_LONG_SWEEP_SECONDS", 0)
    slow = 30_000 if is_stopped else 200
    first, last = measure(SLEEPER.replace("TIME", returned), 40, slow, least_time_wins=True, **setup)
    assert (last.failure, last.is_lower_bound) == (None, is_stopped)
    assert not is_stopped or first.time < last.time < slow


def test_a_wrong_scout_sets_no_time_to_beat(measure, monkeypatch):
    monkeypatch.setattr(bench_module, "_LONG_SWEEP_SECONDS", 0)
    monkeypatch.setattr(bench_module, "_SCOUTS", 3)
    monkeypatch.setattr(bench_module, "_MIN_SCOUTED", 3)
    code = SLEEPER.replace("f()", "f(int *a)").replace("TIME", "*a = K == 6, now() - start")
    setup = {"arguments": [np.zeros(1, "i")], "answer": [np.zeros(1, "i")], "may_stop_early": True}
    first, stopped, wrong, best = measure(code, 600, 30_000, 6, 150, least_time_wins=True, **setup)
    assert (stopped.is_lower_bound, wrong.failure, best.failure) == (True, "wrong", None)
    assert 150 < stopped.time < first.time


def test_no_lower_bound_stays_below_the_winners_time(opened, monkeypatch, write):
    monkeypatch.setattr(bench_module, "_LONG_SWEEP_SECONDS", 0)
    pause = write("work/pause.txt", "30")
    read = 'int ms; FILE *file = fopen("pause.txt", "r"); fscanf(file, "%d", &ms); fclose(file); usleep(1000 * ms * K)'
    code = "#include <stdio.h>\n" + SLEEPER.replace("usleep(1000 * K)", read).replace("TIME", "now() - start")
    made, bench = instances(code, 1, 1000), opened(least_time_wins=True, may_stop_early=True)
    outcomes = dict(zip(made, bench.measure(made), strict=True))
    pause.write_text("150")  # the machine slows down
    winner, stopped = (outcomes | bench.final().outcomes).values()
    assert stopped.is_lower_bound
    assert stopped.time > winner.time


def test_a_slow_first_call_is_never_a_rows_time(measure):
    code = "#include <unistd.h>\nfloat f() { static int calls; usleep(11000); return calls++ ? K : 100; }"
    assert [outcome.time for outcome in measure(code, 2, 9, 1, least_time_wins=True)] == [2, 9, 1]


def test_the_final_takes_the_win_from_a_lucky_first_look(opened):
    code = "float f() { static int calls; return K == 30 && ++calls < 11 ? 9 : K; }"
    made, bench = instances(code, 30, 11, 10, 50), opened(least_time_wins=True)
    times = dict(zip(made, (outcome.time for outcome in bench.measure(made)), strict=True))
    assert min(times, key=times.get) is made[0]
    final = bench.final()
    times |= {instance: outcome.time for instance, outcome in final.outcomes.items()}
    assert (final.winner, final.runner_up, final.is_confirmed) == (made[2], made[1], True)
    assert final.ratio == pytest.approx(1.1)
    assert min(times, key=times.get) is final.winner


def test_equals_are_not_confirmed_and_keep_their_number_of_times(opened):
    made, bench = instances("float f() { return 5 + K * 1e-3; }", 1, 2), opened(iterations=20)
    list(bench.measure(made))
    final = bench.final()
    assert (final.winner, final.is_confirmed) == (made[0], False)
    assert [len(outcome.times) for outcome in final.outcomes.values()] == [20, 20]


def test_a_leader_that_crashes_in_the_final_loses_its_row(opened):
    code = "float f() { static int calls; if (K == 1 && ++calls > 10) __builtin_trap(); return K; }"
    made, bench = instances(code, 1, 2, 3), opened(least_time_wins=True)
    assert not any(outcome.failure for outcome in bench.measure(made))
    final = bench.final()
    assert (final.outcomes[made[0]].failure, final.winner, final.runner_up) == ("crash", made[1], made[2])
