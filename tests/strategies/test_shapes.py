"""What strategies make of several timed shapes."""

import pytest
from support import fenced
from two_shapes import FOR_LARGE, FOR_SMALL, SLOW, inputs, waiting

from kernelwright import TunableKernel
from kernelwright.models.exchange import Reply
from kernelwright.strategies.registry import tuning_strategy
from kernelwright.strategies.stages import write_rewrites


def run(strategy, *replies, **named):
    """The trials, and the prompts, each by its place."""

    class Scripted:
        def ask(self, request):
            place = str(request.place)
            prompts[place] = request.transcript
            return Reply(named.get(place) or replies[len(prompts) - 1], "scripted")

    prompts, kernel = {}, TunableKernel(SLOW)
    kernel.run_script(inputs())
    kernel.tournament.tune_original(listed=False)
    write_rewrites(kernel, "scale", Scripted(), strategy, len(replies) + len(named))
    return kernel.tournament.trials, prompts


def test_a_prompt_shows_every_shape_and_aims_at_the_weakest_until_that_stops_paying():
    trials, prompts = run(tuning_strategy("one_prompt"), FOR_LARGE, fenced(waiting(900_000)), "none")
    first, second, third = prompts.values()

    assert "need only win at some shapes" in first
    assert "The weakest shape is 4,000. Write for it" in first
    rows = [line.strip("| ").split(" | ") for line in second.splitlines() if line.startswith("| ")]
    assert [(row[0], row[5]) for row in rows] == [("shape", "held by"), ("16", "original"), ("4,000", "one_prompt-1")]
    assert [row[6] for row in rows] == [
        "one_prompt-1",
        *(f"{own.time_ms:.3g}" for own in trials["one_prompt-1"].shapes),
    ]
    assert "it won at 1 of 2 shapes" in second
    assert "The weakest shape is 16. Write for it" in second
    assert "The weakest shape is 16, but this time write for 4,000" in third
    assert [trial.candidate.parent for trial in trials.values()] == [None, "original", "original", "one_prompt-1"]


@pytest.mark.soak
def test_evolve_breeds_from_a_child_that_wins_only_at_a_small_shape_and_sweeps_it_further():
    wide = FOR_SMALL.replace("void", "#ifndef STEP\n#define STEP 1\n#endif\nvoid")
    wide += fenced(str({"STEP": list(range(20))}).replace("'", '"'), "json")
    replies = {"evolve-1": wide, "evolve-1-1": FOR_LARGE, "evolve-2": "none", "evolve-2-1": "none"}

    trials, prompts = run(tuning_strategy("evolve"), **replies)

    aims = {trials[place].candidate.parent: prompts[place] for place in ("evolve-2", "evolve-2-1")}
    assert ("At 16, it takes" in aims["evolve-1"], "At 4,000, it takes" in aims["evolve-1-1"]) == (True, True)
    assert (trials["evolve-1"].won, trials["evolve-1"].won_anywhere) == (False, True)
    assert len(trials["evolve-1"].shapes[0].sweep.measurements) == 20
