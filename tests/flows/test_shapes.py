"""Several timed shapes, through the flow."""

import json
import secrets
from pathlib import Path

import pytest
from support import ScriptedModel, fenced
from two_shapes import FOR_LARGE, FOR_SMALL, SLOW, inputs, waiting

from kernelwright.common.files import home
from kernelwright.tracking.store import client

pytestmark = pytest.mark.xdist_group("flows")


@pytest.fixture
def night(cli, write, tmp_path):
    name = f"scale-{secrets.token_hex(3)}"

    def run(*replies, sizes="(16, 4000)", flags="-DSMALL=1000 -DLIMIT=n", words=(), **more):
        write("scale.c", SLOW)
        write("inputs.py", inputs(sizes))
        kernel = {"source": "scale.c", "inputs": "inputs.py", "name": name, "flags": flags.split()}
        pipeline = {"kernels": kernel, "champions": True, "slowdown": 3, "testing": [], "strategy": "one_prompt"}
        if replies:
            (folder := tmp_path / secrets.token_hex(3)).mkdir()
            pipeline |= {"model": ScriptedModel(folder, *replies).name, "budget": {"rewrites": len(replies)}}
        file = write("p.yaml", json.dumps({"pipelines": {"default": pipeline | more}}))
        return cli("run", "-f", file, "--json", *words).json["results"][0]

    return run


def variants(result):
    return [shape["best_candidate"] for shape in result["shapes"]]


@pytest.mark.soak
def test_a_run_is_logged_resumed_and_replayed_with_every_shape(night, prefect):
    first = night(FOR_LARGE, FOR_SMALL, champions=False)
    assert (first["best_candidate"], variants(first)) == ("dispatcher", ["one_prompt-2", "one_prompt-1"])
    series = client().get_metric_history(first["mlflow_run_id"], "speedup_by_size")
    assert {point.step: point.value for point in series} == {s["sizes"][0]: s["speedup"] for s in first["shapes"]}
    shown = [
        artifact.data for artifact in prefect.read_artifacts() if first["dispatch"][0]["when"] in str(artifact.data)
    ]
    assert any("geometric mean over 2 shapes" in text and "` 4,000 `" in text for text in shown)

    folder, source = home("runs", first["run_id"]), Path(first["best_source"]).read_text()
    recording = {"name": f"replay:{folder}", "replay_device": True}
    replayed = night(champions=False, model=recording, budget={"rewrites": 2})
    assert (replayed["timings"], Path(replayed["best_source"]).read_text()) == ("replayed", source)
    assert [replayed[key] for key in ("shapes", "dispatch")] == [first[key] for key in ("shapes", "dispatch")]

    # As if it had been killed between the last rewrite's two shapes.
    (journal,) = folder.glob("*/device.jsonl")
    lines = journal.read_text().splitlines(keepends=True)
    kept = "".join(lines[: max(n for n, line in enumerate(lines) if '"key": "sweep one_prompt-2' in line)])
    journal.write_text(kept)
    resumed = night("no call is needed", "nor here", champions=False, words=("--resume", first["run_id"]))
    assert (resumed["status"], variants(resumed)) == ("improved", variants(first))
    assert journal.read_text().startswith(kept)
    assert [json.loads(line)["key"][:14] for line in journal.read_text()[len(kept) :].splitlines()].count(
        "sweep one_prom"
    ) == 1


# Like FOR_SMALL, but flags can make it slow or wrong.
FRAGILE = fenced(waiting("n < 500 ? SMALL : 600000").replace("i < n", "i < LIMIT"))


@pytest.mark.soak
def test_each_shape_keeps_its_champion_and_one_that_slows_is_named(night, prefect):
    assert night(FOR_LARGE, FRAGILE)["shape_champions"] == {"16": "first", "4,000": "first"}

    second = night(sizes="(16, 4000, 5000)", flags="-DSMALL=15000 -DLIMIT=n")

    assert (second["champion"], set(second["shape_champions"].values())) == ("kept", {"kept"})
    assert variants(second) == ["champion", "champion-2", "champion-2"]
    assert (second["slowdown"]["shape"], second["slowdown"]["other_shapes"]) == ("16", {})
    assert second["warnings"][0].startswith("The champion of 16 is")
    assert prefect.read_flow_run(second["flow_run_id"]).state_name == "Slower"


@pytest.mark.soak
def test_champions_follow_a_script_from_one_shape_to_several_and_back(night):
    assert night(FOR_LARGE, sizes="4000")["champion"] == "first"

    several = night(FRAGILE)
    assert several["shape_champions"] == {"16": "replaced", "4,000": "kept"}
    assert variants(several) == ["one_prompt-1", "champion"]

    small = night(sizes="20")
    assert (small["champion"], small["best_candidate"], small["shape_champions"]) == ("replaced", "champion-2", {})

    wrong = night(flags="-DSMALL=1000 -DLIMIT=1")
    assert (wrong["champion"], wrong["shape_champions"]) == ("rejected", {"16": "rejected", "4,000": "kept"})
    assert (variants(wrong), wrong["slowdown"]) == (["original", "champion-2"], None)
    assert any(text.startswith("The champion of 16 no longer passes") for text in wrong["warnings"])


@pytest.mark.soak
def test_champions_that_differ_only_in_their_values_share_one_sweep_and_keep_their_knobs(night):
    source = "#ifndef SIDE\n#define SIDE 0\n#endif\n" + waiting("(n > 500) == SIDE ? 3000 : 600000")
    night(fenced(source) + fenced('{"knobs": {"SIDE": [0, 1]}}', "json"))

    for sizes in ("(16, 4000)", "(600, 400)", "(16, 4000)"):
        result = night(sizes=sizes)
        trials = json.loads((Path(result["best_source"]).parent / "record.json").read_text())["trials"]
        assert [trial["candidate"]["name"] for trial in trials] == [
            "original",
            "champion",
            "champion-2",
            "champion-retuned",
        ]
        assert [shape["best_params"]["SIDE"] for shape in result["shapes"]] == [
            s["sizes"][0] > 500 for s in result["shapes"]
        ]
