import json
import os
import secrets

import pytest
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS, ScriptedModel, fenced

from kernelwright.common.files import home
from kernelwright.flows.pruning import prune_runs
from kernelwright.history.line import Champion, Line, Night
from kernelwright.history.timing import Timing
from kernelwright.kernel.results import Candidate, Choice

pytestmark = pytest.mark.xdist_group("flows")

# Right. At PASSES=200 it is far slower than at 10, and at n = 20,000 still well ahead of the original.
REPEATING = PREFIX_FAST.replace(
    "    long sum = 0;\n    for (",
    "    for (volatile int p = 0; p < PASSES; p++)\n    for (long sum = 0, once = 1; once--;) for (",
)


@pytest.fixture
def night(cli, write):
    name = f"prefix-{secrets.token_hex(3)}"

    def run(source=PREFIX, passes=10, **more):
        write("prefix.c", source)
        write("inputs.py", PREFIX_INPUTS.replace("3000", "20000"))
        kernel = {"source": "prefix.c", "inputs": "inputs.py", "name": name, "flags": f"-DPASSES={passes}"}
        pipeline = {"kernels": kernel, "champions": True, "slowdown": 3, "testing": [], "budget": {"rewrites": 1}}
        pipeline["strategy"] = "one_prompt"
        done = cli("run", "-f", write("p.yaml", json.dumps({"pipelines": {"default": pipeline | more}})), "--json")
        return done.json["results"][0]

    return run


def test_a_champion_is_kept_flagged_when_slower_and_dropped_when_wrong(night, prefect, tmp_path):
    first = night(model=ScriptedModel(tmp_path, fenced(REPEATING)).name)
    assert (first["champion"], first["best_candidate"]) == ("first", "one_prompt-1")

    for path in home("champions").iterdir():  # as on another machine, which has only MLflow's copy
        path.unlink()
    second = night()
    assert (second["champion"], second["best_candidate"], second["slowdown"]) == ("kept", "champion", None)
    assert (second["status"], second["tuning_speedup"]) == ("improved", 1)

    slower = night(passes=200)
    assert list(slower["slowdown"]["changed"]) == ["compiler_flags"]
    assert prefect.read_flow_run(slower["flow_run_id"]).state_name == "Slower"

    wrong = night(passes=0)
    assert (wrong["champion"], wrong["status"], wrong["slowdown"]) == ("rejected", "unchanged", None)


@pytest.mark.soak
def test_only_a_confirmed_gain_replaces_a_champion_and_an_edit_starts_a_new_line(night, tmp_path):
    model = ScriptedModel(tmp_path, fenced("// The same.\n" + PREFIX), fenced(PREFIX_FAST)).name

    verdicts = [night(), night(model=model), night(model=model), night(source=PREFIX + "// Edited.\n")]

    assert [result["champion"] for result in verdicts] == ["first", "kept", "replaced", "first"]


def a_night(number, ms, device="A", inputs="same"):
    return Night(f"run-{number}", number, "run-0", Timing(ms, 0.02, 20), inputs, {"device": device})


@pytest.mark.parametrize(
    ("earlier", "tonight", "changed"),
    [
        ([1, 1, 1], a_night(9, 1.3), {}),
        ([1, 1, 1], a_night(9, 1.08), None),
        ([1.3, 0.5, 1.3], a_night(9, 1.3), None),
        ([1, 1, 1], a_night(9, 5, inputs="larger"), None),
        ([1, 1, 1], a_night(9, 2, device="B"), {"device": ("A", "B")}),
    ],
)
def test_a_slowdown_is_measured_against_the_usual_night_with_the_same_inputs(earlier, tonight, changed):
    champion = Champion(Choice(Candidate("original", "")), "run-0", 0, None)
    line = Line("key", {"A": champion}, tuple(a_night(number, ms) for number, ms in enumerate(earlier)))

    slowdown = line.slowdown(tonight, tolerance=0.1)

    assert (slowdown and slowdown.changed) == changed


def test_the_oldest_runs_go_first_unless_mlflow_has_yet_to_take_them(monkeypatch, tmp_path):
    monkeypatch.setenv("KERNELWRIGHT_HOME", str(tmp_path))
    for age, name in enumerate(["newest", "newer", "old", "undelivered", "resumed"]):
        (home("runs", name) / "file").write_bytes(bytes(2**20))
        os.utime(home("runs", name), (0, 100 - age))
    (home("outbox") / "undelivered-0123").touch()

    prune_runs(3, keep="resumed")

    assert {path.name for path in home("runs").iterdir()} == {"newest", "undelivered", "resumed"}
