import gzip
import json
from types import SimpleNamespace

import kernel_tuner
import pytest
from kernel_tuner import util
from kernel_tuner.interface import Options

from kernelwright.errors import InputError
from kernelwright.kernel.results import Measurement
from kernelwright.sweep.cache_file import RecordedSpace, read_cache, write_cache

KNOBS = {"block_size_x": (32, 64, 128), "TYPE": ("float", "double")}
ROWS = (
    Measurement({"block_size_x": 32, "TYPE": "float"}, "ok", (3.0, 2.0, 9.0)),
    Measurement({"block_size_x": 32, "TYPE": "double"}, "cut_off", (6.0,), "Stopped."),
    Measurement({"block_size_x": 64, "TYPE": "float"}, "ok", (1.5,)),
    Measurement({"block_size_x": 64, "TYPE": "double"}, "compile_error", detail='expected "}," here'),
    Measurement({"block_size_x": 128, "TYPE": "float"}, "wrong_output", (0.1,), "out[3] is 0"),
    Measurement({"block_size_x": 128, "TYPE": "double"}, "ok", (4.0,)),
)


@pytest.fixture
def ours(tmp_path):
    path = tmp_path / "ours.json"
    write_cache(path, "scale", "Café GPU", KNOBS, ROWS, (4096,))
    return path


@pytest.fixture
def theirs(tmp_path):
    """A file that Kernel Tuner's own code wrote, and has not closed."""
    path = str(tmp_path / "theirs.json")
    runner = SimpleNamespace(get_device_info=lambda: SimpleNamespace(name="GPU"))
    tuning = Options(tune_params={"X": [1, 2]}, objective=["time"], simulation_mode=False)
    cache = util.process_cache(path, Options(kernel_name="scale", problem_size=64), tuning, runner)
    util.store_cache("1", {"X": 1, "time": 2.5, "times": [2.0, 2.0, 3.5]}, path, cache)
    util.store_cache("2", {"X": 2, "__error__": util.CompilationFailedConfig()}, path, cache)
    util.store_cache("3", {"X": 3, "time": util.RuntimeFailedConfig()}, path, cache)
    return tmp_path / "theirs.json"


@pytest.mark.parametrize("name", ["sweep.json", "sweep.JSON.GZ"])
def test_a_sweep_reads_back_as_it_was_written(tmp_path, name):
    write_cache(tmp_path / name, "scale", "GPU", KNOBS, ROWS)
    assert read_cache(tmp_path / name) == RecordedSpace("scale", "GPU", KNOBS, ROWS)


def test_a_knob_may_share_a_name_with_a_column(tmp_path):
    rows = (Measurement({"time": 4, "times": 2}, "ok", (1.0,)),)
    write_cache(tmp_path / "sweep.json", "scale", "GPU", {"time": (4,), "times": (2,)}, rows)
    assert read_cache(tmp_path / "sweep.json").measurements == rows


@pytest.mark.filterwarnings("ignore")
def test_kernel_tuner_simulates_our_file(ours):
    results, environment = kernel_tuner.tune_kernel(
        "scale", "__global__ void scale() {}", 4096, [], {name: list(values) for name, values in KNOBS.items()},
        lang="CUDA", cache=str(ours), simulation_mode=True, quiet=True,
    )  # fmt: skip
    assert environment["best_config"]["time"] == 1.5
    errors = [type(row["__error__"]) for row in results if "__error__" in row]
    assert errors == [util.CompilationFailedConfig, util.RuntimeFailedConfig]


def test_kernel_tuner_appends_to_our_file(ours):
    cache = util.read_cache(str(ours), open_cache=True)["cache"]
    util.store_cache("256,float", {"block_size_x": 256, "TYPE": "float", "time": 7.0}, str(ours), cache)
    util.close_cache(str(ours))
    assert read_cache(ours).measurements == (*ROWS, Measurement({"block_size_x": 256, "TYPE": "float"}, "ok", (7.0,)))


def test_kernel_tuners_file_is_read_open_or_closed(theirs):
    unclosed = read_cache(theirs)
    util.close_cache(str(theirs))
    assert read_cache(theirs) == unclosed
    assert (unclosed.kernel, unclosed.device, unclosed.knobs) == ("scale", "GPU", {"X": (1, 2, 3)})
    outcomes = [(row.status, row.time_ms) for row in unclosed.measurements]
    assert outcomes == [("ok", 2.5), ("compile_error", None), ("crash", None)]


def test_a_file_cut_anywhere_after_its_header_keeps_its_whole_rows(ours, tmp_path):
    text = ours.read_text()
    start = text.index('"cache": {') + len('"cache": {')
    row_ends = [text.index(json.dumps(row)) + len(json.dumps(row)) for row in json.loads(text)["cache"].values()]
    for length in range(start, len(text)):
        (tmp_path / "cut.json").write_text(text[:length])
        assert read_cache(tmp_path / "cut.json").measurements == ROWS[: sum(end <= length for end in row_ends)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_is_read_however_it_was_saved(ours, tmp_path, encoding, pack):
    text = json.dumps(json.loads(ours.read_text()), indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "SAVED.JSON").write_bytes(pack(text.encode(encoding)))
    assert read_cache(tmp_path / "SAVED.JSON") == RecordedSpace("scale", "Café GPU", KNOBS, ROWS, (4096,))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not valid JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0\xff", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"\x1f\x8bnot gzip at all", "compression is damaged"),
        (b'{"results": []}', "not a cache file"),
        (b'{"tune_params_keys": 3, "cache": {}}', "its header is malformed"),
        (b'{"tune_params_keys": ["X"], "cache": {"1": {"time": 1}}}', "the row '1' has no 'X'"),
        (b'{"tune_params_keys": ["X"], "cache": {"1": {"X": oops}, "2": {"X": 2, "time": 1}}}', "line 1 column 50"),
        (b'{"tune_params_keys": [], "cache": {}, "kernelwright_format": 2}', "has format 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_says_why(tmp_path, data, message):
    (tmp_path / "bad.json").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_cache(tmp_path / "bad.json")


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_cache(tmp_path / "missing.json")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_counts_uncompressed_bytes(ours, monkeypatch, pack):
    monkeypatch.setenv("KERNELWRIGHT_MAX_CACHE_BYTES", str(2**20))
    ours.write_bytes(pack(ours.read_bytes() + b" " * 2**20))
    with pytest.raises(InputError, match="over the limit of 1,048,576 bytes"):
        read_cache(ours)


def test_a_recorded_space_stands_in_for_its_device():
    recorded = RecordedSpace("scale", "GPU", KNOBS, ROWS[:4])
    assert recorded.measure(recorded.space.configurations()) == list(ROWS[:4])
    assert recorded.measure([ROWS[5].values])[0].failed
