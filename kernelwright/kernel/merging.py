"""Which of a rewrite's definitions go into the user's source, which of the user's give way, and which get new names.

The entry point is replaced, and knobs get new defaults. All else of the user's stays: where the rewrite defines a name
anew that other code may use, its own definition gets another name.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from kernelwright.kernel.definition import OwnFile, definitions_of
from kernelwright.kernel.geometry import is_launch_macro
from kernelwright.kernel.heads import Head, head_of
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import SIZES, defaults
from kernelwright.kernel.listing import LEFT_OUT
from kernelwright.kernel.renaming import new_name
from kernelwright.kernel.sizes import extent_macros, signature_macros
from kernelwright.kernel.units import TopLevel, Unit, is_variable, only_declares, short_name, top_level

_PRIVATE = frozenset({"static", "__device__", "__global__"})


class Merge:
    """Each attribute follows from those above it."""

    def __init__(self, original: Kernel, rewrite: str, swept: frozenset[str]) -> None:
        self.kernel, self.name = original, short_name(original.name)
        self.old, self.new, self.imported = map(top_level, (original.code, rewrite, original.imported))
        self.new_heads = [head_of(self.new, unit, self.name) for unit in self.new.functions(self.name)]
        self.entry = self._replaced_entry()
        self.own_file = OwnFile(original, self.entry)
        self._launch = {name for name in (*self.old.by_name, *self.new.by_name) if is_launch_macro(name)}
        self._reach = self.old.reached([self.entry], self._launch) - {self.entry}
        self._held = self._held_names() - swept - self._launch - {self.name}
        self._offered = self._offered_units(swept)
        self.knobs = {*swept, *defaults(rewrite), *self._launch}
        self._changed = self._changed_names()
        self.taken = {unit for unit in self._offered if self._is_taken(unit)}
        self.removed = self._replaced_units()
        self.kept = [unit for unit in self.old.units if unit not in self.removed and unit is not self.entry]
        self.renamed = dict(self._renamed())

    @property
    def becomes_launcher(self) -> bool:
        return "__global__" in self.entry.words and not any(head is None or head.is_kernel for head in self.new_heads)

    @functools.cached_property
    def set_in_place(self) -> set[str]:
        """The original's knobs to which the rewrite gives one other default."""
        return {
            name
            for name in self._changed & self.knobs & self.old.by_name.keys()
            if len(self.new.by_name[name]) == 1 and self.old.by_name[name][0].start < self.entry.start
            if all(unit.kind == "macro" for unit in self.old.by_name[name])
        }

    def foreign_knobs(self) -> set[str]:
        """The rewrite's knobs whose names mean something else to the user's other code."""
        used = {name for unit in self._offered for name in unit.names} & self.knobs - self._launch - self._held
        shared = {name for unit in self._reach if unit.kind == "macro" for name in unit.names}
        others = [unit for unit in self.old.units if unit.kind != "frame" and unit is not self.entry]
        words = {word for unit in others for word in unit.words - (unit.names if unit.kind == "macro" else set())}
        return (used - shared - self.kernel.flagged.keys()) & words

    def unused(self) -> Iterator[Unit]:
        """The helpers that only the old entry point called, and that would now fail a build with -Werror."""
        calls = {word for unit in self.taken for word in unit.words} - self.renamed.keys() - self._overloaded
        used = calls | {word for unit in self.kept for word in unit.words - unit.names}
        for unit in self._reach.intersection(self.kept):
            is_local = unit.tokens[0] == "static" or (unit.kind == "function" and self._is_anonymous(unit))
            if is_local and not unit.words & {"inline", "unused", "template"} and not unit.names & used:
                yield unit

    def with_emptied_frames(self, removed: set[Unit]) -> set[Unit]:
        frames = {frame for unit in removed for frame in unit.frames}
        frames -= {f for unit in self.old.units if unit.kind != "frame" and unit not in removed for f in unit.frames}
        return removed | {part for frame in frames for part in self.old.by_frame[frame]}

    def _replaced_entry(self) -> Unit:
        """Of several overloads, the one that the rewrite is like."""
        found, offered = definitions_of(self.kernel), _types(self.new_heads)
        return next((unit for unit in found if _types([head_of(self.old, unit, self.name)]) & offered), found[0])

    def _held_names(self) -> set[str]:
        """The types and sizes of the arguments, what the user's flags set, and variables that others may fill."""
        kernel, text = self.kernel, f"{self.kernel.imported}\n{self.kernel.code}"
        sizes = extent_macros(text, kernel.signature) | signature_macros(text, kernel.name)
        free = {knob.name for knob in kernel.knobs if knob.held_because not in SIZES or knob.is_listed}
        others = {word for unit in set(self.old.units) - self._reach - {self.entry} for word in unit.words}
        variables = [unit for unit in self._reach if is_variable(unit)]
        shared = {name for unit in variables for name in unit.names if name in others or "static" not in unit.words}
        return ((sizes - free) | kernel.flagged.keys() | shared) & {*self.old.by_name, *self.imported.by_name}

    def _offered_units(self, swept: frozenset[str]) -> set[Unit]:
        """All but copies of the user's code, and functions, that the new entry point has no use for."""
        new = self.new
        units = {unit for unit in new.units if unit.kind not in ("frame", "line") and "main" not in unit.names}
        guards = {name for frame in new.guards for name in new.by_frame[frame][0].words}
        units -= {unit for unit in units if unit.names & guards}
        own = {unit for unit in units if not unit.names or not unit.names <= self.old.by_name.keys()}
        if "##" not in new.text:  # which makes names that we cannot see
            called = (unit for unit in own if unit.kind == "function" and "constructor" not in unit.words)
            own -= {unit for unit in called if min(unit.names).isidentifier()}
        # As a root, a prototype would hide its definition.
        own -= {unit for unit in own if only_declares(unit) and any(map(new.functions, unit.names))}
        return units & new.reached([*new.functions(self.name), *own], {*swept, *self._launch})

    @functools.cached_property
    def _earlier(self) -> set[str]:
        return {name for unit in self.old.units if unit.start < self.entry.start for name in unit.names}

    @functools.cached_property
    def _only_declared(self) -> set[str]:
        """The user's functions and variables of which the rewrite has just a prototype or an `extern`."""
        names = self.new.by_name.keys() & {*self.old.by_name, *self.imported.by_name}
        return {name for name in names if all(map(only_declares, self.new.by_name[name]))}

    @functools.cached_property
    def _overloaded(self) -> set[str]:
        """The user's helpers that get a new overload, where no code below could come to call that."""
        if self.kernel.source.language not in ("cpp", "cuda"):
            return set()
        later = {word for unit in self.old.units if unit.start > self.entry.start for word in unit.words}
        return {
            name
            for name in (self._changed & self._earlier) - later - {self.name}
            if (old := _overloads(self.old, name)) and (new := _overloads(self.new, name)) and not old & new
        }

    def _changed_names(self) -> set[str]:
        """Those that the rewrite defines otherwise than the original, or with the help of such a one."""
        known = {unit.tokens for unit in self.old.units if unit.names <= self._earlier}
        known |= {unit.tokens for unit in self.imported.units}
        units = [unit for unit in self._offered if not unit.names & (self._held | self._only_declared)]
        units = [unit for unit in units if LEFT_OUT not in self.new.text[unit.start : unit.end]]
        changed = {name for unit in units if unit.tokens not in known for name in unit.names}
        while True:
            moved = changed - self.knobs - {self.name}
            if not (more := {name for unit in units if unit.words & moved for name in unit.names} - changed):
                return changed
            changed |= more

    def _is_taken(self, unit: Unit) -> bool:
        if self.name in unit.names:
            others = {other.tokens for other in self.old.functions(self.name) if other is not self.entry}
            return unit.kind == "function" and unit.tokens not in others
        if unit.names & self._only_declared:
            return not unit.names <= self._earlier
        if unit.names:
            return bool(unit.names & self._changed) and not unit.names & self.set_in_place
        earlier = (old for old in self.old.units if old.start < self.entry.start or unit.kind == "declaration")
        if any(old.tokens == unit.tokens and self._is_in_force(old, unit) for old in earlier):
            return False
        folded = {old.tokens[-1] for old in self.old.units if old.kind == "line"}
        return not (unit.kind == "include" and re.sub(r'^".*/', '"', unit.tokens[-1]) in folded)

    def _is_in_force(self, old: Unit, new: Unit) -> bool:
        """Whether the original has it under no other conditions than the rewrite, or than the entry point."""
        allowed = {self.new.by_frame[frame][0].tokens for frame in new.frames}
        frames = set(old.frames) - self.old.guards - set(self.entry.frames)
        return all(self.old.by_frame[frame][0].tokens in allowed for frame in frames)

    def _replaced_units(self) -> set[Unit]:
        """What only the entry point used, and the rewrite defines anew; and knobs that nothing uses any more."""
        old = self.old
        redefined = {name for unit in self.taken for name in unit.names}
        redefined -= {self.name, *self._only_declared, *self._overloaded}
        has_geometry = self.becomes_launcher or self._launch & self.new.by_name.keys()
        stale = {*defaults(old.text), *self._launch} - (set() if has_geometry else self._launch) - self._held
        stale -= {word for unit in self._offered for word in unit.words}
        forced = {u for name in redefined & self.knobs for u in old.by_name.get(name, ()) if u.kind == "macro"}
        found = {u for u in self._reach if u.names and u.names <= redefined | stale and self._is_private(u)}
        while True:
            kept = set(old.units) - self.with_emptied_frames(found) - {self.entry}
            used = {word for unit in kept for word in unit.words}
            if not (needed := {unit for unit in found if unit.names & used}):
                return found | forced
            found -= needed

    def _is_private(self, unit: Unit) -> bool:
        """Whether no other file can see it."""
        if unit.names <= self._launch:
            return True
        if unit not in self.own_file or self.own_file.is_header:
            return False
        is_linked = unit.kind == "function" or (unit.kind == "declaration" and "typedef" not in unit.words)
        is_local = bool(unit.words & _PRIVATE) or self._is_anonymous(unit)
        return not is_linked or is_local or self.kernel.source.language == "opencl"

    def _is_anonymous(self, unit: Unit) -> bool:
        return any(self.old.by_frame[frame][0].tokens == ("namespace", "{") for frame in unit.frames)

    def _renamed(self) -> Iterator[tuple[str, str]]:
        declared = {name for unit in (*self.kept, *self.imported.units) for name in unit.names}
        later = {word for unit in self.kept if unit.start > self.entry.start for word in unit.words}
        as_they_are = {self.name, *self.knobs, *self._only_declared, *self._overloaded}
        for unit in self.taken:
            is_fallback = any(unit.names & self.new.by_frame[frame][0].words for frame in unit.frames)
            # A macro would also change the meaning of the user's code below it.
            clashing = declared | later if unit.kind == "macro" and not is_fallback else declared
            for name in (unit.names & clashing) - as_they_are:
                yield name, new_name(name, self.old.text + self.new.text)


def _types(heads: list[Head | None]) -> set[tuple[tuple[str, ...], ...]]:
    return {head.types for head in heads if head}


def _overloads(source: TopLevel, name: str) -> set[tuple[tuple[str, ...], ...]]:
    return _types([head_of(source, unit, name) for unit in source.functions(name)])
