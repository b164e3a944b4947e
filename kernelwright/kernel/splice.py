"""Puts a rewrite into the user's own source. That is what is checked and timed, and what the patch gives.

The entry point is replaced, and knobs get new defaults. All else of the user's stays: where the rewrite defines a name
anew that other code may use, its own definition gets another name.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from kernelwright.errors import CandidateError
from kernelwright.kernel.finishing import launch_sites
from kernelwright.kernel.geometry import is_launch_macro
from kernelwright.kernel.heads import Head, head_of, with_linkage_of, with_types_of
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import SIZES, defaults
from kernelwright.kernel.listing import LEFT_OUT
from kernelwright.kernel.macros import words_in
from kernelwright.kernel.results import ORIGINAL, Candidate
from kernelwright.kernel.sizes import extent_macros, signature_macros
from kernelwright.kernel.source import without_comments
from kernelwright.kernel.units import TopLevel, Unit, short_name, tokens_of, top_level
from kernelwright.kernel.unrolling import with_macro_counts

Edit = tuple[int, int, str]
_UNUSED = "__attribute__((unused)) "
_PRIVATE = frozenset({"static", "__device__", "__global__"})
_VARIABLE = re.compile(
    r"(?:\b(?!return\b)\w+\s[\s*&]*|,[\s*]*)(\w+)\s*(?:=(?!=)|\[[^\]]*\]\s*;)|\b(?:int|long|\w+_t)\s+(\w+)"
)
_LEAKING_PRAGMA = re.compile(r"#\s*pragma\s+GCC\s+(?:target|optimize)")


def spliced(original: Kernel, rewrite: str, knobs: Collection[str] = (), keep_types: bool = True) -> str:
    """`knobs` are those that will be swept. Raises CandidateError if the rewrite has no entry point."""
    return _spliced(original, rewrite, frozenset(knobs), keep_types)


def code_in_file(original: Kernel, candidate: Candidate, keep_types: bool = True) -> str:
    """Raises CandidateError if it has no entry point."""
    return (
        candidate.code if candidate.name == ORIGINAL else spliced(original, candidate.code, candidate.knobs, keep_types)
    )


def with_inherited(rewrite: str, parent: Candidate, original: Kernel) -> str:
    """With what it uses of the rewrite that it improves, but does not repeat."""
    new, old = top_level(rewrite), top_level(parent.code)
    known = {unit.tokens for unit in top_level(original.code).units}
    plain = without_comments(rewrite, strings_too=True)
    missing = words_in(plain) - new.by_name.keys() - {a or b for a, b in _VARIABLE.findall(plain)}
    units = {unit for unit in old.reached((), missing) if not unit.names & new.by_name.keys()}
    if parent.name == ORIGINAL or all(unit.tokens in known for unit in units):
        return rewrite
    # The parent's order is kept, with each definition that the rewrite has in the place of the parent's.
    return spliced(replace(original, source=replace(original.source, text=parent.code)), rewrite, parent.knobs, False)


def can_be_spliced(original: Kernel) -> bool:
    """Not where a macro defines the entry point. A rewrite is then a whole file."""
    return bool(top_level(original.code).functions(short_name(original.name)))


@functools.lru_cache(maxsize=64)
def _spliced(original: Kernel, rewrite: str, knobs: frozenset[str], keep_types: bool) -> str:
    if not can_be_spliced(original) or rewrite == original.code:
        return rewrite
    return _Splice(original, _with_entry_named(with_macro_counts(rewrite), original), knobs, keep_types).text()


class _Splice:
    def __init__(self, original: Kernel, rewrite: str, knobs: frozenset[str], keep_types: bool) -> None:
        self._kernel, self._name, self._keeps_types = original, short_name(original.name), keep_types
        self._old, self._new = top_level(original.code), top_level(rewrite)
        self._imported = top_level(original.imported)
        self._entries = self._replaced_entries()
        self._own_file = _file_around(self._old, self._entries[0])
        names = {*self._old.by_name, *self._new.by_name}
        self._launch = {name for name in names if is_launch_macro(name)}
        self._knobs = {*knobs, *defaults(rewrite), *self._launch}
        defined = {*self._old.by_name, *self._imported.by_name}
        self._held = (_held(original) & defined) - knobs - self._launch - {self._name}
        self._offered = self._offered_units()
        self._changed = self._changed_names()
        self._taken = {unit for unit in self._offered if self._is_taken(unit)}
        self._removed = self._replaced_units()

    def text(self) -> str:
        renamed = dict(self._renamed())
        early = {unit for unit in self._taken if _is_for_headers(unit) and not self._depends_on_macros(unit)}
        edits = [*self._includes(early), *self._knob_defaults(), *self._marked_unused(), *self._launch_sites()]
        edits += [(unit.first, unit.last, "") for unit in self._with_emptied_frames(self._removed)]
        for entry in self._entries:
            edits += self._replacement(entry, self._taken - early, renamed)
        text = self._old.text
        for start, end, new in sorted(edits, key=lambda edit: edit[:2], reverse=True):
            gap = re.match(r"[ \t]*\n", text[end:]) if not new and text[:start][-2:] in ("", "\n\n") else None
            text = text[:start] + new + text[end + (gap.end() if gap else 0) :]
        return text

    def _depends_on_macros(self, unit: Unit) -> bool:
        """Then it cannot move above them."""
        parts = (part for frame in unit.frames if frame not in self._new.guards for part in self._new.by_frame[frame])
        known = {*self._old.by_name, *self._new.by_name, *self._imported.by_name} - unit.names
        return any(part.words & known for part in parts)

    def _replaced_entries(self) -> list[Unit]:
        """One, or one in each branch of a conditional. Overloads stay."""
        heads = {unit: head_of(self._old, unit, self._name) for unit in self._old.functions(self._name)}
        offered = {head.types for head in self._new_heads() if head}
        names = {parameter.name for parameter in self._kernel.signature.parameters}
        alike = [unit for unit, head in heads.items() if head and head.types in offered]
        found = alike or [unit for unit in heads if names <= unit.words] or list(heads)
        return [unit for unit in found if unit is found[0] or (unit.frames and unit.frames[0] in found[0].frames)]

    def _new_heads(self) -> list[Head | None]:
        return [head_of(self._new, unit, self._name) for unit in self._new.functions(self._name)]

    @functools.cached_property
    def _becomes_launcher(self) -> bool:
        was_kernel = "__global__" in self._entries[0].words
        return was_kernel and not any(head is None or head.is_kernel for head in self._new_heads())

    def _offered_units(self) -> set[Unit]:
        """All but copies of the user's code that the new entry point has no use for."""
        new = self._new
        units = {u for u in new.units if u.kind not in ("frame", "line") and "main" not in u.names}
        guards = {name for frame in new.guards for name in new.by_frame[frame][0].words}
        units -= {unit for unit in units if unit.names & guards}
        own = {unit for unit in units if not unit.names or not unit.names <= self._old.by_name.keys()}
        return units & new.reached([*new.functions(self._name), *own], self._knobs) | own

    def _changed_names(self) -> set[str]:
        """Those that the rewrite defines otherwise than the original, or with the help of such a one."""
        earlier = {name for unit in self._old.units if unit.start < self._entries[0].start for name in unit.names}
        known = {unit.tokens for unit in self._old.units if unit.names <= earlier}
        known |= {unit.tokens for unit in self._imported.units}
        units = [unit for unit in self._offered if not unit.names & self._held and not self._is_abridged(unit)]
        changed = {name for unit in units if unit.tokens not in known for name in unit.names}
        while True:
            moved = changed - self._knobs - {self._name}
            if not (more := {name for unit in units if unit.words & moved for name in unit.names} - changed):
                return changed
            changed |= more

    def _is_abridged(self, unit: Unit) -> bool:
        return LEFT_OUT in self._new.text[unit.start : unit.end]

    def _is_taken(self, unit: Unit) -> bool:
        if self._name in unit.names:
            others = {other.tokens for other in self._old.functions(self._name) if other not in self._entries}
            return unit.kind == "function" and unit.tokens not in others
        if unit.names:
            return bool(unit.names & self._changed) and not unit.names & self._set_in_place
        earlier = (old for old in self._old.units if old.start < self._entries[0].start or unit.kind == "declaration")
        if any(old.tokens == unit.tokens and self._is_in_force(old, unit) for old in earlier):
            return False
        folded = {old.tokens[-1] for old in self._old.units if old.kind == "line"}
        return not (unit.kind == "include" and re.sub(r'^".*/', '"', unit.tokens[-1]) in folded)

    def _is_in_force(self, old: Unit, new: Unit) -> bool:
        """Whether the original has it under no other conditions than the rewrite, or than the entry point."""
        allowed = {self._new.by_frame[frame][0].tokens for frame in new.frames}
        frames = set(old.frames) - self._old.guards - set(self._entries[0].frames)
        return all(self._old.by_frame[frame][0].tokens in allowed for frame in frames)

    @functools.cached_property
    def _set_in_place(self) -> set[str]:
        """The original's knobs to which the rewrite gives one other default."""
        return {
            name
            for name in self._changed & self._knobs & self._old.by_name.keys()
            if len(self._new.by_name[name]) == 1 and self._old.by_name[name][0].start < self._entries[0].start
            if all(unit.kind == "macro" for unit in self._old.by_name[name])
        }

    def _knob_defaults(self) -> Iterator[Edit]:
        for name in self._set_in_place:
            new = self._new.by_name[name][0]
            for old in self._old.by_name[name]:
                if old.tokens[1] == "define":
                    yield old.start, old.end, self._new.text[new.start : new.end]

    def _replaced_units(self) -> set[Unit]:
        """What only the entry point used, and the rewrite defines anew; and knobs that nothing uses any more."""
        old = self._old
        redefined = {name for unit in self._taken for name in unit.names} - {self._name}
        has_geometry = self._becomes_launcher or self._launch & self._new.by_name.keys()
        stale = {*defaults(old.text), *self._launch} - (set() if has_geometry else self._launch) - self._held
        stale -= {word for unit in self._offered for word in unit.words}
        forced = {unit for name in redefined & self._knobs for unit in old.by_name.get(name, ())}
        reach = old.reached(self._entries, self._launch) - set(self._entries)
        found = {unit for unit in reach if unit.names and unit.names <= redefined | stale and self._is_private(unit)}
        while True:
            kept = set(old.units) - self._with_emptied_frames(found) - set(self._entries)
            used = {word for unit in kept for word in unit.words}
            if not (needed := {unit for unit in found if unit.names & used}):
                return found | forced
            found -= needed

    def _is_private(self, unit: Unit) -> bool:
        """Whether no other file can see it."""
        if not any(start <= unit.start < end for start, end in self._own_file):
            return False
        is_linked = unit.kind == "function" or (unit.kind == "declaration" and "typedef" not in unit.words)
        return not is_linked or bool(unit.words & _PRIVATE) or self._kernel.source.language == "opencl"

    def _with_emptied_frames(self, removed: set[Unit]) -> set[Unit]:
        frames = {frame for unit in removed for frame in unit.frames}
        frames -= {f for unit in self._old.units if unit.kind != "frame" and unit not in removed for f in unit.frames}
        return removed | {part for frame in frames for part in self._old.by_frame[frame]}

    def _renamed(self) -> Iterator[tuple[str, str]]:
        kept = [unit for unit in self._old.units if unit not in self._removed and unit not in self._entries]
        declared = {name for unit in (*kept, *self._imported.units) for name in unit.names}
        later = {word for unit in kept if unit.start > self._entries[0].start for word in unit.words}
        words = words_in(self._old.text) | words_in(self._new.text)
        for unit in self._taken:
            # A macro would also change the meaning of the user's code below it.
            clashing = declared | later if unit.kind == "macro" and not self._is_fallback(unit) else declared
            for name in unit.names & clashing - self._knobs - {self._name}:
                new = name + ("_TUNED" if name.isupper() else "_tuned")
                while new in words:
                    new += "_"
                yield name, new

    def _is_fallback(self, macro: Unit) -> bool:
        return any(macro.names & self._new.by_frame[frame][0].words for frame in macro.frames)

    def _replacement(self, entry: Unit, units: set[Unit], renamed: dict[str, str]) -> Iterator[Edit]:
        """The entry point keeps its own comment, so what it needs goes above that."""
        new, declared = self._new, head_of(self._old, entry, self._name)
        around = {self._old.by_frame[frame][0].tokens for frame in entry.frames}
        scopes = {frame: parts[0].tokens for frame, parts in new.by_frame.items() if parts[0].tokens[-1:] == ("{",)}
        holding = {frame for unit in new.functions(self._name) for frame in unit.frames}
        repeated = {f for f, tokens in scopes.items() if tokens in around or f in holding} | new.guards
        ordered = new.framed(units, but=repeated)
        ends_it = bool(ordered) and self._name in ordered[-1].names
        parts: list[str] = []
        for unit in ordered:
            head = head_of(new, unit, self._name) if self._name in unit.names else None
            code = _rename(new.text[(unit.body if head and declared else unit.start) : unit.end], renamed)
            if head and declared:
                code = f"{self._head(declared, head, renamed)}{code}"
            comment, rest = new.text[unit.first : unit.start], new.text[unit.end : unit.last].rstrip("\n")
            if ends_it and unit is ordered[-1] and self._old.text[entry.first : entry.start].strip():
                comment = self._old.text[entry.first : entry.start]
            gap = "\n" if parts and new.text[: unit.first].endswith("\n\n") else ""
            parts.append(f"{gap}{comment}{code}{rest}\n")
        block = "".join(parts)
        if _LEAKING_PRAGMA.search(block) and "pop_options" not in block:
            block = f"#pragma GCC push_options\n{block}#pragma GCC pop_options\n"
        start = entry.first if ends_it else entry.start
        is_mid_line = self._old.text[:start].rpartition("\n")[2].strip()
        yield start, entry.last, f"\n{block}" if is_mid_line else block

    def _head(self, declared: Head, offered: Head, renamed: dict[str, str]) -> Head:
        offered = Head(_rename(offered.before, renamed), offered.name, offered.parameters, offered.after)
        head, signature = with_linkage_of(declared, offered), self._kernel.signature
        names = {p.name for p in signature.parameters} | {local.name for local in signature.local_arguments}
        return with_types_of(declared, head, names) if self._keeps_types else head

    def _includes(self, units: set[Unit]) -> Iterator[Edit]:
        """Below the original's own, where no namespace and as few macros as may be are in force."""
        old, entry = self._old, self._entries[0]
        outer = [frame for frame in entry.frames if frame not in old.guards]
        limit = old.by_frame[outer[0]][0] if outer else entry
        own = [u for u in old.units if u.start <= limit.start and any(a <= u.start < b for a, b in self._own_file)]
        level = tuple(frame for frame in entry.frames if frame in old.guards and frame <= limit.start)
        includes = [unit for unit in own if unit.kind == "include" and unit.frames == level]
        at = includes[-1].last if includes else limit.first
        for is_macro, place in ((True, min([at, *(u.first for u in own if u.kind == "include")])), (False, at)):
            ordered = self._new.framed([u for u in units if (u.kind == "macro") == is_macro], but=self._new.guards)
            if text := "".join(self._new.text[unit.start : unit.end] + "\n" for unit in ordered):
                yield place, place, text if includes else f"{text}\n"

    def _marked_unused(self) -> Iterator[Edit]:
        """A static helper that only the old entry point called would now fail a build with -Werror."""
        old, renamed = self._old, dict(self._renamed())
        kept = [unit for unit in old.units if unit not in self._removed and unit not in self._entries]
        used = {word for unit in self._taken for word in unit.words} - renamed.keys()
        used |= {word for unit in kept for word in unit.words - unit.names}
        for unit in old.reached(self._entries).intersection(kept):
            is_static = unit.tokens[:1] == ("static",) and not unit.words & {"inline", "unused"}
            if is_static and not unit.names & used:
                yield unit.start, unit.start, _UNUSED

    def _launch_sites(self) -> Iterator[Edit]:
        """A launcher is called where the kernel was launched, and declared as it is defined."""
        if not self._becomes_launcher:
            return
        plain = without_comments(self._old.text, strings_too=True)
        for site in launch_sites(self._old.text, self._name):
            if not any(unit.start <= site.start() < unit.end for unit in (*self._entries, *self._removed)):
                yield *site.span("launch"), ""
        for unit in self._old.by_name[self._name]:
            if unit.kind == "declaration":
                marks = re.compile(r"\b__global__\s*").finditer(plain, unit.start, unit.end)
                yield from ((*found.span(), "") for found in marks)


def _held(original: Kernel) -> set[str]:
    """What states the problem: the types and sizes of the arguments, and what the user's flags set."""
    text = f"{original.imported}\n{original.code}"
    sizes = extent_macros(text, original.signature) | signature_macros(text, original.name)
    free = {knob.name for knob in original.knobs if knob.held_because not in SIZES or knob.is_listed}
    return (sizes - free) | original.flagged.keys()


def _is_for_headers(unit: Unit) -> bool:
    """An `#include`, or a macro such as _GNU_SOURCE."""
    return unit.kind == "include" or (unit.kind == "macro" and bool(re.fullmatch(r"_\w+_SOURCE", unit.tokens[-1])))


def _file_around(source: TopLevel, unit: Unit) -> list[tuple[int, int]]:
    """The stretches of the text that come from the same file as `unit`."""
    marks = [mark for mark in source.units if mark.kind == "line" and mark.tokens[-1].startswith('"')]
    names = [marks[-1].tokens[-1] if marks else "", *(mark.tokens[-1] for mark in marks)]
    starts, ends = [0, *(mark.last for mark in marks)], [*(mark.start for mark in marks), len(source.text)]
    own = names[sum(mark.start < unit.start for mark in marks)]
    return [(start, end) for name, start, end in zip(names, starts, ends, strict=True) if name == own]


def _with_entry_named(rewrite: str, original: Kernel) -> str:
    """A rewrite's only function that nothing calls is its entry point, whatever its name."""
    name, source = short_name(original.name), top_level(rewrite)
    if source.functions(name):
        return rewrite
    functions = [unit for unit in source.units if unit.kind == "function" and "main" not in unit.names]
    called = {word for unit in functions for word in unit.words - unit.names}
    roots = {name for unit in functions for name in unit.names} - called - top_level(original.code).by_name.keys()
    if len(roots) != 1 or name in words_in(without_comments(rewrite, strings_too=True)):
        if tokens_of(rewrite).count("{") != tokens_of(rewrite).count("}"):
            raise CandidateError("compile_error", "It does not compile: its braces do not match.")
        raise CandidateError(
            "signature_mismatch", f"It defines no function '{name}'. It must define: {declared_head(original)}"
        )
    return _rename(rewrite, {roots.pop(): name})


def declared_head(kernel: Kernel) -> str:
    """The entry point's signature in the source's own words."""
    source, name = top_level(kernel.code), short_name(kernel.name)
    names = {parameter.name for parameter in kernel.signature.parameters}
    heads = (head_of(source, unit, name) for unit in source.functions(name) if names <= unit.words)
    return next((head.on_one_line for head in heads if head), str(kernel.signature))


def _rename(code: str, names: dict[str, str]) -> str:
    """Not in comments and strings."""
    plain = without_comments(code, strings_too=True)
    for word in reversed(list(re.finditer(r"\b[A-Za-z_]\w*", plain))) if names else ():
        if word[0] in names:
            code = code[: word.start()] + names[word[0]] + code[word.end() :]
    return code
