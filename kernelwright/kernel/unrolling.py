"""Unroll pragmas whose count is a macro. nvcc and GCC expand none there, so the count is written in."""

from __future__ import annotations

import re
from collections.abc import Mapping

from kernelwright.kernel.expressions import constant_value
from kernelwright.kernel.macros import read_macros, words_in
from kernelwright.kernel.source import Source, without_comments

_PRAGMA = r"#[ \t]*pragma[ \t]+(?:GCC[ \t]+)?unroll\b"
_AS_WRITTEN = re.compile(rf"(?m)^[ \t]*(?P<pragma>{_PRAGMA})[ \t]*(?P<count>[^\s\\](?:[^\n\\]*[^\s\\])?)(?=[ \t]*$)")
# The comment keeps the macro's name, so that the file can be tuned again.
_WRITTEN_IN = re.compile(
    rf"(?m)^([ \t]*)(?:({_PRAGMA})[^\n]*? /\* from ([^\n]+?) \*/|/\* no ({_PRAGMA}), as ([^\n]+?) is 0 \*/)"
)
_MAX_DEPTH, _MAX_CHARACTERS = 20, 1000


def with_macro_counts(text: str) -> str:
    """Undoes `with_counts`."""
    return _WRITTEN_IN.sub(lambda found: f"{found[1]}{found[2] or found[4]} {found[3] or found[5]}", text)


def with_counts(source: Source, values: Mapping[str, object], flagged: Mapping[str, object]) -> str:
    """The text with a number for each such macro, and without the pragma where that is 0. Lines keep their numbers.

    `values` says which of a macro's several definitions counts.
    """
    text = source.text
    if "unroll" not in text:
        return text
    for found in reversed(list(_AS_WRITTEN.finditer(without_comments(text)))):
        pragma, written = found.group("pragma", "count")
        expanded = _expanded(written, _macros_before(text, found.start(), values, flagged))
        if expanded == written:
            continue
        count = constant_value(expanded)
        if count == 0:
            line = f"/* no {pragma}, as {written} is 0 */"
        elif source.language == "cuda" or "GCC" in pragma:
            line = f"{pragma} {f'({expanded})' if count is None else count} /* from {written} */"
        else:
            continue  # Clang expands it
        text = text[: found.start("pragma")] + line + text[found.end() :]
    return text


def _macros_before(text: str, at: int, values: Mapping[str, object], flagged: Mapping[str, object]) -> dict[str, str]:
    """Those whose value is certain."""
    bodies = {name: str(values.get(name, body)) for name, body in flagged.items()}
    for name, definitions in read_macros(text).by_name.items():
        earlier = [d for d in definitions if d.start < at and not (d.is_guarded and name in flagged)]
        if not earlier or any(d.takes_arguments for d in earlier):
            continue
        bodies.pop(name, None)
        if len({d.body for d in earlier}) == 1:
            bodies[name] = earlier[0].body
        elif name in values:
            bodies[name] = str(values[name])
    return bodies


def _expanded(written: str, bodies: Mapping[str, str]) -> str:
    """As it was written, if the macros are circular."""
    text = written
    for _ in range(_MAX_DEPTH):
        if not words_in(text) & bodies.keys():
            return text
        text = re.sub(r"\w+", lambda word: bodies.get(word[0], word[0]), text)
        if len(text) > _MAX_CHARACTERS:
            break
    return written
