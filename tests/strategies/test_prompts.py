"""What prompts share comes first, and recordings from before that order still replay."""

import os
from pathlib import Path

import pytest
from loopback import KINDS, Step, serving
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS, PREFIX_WRONG, ROOT, fenced

from kernelwright import TunableKernel
from kernelwright.kernel.results import Measurement
from kernelwright.models.exchange import Message, Place, Reply, Request
from kernelwright.models.former import was_asked_as
from kernelwright.models.registry import open_model
from kernelwright.strategies import registry
from kernelwright.strategies.stages import write_rewrites, write_tests
from kernelwright.strategies.tuning.feedback import knob_effects


@pytest.fixture(scope="module")
def asked():
    """Each strategy's requests about one kernel, whose best version changes on the way."""

    class Scripted:
        def ask(self, request):
            requests.setdefault(request.place.stage, []).append(request)
            return Reply(replies.get(str(request.place), "1. No code."), "scripted")

    replies = {"autonomous-2": fenced(PREFIX_FAST), "autonomous-3": fenced(PREFIX_WRONG)}
    replies["naive-2"] = fenced(PREFIX_INPUTS, "python")
    requests, kernel = {}, TunableKernel(PREFIX)
    write_tests(kernel, "prefix", Scripted(), [registry.testing_strategy("naive") for _ in range(2)])
    kernel.tournament.tune_original(listed=False)
    for name in ("autonomous", "one_prompt", "explicit", "evolve"):
        write_rewrites(kernel, "prefix", Scripted(), registry.tuning_strategy(name), 4 if name == "autonomous" else 2)
    return requests


def starts(requests, mark):
    return {request.messages[0].content[: request.cache_marks[mark]] for request in requests}


def test_the_plan_and_every_rewrite_begin_with_the_rules_the_device_and_the_original(asked):
    (common,) = starts([request for name in registry.TUNING for request in asked[name]], 0)

    assert common.index("## Rules") < common.index("## Device") < common.index(PREFIX.strip())
    assert "the version to improve" in asked["evolve"][0].transcript


def test_most_of_a_rewrite_prompt_is_common_and_all_of_that_is_marked(asked):
    plan, *rewrites = asked["autonomous"]
    prompts = [request.messages[0].content for request in rewrites]
    common = os.path.commonprefix(prompts)  # noqa: RUF071 (of text, not of paths)

    assert starts(rewrites, -1) == {common.removesuffix("\n## ")}
    assert len(common) * len(prompts) > 0.55 * sum(map(len, prompts))
    assert plan.cache_marks[0] > 0.7 * len(plan.messages[0].content)


def test_prompts_for_tests_begin_alike(asked):
    (common,) = starts(asked["naive"], 0)

    assert PREFIX.strip() in common
    assert len({request.messages[0].content for request in asked["naive"]}) == 2


@pytest.mark.parametrize("kind", KINDS)
def test_only_anthropic_is_sent_marks(asked, kind):
    requests = [*asked["autonomous"][:3], asked["naive"][1]]
    with serving(kind, Step("hi")) as server:
        model = open_model(server.settings())
        for request in requests:
            model.ask(request)

    assert len(server.requests) == len(requests)
    if kind != "anthropic":
        assert "cache_control" not in str(server.requests)
        return
    plan, first, second, test = blocks = [sent["messages"][0]["content"] for sent in server.requests]
    assert ["".join(block["text"] for block in own) for own in blocks] == [r.messages[0].content for r in requests]
    assert [block.get("cache_control") for block in first] == [{"type": "ephemeral"}, {"type": "ephemeral"}, None]
    assert (plan[0], first[:2]) == (first[0], second[:2])
    assert ["cache_control" in block for block in test] == [True, False]


def test_a_long_time_has_no_exponent():
    rows = Measurement({"A": 1}, "ok", (1063.0,)), Measurement({"A": 2}, "ok", (0.0000125,))
    assert knob_effects(rows) == ["- A: 1 -> 1,060, 2 -> 0.0000125"]


@pytest.mark.parametrize(
    ("recorded", "is_same"),
    [
        ("It takes 1.06e+03 ms. 1 -> 1.06e+03, 2 -> 1.25e-05", True),
        ("It takes 1,060 ms. 1 -> 1.06e+03, 2 -> 1.25e-05", True),
        ("It takes 1.07e+03 ms. 1 -> 1.06e+03, 2 -> 1.25e-05", False),
        ("It takes 1.06 ms. 1 -> 1.06e+03, 2 -> 1.25e-05", False),
        ("It took 1.06e+03 ms. 1 -> 1.06e+03, 2 -> 1.25e-05", False),
    ],
)
def test_an_earlier_recording_may_differ_in_the_form_of_a_figure_and_not_in_its_value(recorded, is_same):
    former = "It takes 1.06 s. 1 -> 1,060, 2 -> 0.0000125"
    request = Request(Place("kernel", "stage", 1), (Message("user", "as it is now"),), former_prompt=former)
    assert was_asked_as(f"[user]\n{recorded}", request) == is_same


@pytest.mark.xdist_group("flows")
def test_a_recording_from_before_this_order_replays_strictly(cli):
    """The sample is never recorded again. It has a test and a rewrite that were cut off."""
    sample, recording = ROOT / "tests" / "formats" / "1", Path(__file__).with_name("former_prompts")
    replay = ["--model", f"replay:{recording}", "--strict", "--replay-device", "--rewrites=4", "--json"]
    done = cli("tune", sample / "prefix.c", "--inputs", sample / "inputs.py", *replay)

    (result,) = done.json["results"]
    assert (result["error"], result["model_calls"], result["best_candidate"]) == (None, 6, "autonomous-2")
    assert result["speedup"] == pytest.approx(167.43, abs=0.01)
    assert "the plan takes one call, which leaves 3 rewrites" in done.stderr
