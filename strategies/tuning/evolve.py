"""Keeps a beam of diverse candidates, and asks for a generation of their children at once."""

from __future__ import annotations

import difflib
import re

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langgraph.graph import END, START, StateGraph

from kernelwright.errors import InputError, ModelError
from kernelwright.kernel.results import Choice
from kernelwright.kernel.source import without_comments
from kernelwright.models.chat import StageChat
from kernelwright.strategies.prompting import instructions
from kernelwright.strategies.replies import staged
from kernelwright.strategies.retry import Graph, RetryPolicy
from kernelwright.strategies.tuning.aim import aims
from kernelwright.strategies.tuning.base import BaseTuningStrategy, TuningState, enter_reply, rewrite_request
from kernelwright.workbench.contest import Contest
from kernelwright.workbench.tournament import Tournament

_FIRST_SHARE = 0.15
"""Of the sweep budget, for a first look at every child."""
_PROMISING = 1.5
"""A candidate within this factor of the best time at any shape earns the whole budget, and a place in the beam."""
_TOO_ALIKE = 0.9


class _State(TuningState, total=False):
    generation: int


class EvolveTuningStrategy(BaseTuningStrategy):
    """Asks for several rewrites at a time, and builds on the best."""

    def __init__(self, retry_policy: RetryPolicy | None = None, width: int = 2) -> None:
        super().__init__(retry_policy)
        if width < 1:
            raise InputError("The width of evolve's beam must be at least 1.")
        self._width = width

    def create_graph(self, llm: BaseChatModel) -> Graph:
        chat = staged(llm)
        graph = StateGraph(_State)
        graph.add_node("generation", lambda state: self._generation(chat, state))
        graph.add_edge(START, "generation")
        graph.add_conditional_edges("generation", lambda state: "generation" if state["rewrites"] > 0 else END)
        return graph.compile()

    def _generation(self, chat: StageChat, state: _State) -> _State:
        tournament, number = state["kernel"].tournament, state.get("generation", 0) + 1
        parents, ways = beam(tournament, self._width), instructions()["evolve"]
        requests = [
            rewrite_request(chat, tournament, ways[slot % len(ways)], parents[slot % len(parents)], (number, slot))
            for slot in range(min(self._width, state["rewrites"]))
        ]
        # Every reply is in before anything is timed: a local model would share the device.
        with ContextThreadPoolExecutor(len(requests)) as pool:
            asked = [(request, pool.submit(chat.ask, request)) for request in requests]
        answered = [(request, reply) for request, reply in asked if not isinstance(reply.exception(), ModelError)]
        children = [enter_reply(tournament, request, reply.result(), share=_FIRST_SHARE) for request, reply in answered]
        for child in children:
            if any(child.candidate.name in _promising(contest) for contest in tournament.contests):
                tournament.sweep_further(child.candidate.name)
        for _, reply in asked:
            reply.result()  # a failure ends the strategy, but only once the other replies have had their turn
        return {"generation": number, "rewrites": state["rewrites"] - len(requests)}


def beam(tournament: Tournament, width: int) -> list[Choice]:
    """Each shape's best, then the fastest of the promising ones that are not near copies of one in the beam."""
    contests, chosen = aims(tournament), list[Choice]()
    for contest in contests:
        if len(chosen) < width and contest.best not in chosen:
            chosen.append(contest.best)
    for choice in (contest.trials[name].choice for contest in contests for name in _promising(contest)):
        if len(chosen) < width and choice and all(_likeness(choice, other) < _TOO_ALIKE for other in chosen):
            chosen.append(choice)
    return chosen


def _promising(contest: Contest) -> list[str]:
    """Their names, fastest first."""
    timed = sorted((trial.time_ms, name) for name, trial in contest.trials.items() if trial.time_ms)
    return [name for time_ms, name in timed if time_ms <= _PROMISING * timed[0][0]]


def _likeness(one: Choice, other: Choice) -> float:
    lines = [re.sub(r"[ \t]+", "", without_comments(c.candidate.code)).split() for c in (one, other)]
    return difflib.SequenceMatcher(None, lines[0], lines[1], autojunk=False).ratio()
