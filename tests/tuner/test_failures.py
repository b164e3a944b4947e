import json
import math
from pathlib import Path

import numpy as np
import pytest
from kernel_tuner import util
from kernel_tuner.file_utils import get_t4_results

from kernelwright import KernelwrightError, LowerBound, run_kernel, tune_kernel
from kernelwright.tuner.bench.values import Outcome
from kernelwright.tuner.rows import results_of


def cached():
    return json.loads(Path("cache.json").read_text())["cache"]


def test_each_failure_is_a_row_that_kernel_tuner_reads_as_failed_and_its_cause_is_said_once(tune, capsys):
    rows, env = tune(faults=[1, 2, 3, 0], sizes=[2, 1], cache="cache", quiet=True)

    assert env["best_config"] is rows[-1] is util.get_best_config(rows, "time")
    assert [row.get("__reason__", "").partition(":")[0] for row in rows[:4]] == ["compile_error", "crash", "wrong", ""]
    exported = get_t4_results(rows, {"block_size_x": [], "FAULT": []})["results"]
    assert [row["invalidity"] for row in exported[:4]] == ["compile", "runtime", "runtime", "correct"]
    assert isinstance(util.read_cache("cache.json", open_cache=False)["cache"]["1,2"]["__error__"], util.ErrorConfig)
    printed, said = capsys.readouterr()
    assert not printed
    assert [said.count(f" {cause}, and is") for cause in ("does not compile", "crashed", "gave a wrong answer")] == [
        1
    ] * 3


def test_with_nothing_right_it_raises_as_kernel_tuner_does_and_a_mended_script_tries_again(tune):
    wrong = [np.ones(64, np.float32), None, None]
    with pytest.raises(RuntimeError, match="Kernel result verification failed for: block_size_x=1"):
        tune(sizes=[1], answer=wrong, cache="cache")
    assert tune(sizes=[1], cache="cache")[1]["best_config"]["time"] == 1


def test_a_crashed_row_is_never_the_best(tune):
    rows, env = tune(faults=[2], sizes=[1])
    assert len(rows) == 1
    assert "best_config" not in env
    with pytest.raises(KeyError, match="no row has a time"):
        env["best_config"]


def test_with_no_answer_disagreement_is_a_warning(tune):
    with pytest.warns(UserWarning, match="FAULT=3 disagrees with block_size_x=1, FAULT=0") as caught:
        rows, _ = tune(faults=[0, 3], sizes=[1], answer=None)
    assert caught[0].filename.endswith("conftest.py")
    assert [row["time"] for row in rows] == [1, 0.5]


def test_a_best_that_disagrees_is_warned_of_however_many_did_before(tune):
    source = tune.source.replace("(FAULT == 3 ? 3 : 2)", "block_size_x")
    with pytest.warns(UserWarning, match="disagrees") as caught:
        tune(kernel_source=source, sizes=[6, 5, 4, 3, 2, 1], answer=None)
    assert [str(warning.message)[:14] for warning in caught] == [f"block_size_x={size}" for size in (5, 4, 3, 1)]


def fails_at_four(configuration, value):
    return value if configuration["block_size_x"] != 4 else {}["missing"]


@pytest.mark.parametrize(
    ("name", "what"),
    [
        ("problem_size", "`problem_size`"),
        ("grid_div_y", "`grid_div_y`"),
        ("kernel_source", "The code generator"),
        ("defines", "An entry of `defines`"),
        ("metrics", "The metric 'rate'"),
    ],
)
def test_a_failing_callable_is_named_with_its_line_and_loses_no_rows(tune, name, what):
    value = {
        "kernel_source": lambda p: fails_at_four(p, tune.source),
        "defines": {"FAULT": "0", "block_size_x": lambda p: fails_at_four(p, 1)},
        "metrics": {"rate": lambda p: fails_at_four(p, 1)},
    }.get(name, lambda p: fails_at_four(p, 1))
    with pytest.raises(KernelwrightError) as raised:
        tune(sizes=[1, 4], cache="cache", **{name: value})

    assert raised.value.message == f"{what} failed for block_size_x=4, FAULT=0: KeyError: 'missing'"
    assert raised.value.hint.startswith(f"See {__file__}, line {fails_at_four.__code__.co_firstlineno + 1}: return")
    assert list(cached()) == (["1,0", "4,0"] if name == "metrics" else ["1,0"])


def test_a_failing_verify_is_named_with_the_configuration(tune):
    def close_enough(answer, results):
        return {2: True}[results[0][1]]

    with pytest.raises(KernelwrightError, match=r"`verify` \(close_enough\) failed for block_size_x=1, FAULT=3"):
        tune(faults=[0, 3], sizes=[1], verify=close_enough, cache="cache")
    assert list(cached()) == ["1,0"]


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (
            {"restrictions": ["FAULT < 1", "block_size > 1"]},
            r"Restriction 2 \('block_size > 1'\) failed for .*NameError",
        ),
        ({"restrictions": ["block_size_x >"]}, r"The restriction \('block_size_x >'\) failed: SyntaxError"),
        ({"restrictions": lambda p: fails_at_four(p, True)}, "The restriction failed for block_size_x=4, FAULT=0"),
        ({"metrics": {"rate": "1 / (time"}}, r"The metric 'rate' \('1 / \(time'\) failed: SyntaxError"),
        ({"metrics": {"rate": "1 / tyme"}}, "The metric 'rate' .* failed for block_size_x=2.*'tyme' is not defined"),
        ({"problem_size": (1, 2, 3, 4)}, "`problem_size` failed .* at most 3"),
        ({"grid_div_x": ["FAULT"]}, "`grid_div_x` failed .* must be positive"),
        ({"kernel_source": lambda p: None}, "The code generator failed .* returned NoneType"),
    ],
)
def test_a_bad_expression_is_named(tune, changed, message):
    with pytest.raises(KernelwrightError, match=message):
        tune(**changed)


def test_a_lower_bound_is_a_float_that_shows_what_it_is():
    row = results_of(Outcome(times=(12.5,), is_lower_bound=True))
    assert row.keys() == results_of(Outcome(times=(12.5,))).keys()
    assert (repr(row["time"]), str(row["time"]), json.dumps(row["times"])) == ("LowerBound(12.5)", "12.5", "[12.5]")


@pytest.mark.soak
def test_a_stopped_launch_is_shown_as_a_lower_bound_and_never_reaches_a_cache_file(tune, capsys):
    slow = "#include <unistd.h>\n" + tune.source.replace("if (FAULT == 2) abort();", "usleep(1000 * block_size_x);")
    sizes = [300, 301, *range(1000, 1010)]
    rows, env = tune(kernel_source=slow, sizes=sizes)

    assert isinstance(rows[2]["time"], LowerBound)
    assert 300 < round(rows[2]["time"], 3) < 1000
    assert env["best_config"] is rows[0]
    printed, said = capsys.readouterr()
    assert "block_size_x=1000, FAULT=0, time>" in printed
    assert said.count("lower bound") == 1

    tune(kernel_source=slow, sizes=sizes, cache="cache")
    assert [row["time"] for row in cached().values()] == sizes


def test_the_virtual_gpu_checks_but_gives_no_time_no_best_and_no_cache(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    source = "__global__ void fill(float *y) { if (threadIdx.x < 32) y[blockIdx.x * blockDim.x + threadIdx.x] = 1; }"
    start = ("fill", source, 64, [np.zeros(64, np.float32)])
    rows, env = tune_kernel(
        *start,
        {"block_size_x": [32, 64]},
        answer=[np.ones(64, np.float32)],
        metrics={"rate": lambda p: int(1 / p["time"])},
        strategy="bayes_opt",
        cache=tmp_path / "cache.json",
    )

    right, wrong = sorted(rows, key=lambda row: row["block_size_x"])
    assert math.isnan(right["time"])
    assert math.isnan(right["rate"])
    assert right["times"] == []
    assert wrong["__reason__"].startswith("wrong")
    assert "best_config" not in env
    assert not list(tmp_path.iterdir())
    assert "Timing needs a GPU" in capsys.readouterr().err
    assert run_kernel(*start, {"block_size_x": 32})[0].all()


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"sizes": [1, 2, 1]}, r"tune_params\['block_size_x'\] has 1 more than once"),
        ({"compiler_options": "-O2 -g"}, r"should be a list.\nFor example: \['-O2', '-g'\]"),
        ({"problem_size": 1e3}, "it is 1000.0, but should be an integer"),
    ],
)
def test_a_common_slip_is_named(tune, changed, message):
    with pytest.raises(KernelwrightError, match=message):
        tune(**changed)


def test_what_a_callable_adds_to_the_parameters_is_defined(tune):
    def size(parameters):
        parameters["TWICE"] = 2 * parameters["block_size_x"]
        return 64

    def generator(parameters):
        parameters["MORE"] = parameters["TWICE"] + 1
        return tune.source.replace(": block_size_x", ": TWICE * MORE")

    (row,), _ = tune(kernel_source=generator, problem_size=size, sizes=[2])
    assert (row["time"], row["TWICE"], row["MORE"]) == (20, 4, 5)
