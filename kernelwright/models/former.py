"""Whether a recording holds a request as an earlier version would have put it."""

from __future__ import annotations

import re
from dataclasses import replace

from kernelwright.common.redaction import redact
from kernelwright.models.exchange import Request

_NO_ANSWER = re.compile(
    r" ?The reply (was cut off before its code ended|was cut off at the limit on output tokens|was empty"
    r"|holds only reasoning, and no answer)\.( Think less, and (write less prose|answer sooner)\.)?"
)
_TIME = re.compile(r"(?<![\w.])(\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?) (ms|s)\b")
_LONG_FIGURE = re.compile(r"(?<![\w.])(?:\d{1,3}(?:,\d{3})+|0\.0000\d+)(?![\w])")


def was_asked_as(recorded: str, request: Request) -> bool:
    """The order of a prompt's parts, the form of its figures and the words for a cut-off reply have changed."""
    if request.former_prompt is None:
        return _NO_ANSWER.sub("", recorded) == _NO_ANSWER.sub("", redact(request.transcript))
    first, *rest = request.messages
    former = replace(request, messages=(replace(first, content=request.former_prompt), *rest))
    return _plain(recorded) == _plain(redact(former.transcript))


def _plain(prompt: str) -> str:
    def short(figure: str, factor: float = 1.0) -> str:
        return f"{float(figure.replace(',', '')) * factor:.3g}"

    prompt = _TIME.sub(lambda time: f"{short(time[1], 1e3 if time[2] == 's' else 1)} ms", prompt)
    return _LONG_FIGURE.sub(lambda figure: short(figure[0]), _NO_ANSWER.sub("", prompt))
