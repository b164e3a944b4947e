"""Lays the variants' definitions out in the user's source."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from kernelwright.dispatch.copying import Copy
from kernelwright.dispatch.spelling import Spelling
from kernelwright.dispatch.uses import Uses
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.splice import Edit, header_edits, with_options_restored
from kernelwright.kernel.units import Unit, is_for_headers, only_declares


class Blocks:
    """Each variant is one block beside the entry point. What several have alike is written once."""

    def __init__(self, kernel: Kernel, original: Uses, entry: Unit, specifiers: str) -> None:
        self._kernel, self._original, self._entry, self._specifiers = kernel, original, entry, specifiers
        self._written: set[tuple[Sequence[str], ...]] = set()
        self._headers: dict[bool, dict[str, None]] = {True: {}, False: {}}
        """Macros for the headers, and then includes."""
        self._late: list[Edit] = []

    def add(self, copy: Copy) -> str:
        """Gives its block. For what goes elsewhere, see `edits`."""
        own, spelling = copy.own, Spelling(copy, self._specifiers)
        units = [unit for unit in sorted(copy.units, key=lambda unit: unit.start) if self._is_due(copy, spelling, unit)]
        early = [unit for unit in units if is_for_headers(unit) and not own.needs[unit] & own.macros - unit.names]
        for unit in early:
            parts = own.source.framed([unit], but=[*own.source.guards, *own.scopes(unit)])
            self._headers[unit.kind == "macro"]["".join(f"{spelling.code(part)}\n" for part in parts)] = None
        units = [unit for unit in units if unit not in early]
        anchors = {unit: anchor for unit in units if (anchor := self._later_namesake(copy, unit))}
        if anchors:
            last = max(anchors.values(), key=lambda unit: unit.start)
            self._late.append((last.last, last.last, f"\n{self._text(copy, spelling, list(anchors), last)}"))
        block = self._text(copy, spelling, [unit for unit in units if unit not in anchors], self._entry)
        return f"/* Variant {copy.variant.number}: {copy.variant.description}. */\n{block}\n"

    def edits(self) -> Iterator[Edit]:
        yield from header_edits(self._kernel, self._entry, *map("".join, self._headers.values()))
        yield from self._late

    def _is_due(self, copy: Copy, spelling: Spelling, unit: Unit) -> bool:
        own, entry = copy.own, self._live_entry(copy)
        for frame in self._settled(copy, entry).intersection(unit.frames):
            if own.parts_before(frame, unit) != own.parts_before(frame, entry):
                return False
        # These mean something by their place.
        if unit.kind == "pragma" and "reduction" not in unit.words:
            return True
        is_own = bool(own.names[unit] & copy.changed)
        key = (str(copy.variant.number if is_own else ""), *own.identity(unit)[:-1], spelling.code(unit))
        is_repeated = key in self._written and not (is_own and unit.kind == "macro")
        self._written.add(key)
        return not is_repeated

    def _live_entry(self, copy: Copy) -> Unit:
        branch = self._original.identity(self._entry)[:-1]
        return next((unit for unit in copy.entries if copy.own.identity(unit)[:-1] == branch), copy.entries[0])

    def _settled(self, copy: Copy, place: Unit) -> set[int]:
        """The conditionals around it that come out for the variant as they do for the original."""
        own = copy.own
        return {frame for frame in place.frames if not own.is_scope(frame) and not own.tested(frame) & copy.changed}

    def _later_namesake(self, copy: Copy, unit: Unit) -> Unit | None:
        """A helper that the user defines below the entry point may need what lies between the two."""
        if unit in copy.entries or unit.start < copy.entries[-1].start:
            return None
        namesakes = (old for name in copy.own.names[unit] for old in self._original.by_name.get(name, ()))
        later = [
            old for old in namesakes if old.start > self._entry.start and only_declares(old) == only_declares(unit)
        ]
        return later[-1] if later else None

    def _text(self, copy: Copy, spelling: Spelling, units: Sequence[Unit], place: Unit) -> str:
        """To stand beside `place`, a unit of the original."""
        own, old = copy.own, self._original
        around = [old.source.by_frame[frame][0] for frame in old.scopes(place)]
        code = [unit for unit in units if unit.kind in ("function", "declaration")]
        is_c = self._kernel.source.language == "c"
        depth = len(around) if is_c else min((_depth_within(own, unit, around) for unit in code), default=len(around))
        omitted = own.source.guards | self._settled(copy, self._live_entry(copy))
        omitted |= {frame for unit in units for frame in own.scopes(unit)[: None if is_c else depth]}
        omitted |= {unit.frames[-1] for unit in units if _is_plain_knob(copy, unit)}
        lines, text, gap = ["}\n" for _ in around[depth:]], own.source.text, ""
        for name in spelling.scoped:
            lines += [f'#pragma push_macro("{name}")\n#undef {name}\n']
            lines += [] if name in own.macros else [f"#define {name} {copy.names[name]}\n"]
        for unit in own.source.framed(units, but=omitted):
            comment, rest = text[unit.first : unit.start], text[unit.end : unit.last].rstrip()
            if unit in copy.entries and comment == old.source.text[self._entry.first : self._entry.start]:
                comment = ""  # it stays with the entry point
            is_apart = text[: unit.first].endswith("\n\n") or unit.kind == "function"
            is_apart = is_apart and not (lines and re.match(r"#\s*(?:if|el|pragma)", lines[-1]))
            lines.append(f"{gap if is_apart else ''}{comment}{spelling.code(unit)}{rest}\n")
            gap = "\n"
        lines += [f'#pragma pop_macro("{name}")\n' for name in spelling.scoped]
        lines += [f"{old.source.text[scope.start : scope.end]}\n" for scope in around[depth:]]
        return with_options_restored("".join(lines))


def _depth_within(own: Uses, unit: Unit, around: Sequence[Unit]) -> int:
    """How many of these scopes, from the outside in, it lies in too."""
    scopes = [own.source.by_frame[frame][0].tokens for frame in own.scopes(unit)]
    return next((n for n, scope in enumerate(around) if scopes[n : n + 1] != [scope.tokens]), len(around))


def _is_plain_knob(copy: Copy, unit: Unit) -> bool:
    """Under its new name nothing else can have defined it, so it needs no `#ifndef`."""
    if unit.kind != "macro" or not unit.frames or not unit.names <= copy.changed:
        return False
    name, parts = min(unit.names), copy.own.source.by_frame[unit.frames[-1]]
    return len(copy.own.by_name[name]) == 1 and [part.tokens for part in parts] == [
        ("#", "ifndef", name),
        ("#", "endif"),
    ]
