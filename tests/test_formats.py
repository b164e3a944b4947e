"""Files that earlier versions stored. The samples in tests/formats are never regenerated."""

import json
from dataclasses import replace

import pytest
from support import ROOT

from kernelwright.history.journal import JournalMapping
from kernelwright.history.line import read_line
from kernelwright.history.timing import Timing
from kernelwright.kernel.results import Measurement
from kernelwright.sweep.cache_file import read_cache
from kernelwright.tracking.record import read_record

each_version = pytest.mark.parametrize("sample", sorted((ROOT / "tests" / "formats").iterdir()), ids=lambda p: p.name)


@each_version
@pytest.mark.xdist_group("flows")
def test_a_recording_with_device_results_replays_to_the_result_that_it_had(sample, cli):
    words = ["--inputs", sample / "inputs.py", "--model", f"replay:{sample / 'run'}", "--replay-device", "--rewrites=2"]
    (result,) = cli("tune", sample / "prefix.c", *words, "--json").json["results"]

    stored = json.loads((sample / "run" / "prefix" / "record.json").read_text())["result"]
    for key in ("status", "speedup", "speedup_interval", "best_params", "configs_tried", "mutation_score"):
        assert result[key] == stored[key]
    assert result["status"] == "improved"


@each_version
def test_records_measurements_and_sweeps_open_whole(sample):
    folder = sample / "run" / "prefix"
    record = read_record(folder)
    swept = record.trials[-1].sweep.measurements

    assert ([trial.verdict.reason for trial in record.trials], len(record.exchanges)) == (
        [None, "wrong_output", None],
        3,
    )
    assert [row.values for row in read_cache(folder / "sweeps" / "one_prompt-2.json").measurements] == [
        row.values for row in swept
    ]
    assert swept[0].times_ms[:1] in [
        row.times_ms[:1] for row in JournalMapping(folder / "measurements.jsonl", Measurement).values()
    ]


@each_version
def test_a_line_of_champions_opens_whole_and_serves_any_shape(sample):
    line = read_line(sample / "line.json")
    ((device, champion),) = line.champions.items()

    assert champion.choice == read_record(sample / "run" / "prefix").trials[-1].choice
    assert [line.champion_at(device, sizes) for sizes in ((), (64, 8))] == [champion, champion]
    assert line.merged(line) == line
    assert line.slowdown(replace(line.nights[-1], run_id="next", timing=Timing(1.0, 0.02, 20)), 0.1).nights == 2
