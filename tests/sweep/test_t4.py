"""T4 results files, as we write them and as other tuners do."""

import gzip
import json

import jsonschema
import pytest
from kernel_tuner import file_utils, util

from kernelwright.errors import InputError
from kernelwright.kernel.metrics import Metrics
from kernelwright.kernel.results import Measurement, Sweep
from kernelwright.kernel.scorer import Scorer
from kernelwright.leaderboard.dataset import open_dataset
from kernelwright.leaderboard.tuning.recorded import SPACES, load_space
from kernelwright.sweep.cache_file import read_cache
from kernelwright.sweep.t4 import t4_text

ROWS = (
    Measurement({"A": 1}, "ok", (1.0, 3.0, 2.0), build={"registers": 32, "launch": "x"}, metrics={"GB/s": 5.0}),
    Measurement({"A": 2}, "cut_off", (12.0,), "Stopped."),
    Measurement({"A": 3}, "compile_error", detail="No."),
    Measurement({"A": 4}, "race", (0.5,), "Fast, and wrong."),
    Measurement({"A": 5}, "out_of_bounds", detail="Beyond x."),
    Measurement({"A": 6}, "timeout", detail="It hung."),
)
SWEEP = Sweep(ROWS, ROWS[0], None, 1.0, scorer=Scorer(Metrics(("GB/s=10/time",), "GB/s")))


def result(value=2.0, unit="ms", **more):
    row = {"configuration": {"A": 1}, "times": {"runtimes": []}, "invalidity": "correct", "correctness": 1}
    return row | {"measurements": [{"name": "time", "value": value, "unit": unit}]} | more


@pytest.fixture
def read(write):
    return lambda *results, **more: read_cache(write("any.json", json.dumps({"results": results, **more})))


def test_a_sweep_is_valid_and_says_what_became_of_each_row():
    written = json.loads(t4_text(SWEEP, "k", "GPU"))
    for schema in ("results", "metadata"):
        jsonschema.validate(written, file_utils.output_file_schema(schema)[1])

    timed, *others = written["results"]
    assert {one["name"]: one["value"] for one in timed["measurements"]} == {"time": 2, "registers": 32, "GB/s": 5}
    assert (timed["invalidity"], timed["correctness"], timed["objectives"]) == ("correct", 1, ["GB/s"])
    assert [row["invalidity"] for row in others] == ["timeout", "compile", "correctness", "runtime", "timeout"]
    assert not any(row["correctness"] or row["measurements"] or row["times"]["runtimes"] for row in others)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_our_own_file_gives_back_each_status_and_the_bound(tmp_path, pack):
    (tmp_path / "sweep").write_bytes(pack(t4_text(SWEEP, "k", "GPU").encode()))
    recorded = read_cache(tmp_path / "sweep")

    assert (recorded.kernel, recorded.device, recorded.knobs) == ("k", "GPU", {"A": (1, 2, 3, 4, 5, 6)})
    assert [row.status for row in recorded.measurements] == [row.status for row in ROWS]
    assert [row.time_ms for row in recorded.measurements] == [2, 12, None, None, None, None]


def test_kernel_tuners_export_is_read_with_its_failures(tmp_path):
    overheads = dict.fromkeys(("compile", "benchmark", "framework", "strategy", "verification"), 0)
    rows = [
        {"time": 1.5, "times": [1.0, 2.0]},
        {"__error__": util.CompilationFailedConfig()},
        {"__error__": util.InvalidConfig()},
        {"time": "RuntimeFailedConfig"},
        {"time": 1e20},
    ]
    rows = [{"A": n, **{f"{name}_time": 0 for name in overheads}, **row} for n, row in enumerate(rows)]
    file_utils.store_output_file(str(tmp_path / "theirs.json"), rows, {"A": range(5)})

    found = [(row.status, row.time_ms) for row in read_cache(tmp_path / "theirs.json").measurements]
    assert found == [("ok", 1.5), ("compile_error", None), ("invalid", None), ("crash", None), ("crash", None)]


@pytest.mark.parametrize(
    ("row", "metadata"),
    [
        (result(2000, "us"), {"timeunit": "seconds"}),
        (result(2000, "\N{MICRO SIGN}s"), {}),
        (result(0.002, "s"), {}),
        (result(2e6, ""), {"timeunit": "nanoseconds"}),
        (result(2000, ""), {"session": {"timeunit": "Microseconds"}}),
        (result(2, ""), {"timeunit": "miliseconds"}),
        (result("2.0"), {}),
        (result([1, 2, 9]), {}),
        (result(measurements=[], times={"runtimes": [0.001, 0.002, 0.009]}), {"timeunit": "seconds"}),
    ],
)
def test_a_time_is_read_in_any_unit_and_form(read, row, metadata):
    assert read(row, metadata=metadata).measurements[0].time_ms == pytest.approx(2)


def test_values_written_as_text_are_numbers_and_a_repeat_counts_once(read):
    rows = [result(time, configuration={"A": "16", "B": "0.500000", "T": "float"}) for time in (3, 2)]
    assert read(*rows).measurements == (Measurement({"A": 16, "B": 0.5, "T": "float"}, "ok", (2.0,)),)


def test_a_row_that_is_valid_but_not_correct_has_failed(read):
    assert read(result(correctness=0)).measurements[0].status == "wrong_output"


@pytest.mark.parametrize(
    ("row", "said"),
    [
        (result(unit="furlongs"), "'furlongs' is no unit of time"),
        (result("2,5"), "2,5"),
        (result(invalidity="fine"), "'fine' is no kind of invalidity"),
        (result(measurements=[]), "neither a measurement called time nor any runtimes"),
        (result(configuration={}), "has no 'A'"),
        (result(configuration={"A": 1, "B": 1}), "it has the knob B"),
        ({"configuration": {"A": 2}}, "has no 'invalidity'"),
        (7, "is malformed"),
    ],
)
def test_a_damaged_result_is_named(read, row, said):
    with pytest.raises(InputError, match=f"result 2 .*{said}"):
        read(result(), row)


def test_a_first_result_with_no_knobs_is_no_pattern_for_the_rest(read):
    with pytest.raises(InputError, match="it has the knob A, and result 1 does not"):
        read(result(configuration={}), result())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"schema_version": "1.0.0", "metadata": {}}', "holds no results"),
        ('{"schema_version": "2.0.0", "results": []}', "schema version 2"),
        ('{"results": 7}', "results are no list"),
        (t4_text(SWEEP, "k", "GPU")[:400], "not valid JSON"),
    ],
)
def test_a_file_that_holds_no_usable_results_says_why(write, text, said):
    with pytest.raises(InputError, match=said):
        read_cache(write("any.json", text))


def test_a_folder_of_results_and_their_metadata_is_a_dataset(write, tmp_path):
    rows = [result(time, configuration={"A": value}) for value, time in ((4, 1.0), (1, 3.0), (2, 2.0))]
    write("hub/gpu-results.json", json.dumps({"results": rows}))
    write("hub/gpu-metadata.json", '{"metadata": {"hardware": {}}, "schema_version": "1.0.0"}')
    dataset = open_dataset(SPACES, tmp_path / "hub")

    assert list(dataset.files) == ["gpu-results"]
    assert load_space(dataset, "gpu-results").times_ms == (3, 2, 1)
