import pytest
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS, PREFIX_WRONG, fenced

from kernelwright import ExplicitTuningStrategy, TunableKernel, TuningStep
from kernelwright.errors import InputError
from kernelwright.kernel.results import Measurement
from kernelwright.models.exchange import Reply
from kernelwright.strategies.registry import tuning_strategy
from kernelwright.strategies.stages import write_rewrites
from kernelwright.strategies.tuning.feedback import knob_effects
from kernelwright.workbench.local import LocalWorkbench

FAST, WRONG = fenced(PREFIX_FAST) + fenced('{"UNUSED_STEP": [1, 2]}', "json"), fenced(PREFIX_WRONG)


def run(strategy, replies, rewrites, parents=None):
    """The trials, and the prompts, each by its place."""

    class Scripted:
        def ask(self, request):
            place = str(request.place)
            prompts[place] = request.transcript
            return Reply(replies[place], "scripted", (parents or {}).get(place))

    prompts, kernel = {}, TunableKernel(PREFIX)
    kernel.run_script(PREFIX_INPUTS)
    kernel.tournament.tune_original(listed=False)
    write_rewrites(kernel, "prefix", Scripted(), strategy, rewrites)
    return kernel.tournament.trials, prompts


def test_feedback_holds_the_verdict_the_knobs_the_compiler_and_the_device():
    replies = {"one_prompt-1": WRONG, "one_prompt-2": FAST, "one_prompt-3": FAST}
    trials, prompts = run(tuning_strategy("one_prompt"), replies, 3, parents={"one_prompt-3": "one_prompt-1"})

    assert trials["one_prompt-1"].verdict.detail in prompts["one_prompt-2"]
    for taught in ("- UNUSED_STEP: 1 -> ", "The compiler's remarks", "GB/s", "- caches:", "- instruction sets:"):
        assert taught in prompts["one_prompt-3"]
    assert (trials["one_prompt-3"].verdict.reason, trials["one_prompt-3"].candidate.parent) == (
        "duplicate",
        "one_prompt-1",
    )


def test_a_prompt_keeps_within_its_limit_by_forgetting_the_oldest_attempts(monkeypatch):
    monkeypatch.setenv("KERNELWRIGHT_MAX_PROMPT_CHARACTERS", "4100")
    _, prompts = run(tuning_strategy("one_prompt"), {f"one_prompt-{n}": "chat " * 99 for n in range(1, 9)}, 8)

    assert max(map(len, prompts.values())) <= 4100 + len("[user]\n")
    assert ("### one_prompt-1," in prompts["one_prompt-8"], "### one_prompt-7," in prompts["one_prompt-8"]) == (
        False,
        True,
    )


def test_explicit_follows_dependencies_and_the_users_knobs():
    steps = [
        TuningStep("second", "Polish {kernel_string}.", {"UNUSED_STEP": [5, 6, 7]}, ["first"]),
        TuningStep("first", "Make it linear."),
        TuningStep("hopeless", "Fail."),
        TuningStep("skipped", "Never asked.", depends_on=["hopeless"]),
    ]
    replies = {"explicit-1": WRONG, "explicit-1-1": FAST, "explicit-2": FAST, "explicit-3": "", "explicit-3-1": ""}
    trials, prompts = run(ExplicitTuningStrategy(steps), replies, 10)

    assert (list(prompts), "Make it linear." in prompts["explicit-1"]) == (list(replies), True)
    assert sorted(row.values["UNUSED_STEP"] for row in trials["explicit-2"].sweep.measurements) == [5, 6, 7]


@pytest.mark.parametrize(("needs", "message"), [("b", "unknown step 'b'"), ("a", "depend on each other")])
def test_explicit_refuses_steps_that_cannot_be_ordered(needs, message):
    with pytest.raises(InputError, match=message):
        ExplicitTuningStrategy([TuningStep("a", "Do it.", depends_on=[needs])])


def test_autonomous_plans_again_after_it_sees_the_measurements():
    replies = {"autonomous-1": "1. First plan.", "autonomous-2": "1. Revised plan.\n" + FAST, "autonomous-3": WRONG}
    trials, prompts = run(tuning_strategy("autonomous"), replies, 3)

    assert ("First plan" in prompts["autonomous-2"], "First plan" in prompts["autonomous-3"]) == (True, False)
    assert "Revised plan" in prompts["autonomous-3"]
    assert (trials["autonomous-2"].won, "against original: confirmed" in prompts["autonomous-3"]) == (True, True)


@pytest.mark.soak
def test_evolve_remembers_failures_and_sweeps_the_promising_further():
    wide = fenced(str({"UNUSED_STEP": list(range(40))}).replace("'", '"'), "json")
    slow = fenced("#define UNUSED_STEP 1\n" + PREFIX.replace("long sum", "volatile long sum")) + wide
    replies = {"evolve-1": fenced(PREFIX_FAST) + wide, "evolve-1-1": slow, "evolve-1-2": WRONG, "evolve-2": ""}
    trials, prompts = run(tuning_strategy("evolve", width=3), replies, 4)

    assert len({prompts[place] for place in ("evolve-1", "evolve-1-1", "evolve-1-2")}) == 3
    assert len(trials["evolve-1-1"].sweep.measurements) < len(trials["evolve-1"].sweep.measurements) == 40
    assert ("rejected (wrong_output)" in prompts["evolve-2"], trials["evolve-2"].candidate.parent) == (True, "evolve-1")


def test_evolve_does_not_sweep_again_what_the_restrictions_leave_whole(monkeypatch):
    listing = '{"knobs": {"UNUSED_STEP": [1, 2, 3]}, "restrictions": ["UNUSED_STEP < 3"]}'
    swept, sweep = [], LocalWorkbench.sweep
    monkeypatch.setattr(LocalWorkbench, "sweep", lambda self, c, *how: swept.append(c.name) or sweep(self, c, *how))
    run(tuning_strategy("evolve", width=1), {"evolve-1": fenced(PREFIX_FAST) + fenced(listing, "json")}, 1)
    assert swept == ["original", "evolve-1"]


def test_a_knobs_effect_is_the_best_time_at_each_value():
    rows = [({"A": 1, "B": 0}, "ok", (3.0,)), ({"A": 1, "B": 0}, "ok", (2.0,)), ({"A": 2, "B": 0}, "cut_off", (9.0,))]
    rows += [({"A": 4, "B": 0}, "crash", ())]
    assert knob_effects(tuple(Measurement(*row) for row in rows)) == ["- A: 1 -> 2, 2 -> far slower, 4 -> crash"]
