"""Knobs are macros. This module finds them, and writes values into the source."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from kernelwright.errors import KnobError, suggest
from kernelwright.kernel.geometry import DEFAULT_BLOCK, MACROS
from kernelwright.kernel.source import DEVICE_LANGUAGES, Source, line_directive, without_comments

Value: TypeAlias = int | float | str
Configuration: TypeAlias = dict[str, Value]

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)((?:\\\n|[^\n])*)", re.MULTILINE)
_MACRO = re.compile(r"[ \t]+([A-Za-z_]\w*)(?![\w(])[ \t]*(.*?)[ \t]*$", re.DOTALL)
_NOT_DEFINED = re.compile(r"\s*!\s*defined\s*\(?\s*(\w+)\s*\)?\s*$")
_PLAIN_VALUE = re.compile(r"(?!.*(?://|/\*))[\w .,+\-*/%()<>:&|^~]{1,200}", re.ASCII)


@dataclass(frozen=True)
class Knob:
    """A macro, and the values to try for it."""

    name: str
    default: Value
    values: tuple[Value, ...]


@dataclass(frozen=True)
class _Definition:
    name: str
    start: int
    end: int
    guarded: bool


def parse_value(text: str) -> Value:
    """A number where the text is exactly how Python prints one, so that C sees what was typed."""
    text = text.strip()
    if re.fullmatch(r"0|-?[1-9][0-9]{0,30}", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) and str(float(text)) == text:
        return float(text)
    return text


def defaults(text: str) -> Configuration:
    """The knobs that the source declares with `#ifndef X` / `#define X value`."""
    return {d.name: _value_of(d, text) for d in _definitions(text) if d.guarded and d.end > d.start}


def resolve_knobs(source: Source, requested: Mapping[str, Sequence[Value]]) -> tuple[Knob, ...]:
    """The source's declared knobs and the requested ones, each with the values to try."""
    declared = defaults(source.text)
    defined = {d.name: _value_of(d, source.text) for d in _definitions(source.text) if d.end > d.start}
    used = set(re.findall(r"\b[A-Za-z_]\w*", without_comments(source.text, strings_too=True)))
    knobs = {name: Knob(name, default, (default,)) for name, default in declared.items()}
    launch_macros = MACROS if source.language in DEVICE_LANGUAGES else ()
    for name, size in DEFAULT_BLOCK.items() if launch_macros else ():
        if name in requested and name not in used:
            defined[name] = size
        elif name in used and name not in defined and name not in requested:
            knobs[name] = Knob(name, size, (size,))
    for name, values in requested.items():
        if name not in used and name not in launch_macros:
            hint = (
                suggest(name, [*defined, *launch_macros])
                or f"Declare it there: #ifndef {name} / #define {name} VALUE / #endif."
            )
            raise KnobError(f"Unknown knob '{name}': {source.path} has no such macro.", hint)
        if not values:
            raise KnobError(f"The knob {name} has no values.", "List at least one.")
        for value in values:
            if not _PLAIN_VALUE.fullmatch(str(value)):
                raise KnobError(
                    f"The knob {name} cannot take the value {str(value)[:60]!r}.",
                    "A value is a number, a name or a short expression on one line.",
                )
        knobs[name] = Knob(name, (defined | declared).get(name, values[0]), tuple(dict.fromkeys(values)))
    return tuple(knobs.values())


def nearby_values(default: Value) -> tuple[Value, ...]:
    """What to try for a knob when nobody listed values."""
    if not isinstance(default, int) or default < 0:
        return (default,)
    if default == 0:
        return (0, 1)
    return tuple(sorted({max(1, default // 4), max(1, default // 2), default, default * 2, default * 4}))


def with_values(source: Source, values: Mapping[str, Value], only_undefined: bool = False) -> str:
    """The source with `values` as its defaults. It compiles with no flags."""
    text = source.text
    definitions = [d for d in _definitions(text) if d.name in values]
    # A knob at its default leaves the source as written, where another branch may define it otherwise.
    unchanged = (
        values.keys() if only_undefined else {name for name, v in defaults(text).items() if values.get(name) == v}
    )
    for definition in reversed([d for d in definitions if d.name not in unchanged]):
        gap = " " if definition.start == definition.end else ""
        text = f"{text[: definition.start]}{gap}{values[definition.name]}{text[definition.end :]}"
    missing = [name for name in values if all(d.name != name for d in definitions)]
    header = "".join(f"#ifndef {name}\n#define {name} {values[name]}\n#endif\n" for name in missing)
    return header + line_directive(1, source.path) + text if header else text


def _value_of(definition: _Definition, text: str) -> Value:
    return parse_value(without_comments(text[definition.start : definition.end]).replace("\\\n", " "))


def _definitions(text: str) -> Iterator[_Definition]:
    guards: list[str | None] = []
    for directive in _DIRECTIVE.finditer(without_comments(text)):
        keyword, rest = directive[1], directive[2]
        if keyword == "ifndef":
            guards.append(rest.strip())
        elif keyword in ("if", "ifdef"):
            negated = _NOT_DEFINED.match(rest)
            guards.append(negated[1] if negated else None)
        elif keyword == "endif" and guards:
            guards.pop()
        elif keyword == "define" and (macro := _MACRO.match(rest)):
            offset = directive.start(2)
            yield _Definition(macro[1], offset + macro.start(2), offset + macro.end(2), macro[1] in guards)
