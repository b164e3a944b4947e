"""A run is taken up only by what it measured."""

import json
import shutil

import pytest
from support import ROOT, SCALE, SCALE_INPUTS

from kernelwright.common.files import home
from kernelwright.tracking.store import client

pytestmark = pytest.mark.xdist_group("flows")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_refused_resume_says_what_changed_and_leaves_the_run_as_it_was(cli, write):
    kernel = "#ifndef STEP\n#define STEP 1\n#endif\n" + SCALE
    words = ["tune", write("scale.c", kernel), "--inputs", write("inputs.py", SCALE_INPUTS), "--json"]
    (result,) = cli(*words).json["results"]
    before = contents(home("runs", result["run_id"]))

    def refusal(*more, run="last"):
        done = cli(*words, *more, "--resume", run)
        assert (done.exit_code, done.json["results"], contents(home("runs", result["run_id"]))) == (2, [], before)
        return done.json["error"]

    assert "What has changed: knobs." in refusal("--param", "STEP=1,2")
    assert "What has changed: timeout." in refusal("--timeout", "9", run=result["run_id"])
    write("inputs.py", SCALE_INPUTS.replace("5000", "2001"))
    assert "What has changed: input script." in refusal()
    write("inputs.py", "input = broken")
    assert "NameError" in refusal()
    write("inputs.py", SCALE_INPUTS)
    write("scale.c", kernel.replace("scale", "twice"))
    assert "about other kernels: scale" in refusal()
    assert client().get_run(result["mlflow_run_id"]).info.status == "FINISHED"

    write("scale.c", kernel)
    (again,) = cli(*words, "--resume", "last").json["results"]
    assert (again["run_id"], again["baseline_ms"]) == (result["run_id"], result["baseline_ms"])


@pytest.mark.soak
def test_the_last_run_is_the_last_of_this_kernel(cli, write):
    inputs = ("--inputs", write("inputs.py", SCALE_INPUTS), "--json")
    first, second, third = (write(f"{name}/scale.c", SCALE.replace("2 *", f"{name} *")) for name in "345")
    ids = [cli("tune", source, *inputs).json["results"][0]["run_id"] for source in (first, second)]

    assert cli("tune", first, *inputs, "--resume", "last").json["results"][0]["run_id"] == ids[0]
    assert "There is no earlier run of" in cli("tune", third, *inputs, "--resume", "last").json["error"]


def test_a_run_of_format_1_keeps_its_replies_and_is_measured_anew(cli):
    sample = ROOT / "tests" / "formats" / "1"
    folder = shutil.copytree(sample / "run", home("runs") / "of-format-1") / "prefix"
    stored = json.loads((folder / "record.json").read_text())["result"]
    words = ["--inputs", sample / "inputs.py", "--model", "command:false", "--strategy=one_prompt", "--rewrites=2"]

    (result,) = cli("tune", sample / "prefix.c", *words, "--resume", "last", "--json").json["results"]

    assert (result["run_id"], result["status"], result["model_calls"]) == ("of-format-1", "improved", 3)
    assert result["baseline_ms"] != stored["baseline_ms"]
    (aside,) = folder.glob("before-*")
    for name in ("device.jsonl", "measurements.jsonl", "record.json"):
        assert (aside / name).read_bytes() == (sample / "run" / "prefix" / name).read_bytes()
