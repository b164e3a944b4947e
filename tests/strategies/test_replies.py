"""Replies that were cut off, refused or blocked: each is named, and nothing is taken from it."""

import logging

import pytest
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS, fenced

from kernelwright import ExplicitTuningStrategy, TunableKernel, TuningStep
from kernelwright.api.job import Authors, Job
from kernelwright.errors import InputError
from kernelwright.models.exchange import Reply
from kernelwright.strategies import registry
from kernelwright.strategies.stages import write_rewrites, write_tests

DRAFT = fenced(PREFIX_FAST) + fenced(PREFIX_INPUTS, "python") + "No, rather"
CUT_OFF = Reply(DRAFT, "model", ending="cut_off")
REFUSED = Reply("I cannot help.", "model", ending="refused", ending_detail="not this kernel")
BLOCKED = Reply("", "model", ending="blocked", ending_detail="RECITATION")
REASONING = Reply("", "model", ending="only_reasoning")
CHAT = Reply("No code.", "model")
each_fault = pytest.mark.parametrize("reply", [CUT_OFF, REFUSED, BLOCKED, REASONING], ids=lambda reply: reply.ending)


class Scripted:
    def __init__(self, *replies):
        self._replies, self.prompts = replies, []

    def ask(self, request):
        self.prompts.append(request.transcript)
        return self._replies[min(len(self.prompts), len(self._replies)) - 1]


@pytest.fixture(scope="module")
def tuned():
    kernel = TunableKernel(PREFIX)
    kernel.run_script(PREFIX_INPUTS)
    kernel.tournament.tune_original(listed=False)
    return kernel


@pytest.fixture
def kernel(tuned, caplog):
    """No reply here is ever built, so the original's measurements serve every test."""
    caplog.set_level(logging.INFO, "kernelwright")
    tuned.tournament.trials = {"original": tuned.tournament.trials["original"]}
    tuned.tournament.warnings.clear()
    return tuned


@each_fault
def test_a_rewrite_is_named_in_its_verdict_the_log_and_the_feedback(kernel, caplog, reply):
    model = Scripted(reply, CHAT)
    write_rewrites(kernel, "prefix", model, registry.tuning_strategy("one_prompt"), 2)

    trial = kernel.tournament.trials["one_prompt-1"]
    assert (trial.verdict.reason, trial.candidate.code) == ("bad_reply", "")
    for told in (trial.verdict.detail, caplog.text, model.prompts[1]):
        assert reply.fault in told


@each_fault
def test_a_plan_is_named_in_the_warnings_the_log_and_the_feedback(kernel, caplog, reply):
    model = Scripted(reply, CHAT)
    write_rewrites(kernel, "prefix", model, registry.tuning_strategy("autonomous"), 2)

    for told in (*kernel.tournament.warnings, caplog.text, model.prompts[1]):
        assert reply.fault in told
    assert (len(kernel.tournament.warnings), "I cannot help" in model.prompts[1]) == (1, False)


@each_fault
def test_a_test_is_named_and_is_asked_for_again_only_if_that_may_help(kernel, caplog, reply):
    model = Scripted(reply)
    write_tests(kernel, "prefix", model, [registry.testing_strategy("naive")])

    assert len(model.prompts) == (1 if reply in (REFUSED, BLOCKED) else 3)
    assert len(kernel.tournament.outcomes) == 1
    for told in (kernel.tournament.warnings[0], caplog.text, *model.prompts[1:]):
        assert reply.fault in told


def test_a_refused_step_is_not_asked_for_again(kernel):
    strategy = ExplicitTuningStrategy([TuningStep("a", "Do this."), TuningStep("b", "Do that.")])
    write_rewrites(kernel, "prefix", Scripted(REFUSED, CUT_OFF), strategy, 9)
    assert list(kernel.tournament.trials) == ["original", "explicit-1", "explicit-2", "explicit-2-1"]


@pytest.mark.parametrize("strategy", ["one_prompt", "evolve"])
@pytest.mark.parametrize(("reply", "calls"), [(REFUSED, 2), (BLOCKED, 2), (REASONING, 2), (CUT_OFF, 6), (CHAT, 6)])
def test_two_calls_in_a_row_with_no_answer_end_the_strategy(kernel, strategy, reply, calls):
    model = Scripted(reply)
    write_rewrites(kernel, "prefix", model, registry.tuning_strategy(strategy), 6)

    assert len(model.prompts) == calls
    assert [reply.fault in warning for warning in kernel.tournament.warnings] == ([True] if calls == 2 else [])


class FirstCall(BaseException):
    """Ends a job where it would begin to spend."""


def until_the_first_call(kernel, folder, strategy, rewrites):
    class Model:
        def ask(self, request):
            raise FirstCall

    testing = [registry.testing_strategy("naive")]
    authors = Authors(Model(), testing, Model(), registry.tuning_strategy(strategy), rewrites)
    with pytest.raises(FirstCall):
        Job("prefix", folder, authors=authors).run(kernel)


@pytest.mark.parametrize(("calls", "left"), [(2, "1 rewrite."), (3, "2 rewrites.")])
def test_the_rewrites_that_a_plan_leaves_are_told_before_any_call(kernel, caplog, tmp_path, calls, left):
    until_the_first_call(kernel, tmp_path, "autonomous", calls)
    assert f"the plan takes one call, which leaves {left}" in caplog.text

    write_rewrites(kernel, "prefix", Scripted(CHAT), registry.tuning_strategy("autonomous"), calls)
    assert len(kernel.tournament.trials) - 1 == int(left[0])


@pytest.mark.parametrize(
    ("strategy", "calls", "told"), [("explicit", 3, "2 and 3 steps"), ("autonomous", 1, ""), ("one_prompt", 3, "")]
)
def test_only_a_strategy_that_may_give_fewer_says_so(kernel, caplog, tmp_path, strategy, calls, told):
    until_the_first_call(kernel, tmp_path, strategy, calls)
    assert told in caplog.text if told else not caplog.text


def test_a_kernel_that_fits_no_prompt_is_refused_before_any_call(kernel, tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELWRIGHT_MAX_PROMPT_CHARACTERS", "100")
    with pytest.raises(InputError, match=r"(?s)prefix alone takes .* KERNELWRIGHT_MAX_PROMPT_CHARACTERS"):
        until_the_first_call(kernel, tmp_path, "one_prompt", 1)
