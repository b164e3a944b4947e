"""Asking a model, and what a strategy makes of a reply that did not end well."""

from __future__ import annotations

import logging

from langchain_core.language_models import BaseChatModel

from kernelwright.errors import ReplyError
from kernelwright.kernel.results import Trial
from kernelwright.models.chat import StageChat, as_model
from kernelwright.models.exchange import Ending, Reply
from kernelwright.workbench.tournament import Tournament

log = logging.getLogger(__name__)

DECLINED: tuple[Ending, ...] = ("refused", "blocked")
"""Asking the same thing again mends neither."""
_ADVICE: dict[Ending, str] = {
    "cut_off": "Think less, and write less prose.",
    "only_reasoning": "Think less, and answer sooner.",
}


class DeclinedError(ReplyError):
    """The model or its provider will not answer, so a retry would be wasted."""


def staged(llm: BaseChatModel, stage: str = "rewrite") -> StageChat:
    """A run hands over a StageChat already. A graph that is invoked by hand may hold any chat model."""
    return llm if isinstance(llm, StageChat) else StageChat(as_model(llm), stage=stage)


def whole_text(reply: Reply) -> str:
    """Nothing is taken from part of a reply: its last block may be a draft, or a kernel without its knobs."""
    if reply.fault is None:
        return reply.text
    kind = DeclinedError if reply.ending in DECLINED else ReplyError
    raise kind(f"{reply.fault} {_ADVICE.get(reply.ending, '')}".rstrip())


def warn(tournament: Tournament, warning: str) -> None:
    """In the log now, and with the result."""
    tournament.warnings.append(warning)
    log.info("%s", warning)


def ended_as(trial: Trial, *endings: Ending) -> bool:
    names = tuple(str(Reply("", "", ending=ending).fault).rstrip(".") for ending in endings)
    return trial.verdict.reason == "bad_reply" and trial.verdict.detail.startswith(names)


def require_hope(tournament: Tournament) -> None:
    """Ends a strategy whose model twice in a row would not answer, or never got to its answer."""
    latest = list(tournament.trials.values())[-2:]
    for endings in (DECLINED, ("only_reasoning",)):
        if len(latest) == 2 and all(ended_as(trial, *endings) for trial in latest):
            raise DeclinedError(f"Two calls in a row gave no answer. {latest[-1].verdict.detail}")
