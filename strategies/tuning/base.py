"""What a tuning strategy is, and the steps that every one of them takes."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from kernelwright.errors import ReplyError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import SIZES, Value, defaults, nearby_values
from kernelwright.kernel.macros import read_macros
from kernelwright.kernel.python.reading import NEW_MODEL, is_module
from kernelwright.kernel.python.rewrites import with_its_space
from kernelwright.kernel.results import Candidate, Choice, Trial, Verdict
from kernelwright.kernel.sizes import extent_macros, signature_macros
from kernelwright.kernel.splice import made_to_fit
from kernelwright.kernel.units import short_name, top_level
from kernelwright.languages.registry import language_of
from kernelwright.models.chat import StageChat
from kernelwright.models.exchange import Message, Place, Reply, Request
from kernelwright.models.parsing import parse_python_rewrite, parse_rewrite, prose
from kernelwright.strategies.prompting import render
from kernelwright.strategies.replies import require_hope, staged, whole_text
from kernelwright.strategies.retry import Graph, RetryPolicy, default_tuner_retry_policy
from kernelwright.strategies.tuning.aim import next_parent
from kernelwright.strategies.tuning.feedback import situation
from kernelwright.workbench.tournament import Tournament
from kernelwright.workbench.tunable import KernelTest, TunableKernel

MAX_CONFIGURATIONS = 48
"""What a prompt asks for. A larger space is searched within the run's budget."""
_MAX_PYTHON_CONFIGURATIONS = 8
"""Each is a build of seconds."""
_MAX_NOTE_CHARACTERS = 500


class TuningState(TypedDict, total=False):
    """What a tuning strategy's graph passes along."""

    kernel: TunableKernel
    tests: list[KernelTest]
    messages: list[BaseMessage]
    rewrites: int
    """How many more times the model may be asked."""


class BaseTuningStrategy(ABC):
    """Subclass it to have rewrites written your own way."""

    retry_policy: RetryPolicy = default_tuner_retry_policy

    def __init__(self, retry_policy: RetryPolicy | None = None) -> None:
        self.retry_policy = retry_policy or self.retry_policy

    @abstractmethod
    def create_graph(self, llm: BaseChatModel) -> Graph:
        """A graph over TuningState that calls `rewrite` or `submit`. The run keeps the best of those."""

    def _spending(self, calls: int) -> str | None:
        """What to tell the user beforehand, if not every one of `calls` is sure to be a new rewrite."""
        return None

    def rewrite(self, llm: BaseChatModel, state: TuningState, instruction: str) -> Trial:
        """Asks for a rewrite of the best kernel so far, with all feedback; then checks, sweeps and confirms it."""
        tournament = state["kernel"].tournament
        request = rewrite_request(staged(llm), tournament, instruction, next_parent(tournament))
        return enter_reply(tournament, request, staged(llm).ask(request))

    def submit(
        self,
        state: TuningState,
        code: str,
        knobs: Mapping[str, Sequence[Value]] | None = None,
        restrictions: Sequence[str] = (),
    ) -> Trial:
        """Checks, sweeps and confirms a source that the strategy came by itself."""
        tournament = state["kernel"].tournament
        values = {name: tuple(listed) for name, listed in (knobs or {}).items()}
        name, parent = f"submitted-{len(tournament.trials)}", next_parent(tournament).candidate.name
        return tournament.enter(Candidate(name, code, values, tuple(restrictions), parent))


def request_for(place: Place, template: str, values: dict[str, Any], parent: str | None = None) -> Request:
    prompt, former = render(template, **values), str(render(f"former/{template}", **values))
    messages = (Message("user", str(prompt)),)
    return Request(place, messages, parent, cache_marks=prompt.cache_marks, former_prompt=former)


def rewrite_request(
    chat: StageChat,
    tournament: Tournament,
    instruction: str,
    parent: Choice,
    turn: tuple[int, int] | None = None,
    preamble: str = "",
) -> Request:
    require_hope(tournament)
    most = _MAX_PYTHON_CONFIGURATIONS if tournament.kernel.source.is_python else MAX_CONFIGURATIONS
    values = {"instruction": instruction, "preamble": preamble, "max_configurations": most}
    return request_for(chat.next_place(turn), "rewrite", situation(tournament, parent) | values, parent.candidate.name)


def enter_reply(
    tournament: Tournament,
    request: Request,
    reply: Reply,
    knobs: Mapping[str, Sequence[Value]] | None = None,
    share: float = 1.0,
) -> Trial:
    """`knobs` are the user's, and outrank the model's."""
    name = str(request.place)
    if name in tournament.trials:
        name += f"-{len(tournament.trials)}"
    note = " ".join(prose(reply.text).split())[:_MAX_NOTE_CHARACTERS]
    candidate = Candidate(name, "", parent=reply.parent or request.parent, note=note)
    original = tournament.kernel
    try:
        if original.source.is_python:
            rewrite = parse_python_rewrite(whole_text(reply), NEW_MODEL if is_module(original) else original.name)
        else:
            rewrite = parse_rewrite(whole_text(reply), original.name)
    except ReplyError as error:
        return tournament.reject(candidate, Verdict("bad_reply", error.message))
    parent = tournament.trials.get(candidate.parent or "")
    inherited = parent.candidate.knobs if parent else {}
    if original.source.is_python:
        candidate = replace(candidate, code=rewrite.code, knobs=rewrite.knobs, restrictions=rewrite.restrictions)
        return tournament.enter(with_its_space(candidate, original, inherited, knobs or {}), share)
    proposed = rewrite.knobs or _guessed(tournament.kernel, rewrite.code, inherited)
    held = _held(tournament.kernel)
    values = {name: listed for name, listed in proposed.items() if name not in held}
    values |= {name: tuple(listed) for name, listed in (knobs or {}).items()}
    known = {*re.findall(r"\w+", rewrite.code), *language_of(tournament.kernel.source).launch_macros}
    known |= {knob.name for knob in tournament.kernel.knobs if knob.name in _reached(tournament.kernel, known)}
    values = {name: listed for name, listed in values.items() if name in known}
    candidate = replace(candidate, code=rewrite.code, knobs=values, restrictions=rewrite.restrictions)
    improved = parent.candidate if parent and parent.verdict.accepted else None
    return tournament.enter(made_to_fit(candidate, improved, tournament.kernel), share)


def _guessed(original: Kernel, code: str, inherited: Mapping[str, tuple[Value, ...]]) -> dict[str, tuple[Value, ...]]:
    """With no list of values, a declared knob keeps its parent's, or is tried around its default."""
    sizes = extent_macros(code, original.signature) | signature_macros(code, original.name, conditions=False)
    # Only a build can tell which branch is live, so a default that depends on one is left to it.
    uncertain = {definition.name for definition in read_macros(code).definitions if definition.is_conditional}
    free = {name: default for name, default in defaults(code).items() if name in inherited or name not in uncertain}
    return {name: inherited.get(name) or nearby_values(value) for name, value in free.items() if name not in sizes}


def _reached(original: Kernel, words: set[str]) -> set[str]:
    """The original's names that a rewrite with these words leans on."""
    source = top_level(original.code)
    return {name for unit in source.reached((), words - {short_name(original.name)}) for name in unit.names}


def _held(original: Kernel) -> set[str]:
    """What the user's flags set, and what states the original's problem, is not a model's to vary."""
    listed = {knob.name for knob in original.knobs if knob.is_listed}
    return {*original.flagged, *(knob.name for knob in original.knobs if knob.held_because in SIZES)} - listed
