"""Finds what was asked for in a reply, whatever else the model wrote around it."""

from __future__ import annotations

import json
import re
import textwrap
from dataclasses import dataclass
from typing import Any

from kernelwright.errors import ReplyError
from kernelwright.kernel.knobs import Value, parse_value
from kernelwright.kernel.units import short_name

_THINKING = re.compile(r"</?(?:think|thinking|reasoning)>", re.IGNORECASE)
_FENCE = re.compile(r"(?P<lead>.*?)(?P<fence>`{3,}|~{3,})[ \t]*(?P<tag>[\w+#-]*)[^`]*")
_PYTHON = ("python", "py", "python3")
_COMMANDS = ("sh", "bash", "shell", "console")
_NOT_KERNELS = (*_PYTHON, *_COMMANDS, "json", "yaml", "diff")
_CUT_OFF = "The reply was cut off before its code ended. Think less, and write less prose."
_ONLY_REASONING = "The reply holds only reasoning, and no answer. Think less, and answer sooner."


@dataclass(frozen=True)
class Block:
    """A fenced block of a reply."""

    tag: str
    code: str
    closed: bool


@dataclass(frozen=True)
class Rewrite:
    """The source and the knobs that a reply holds."""

    code: str
    knobs: dict[str, tuple[Value, ...]]
    restrictions: tuple[str, ...]


def without_thinking(text: str) -> str:
    """Some servers drop the opening tag, and a cut-off reply lacks the closing one."""
    kept, start = "", 0
    inside = False
    for tag in _THINKING.finditer(text):
        if tag[0][1] == "/":
            kept, start, inside = kept if inside else "", tag.end(), False
        elif not inside:
            kept, inside = kept + text[start : tag.start()], True
    return (kept if inside else kept + text[start:]).strip()


def blocks(text: str) -> list[Block]:
    found, lines, fence, tag = [], list[str](), "", ""
    for line in text.replace("\r\n", "\n").split("\n"):
        if not fence:
            if len(line) < 500 and (opening := _FENCE.fullmatch(line)) and "```" not in opening["lead"]:
                fence, tag, lines = opening["fence"], opening["tag"].lower(), []
        elif line.rstrip().endswith(fence) and line.rstrip().rstrip(fence[0]).strip()[-1:] in ("", "}"):
            lines.append(line.rstrip().rstrip(fence[0]))
            found.append(Block(tag, textwrap.dedent("\n".join(lines)).rstrip() + "\n", closed=True))
            fence = ""
        else:
            lines.append(line)
    return [*found, Block(tag, "\n".join(lines), closed=False)] if fence else found


def parse_script(text: str) -> str:
    """The last Python block that sets `input`; failing that, the last Python block."""
    answer = _answer(text)
    found = [block for block in _blocks(answer) or _bare(answer, r"(?m)^input\w* *=") if block.tag in ("", *_PYTHON)]
    complete = [block for block in found if re.search(r"(?m)^\s*input\w* *[=:]", block.code)]
    return _last(complete or found, "a fenced Python block")


def parse_rewrite(text: str, entry: str) -> Rewrite:
    """The last block that defines `entry`, and the knobs from the last JSON block that lists any."""
    answer = _answer(text)
    found = _blocks(answer) or _bare(answer, r"\A[^`]*\}\s*\Z")
    sources = [block for block in found if block.tag not in _NOT_KERNELS and _load(block.code) is None]
    name = re.escape(short_name(entry))
    defining = [block for block in sources if re.search(rf"\b{name}\s*\([^;{{]{{0,4000}}\{{", block.code)]
    return _with_knobs(_last(defining or sources, "the kernel in a fenced code block"), found)


def parse_python_rewrite(text: str, entry: str) -> Rewrite:
    """As `parse_rewrite`, for a kernel in Python."""
    answer, name = _answer(text), re.escape(entry)
    definition = rf"(?m)^(?:(?:class|def)[ \t]+{name}\b|{name}[ \t]*=)"
    found = _blocks(answer) or _bare(answer, definition)
    sources = [block for block in found if block.tag in ("", "triton", *_PYTHON) and _load(block.code) is None]
    defining = [block for block in sources if re.search(definition, block.code)]
    whole = [block for block in defining if re.search(r"(?m)^(?:import|from)\s", block.code)]  # and no excerpt of it
    return _with_knobs(_last(whole or defining or sources, "the whole file in a fenced Python block"), found)


def _with_knobs(code: str, found: list[Block]) -> Rewrite:
    listings = [value for block in found if isinstance(value := _load(block.code), dict)]
    listing = next((value for value in reversed(listings) if value), {})
    knobs = listing.get("knobs", listing.get("tune_params", listing))
    rules = listing.get("restrictions") or []
    return Rewrite(
        code,
        {
            str(name): tuple(_value(value) for value in (values if isinstance(values, list) else [values]))
            for name, values in (knobs.items() if isinstance(knobs, dict) else ())
            if name != "restrictions" and values not in ([], None)
        },
        tuple(map(str, rules if isinstance(rules, list) else [rules])),
    )


def parse_json(text: str) -> Any:
    """The last JSON value in a block; or else the outermost braces of the text."""
    answer = _answer(text)
    if (found := blocks(answer)) and found[-1].tag == "json" and _is_cut_short(found[-1]):
        raise ReplyError(_CUT_OFF)
    braces = answer[answer.find("{") : answer.rfind("}") + 1]
    for candidate in (*(block.code for block in reversed(found)), answer, braces):
        if (value := _load(candidate)) is not None:
            return value
    raise ReplyError("The reply holds no valid JSON.")


def prose(text: str) -> str:
    """What a reply says before its first block."""
    return re.split(r"`{3}|~{3}", without_thinking(text))[0].strip()


def _answer(text: str) -> str:
    answer = without_thinking(text.replace("\0", "").encode(errors="replace").decode())
    if not answer:
        raise ReplyError(_ONLY_REASONING if text.strip() else "The reply was empty.")
    return answer


def _blocks(answer: str) -> list[Block]:
    """Before a block that stops short, a whole one may be a draft, or a kernel that has lost its knobs."""
    found = blocks(answer)
    if found and _is_cut_short(found[-1]):
        raise ReplyError(_CUT_OFF)
    return found


def _is_cut_short(block: Block) -> bool:
    """A program that stands in for a model gives no reason for stopping, so the text must tell."""
    is_stray_fence = not block.tag and block.code.strip()[-1:] in ("", ".", "!")
    return not (block.closed or is_stray_fence or block.tag in _COMMANDS or isinstance(_load(block.code), dict | list))


def _bare(answer: str, sign_of_code: str) -> list[Block]:
    return [Block("", answer + "\n", closed=True)] if re.search(sign_of_code, answer) else []


def _last(found: list[Block], wanted: str) -> str:
    if closed := [block for block in found if block.closed and block.code.strip()]:
        return closed[-1].code
    raise ReplyError(f"The reply does not hold {wanted}.")


def _load(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def _value(value: Any) -> Value:
    return int(value) if isinstance(value, bool) else parse_value(str(value))
