"""Which of a variant's definitions go into the user's source beside the other variants', and under which names.

What the user's source defines in the same way is shared. A definition gets a new name where that source or another
variant means something else by it, or where it uses one that does.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from kernelwright.dispatch.uses import Uses
from kernelwright.dispatch.variants import Variant, entry_definitions, refusal
from kernelwright.kernel.macros import closure
from kernelwright.kernel.units import Unit, is_for_headers, is_variable, only_declares, short_name

_DYNAMIC_SHARED = re.compile(r"\b(?:extern\s+__shared__|__shared__\s+extern)\b[^;\[]*?(\w+)\s*\[")


class Copy:
    """One variant's part of a dispatcher. Each attribute follows from those above it."""

    def __init__(self, variant: Variant, own: Uses, original: Uses, others: Sequence[Uses], share: bool) -> None:
        """With `share`, functions that several variants define alike keep their name, as a library's overloads must."""
        self.variant, self.own, self._original, self._others, self._share = variant, own, original, others, share
        self.name = short_name(variant.kernel.name)
        self.entries = entry_definitions(variant.as_written)
        self._new = self._new_units()
        self._reach = self._reached()
        self._changed = self._changed_names()
        self.units = self._copied()
        self.changed = {name for unit in self.units for name in own.names[unit]} & self._changed
        self._require_own_variables()
        self.names = self._new_names()

    @property
    def is_original(self) -> bool:
        """Whether the user's own entry point is all of it."""
        return self.changed == {self.name} and not self.units & self._new

    def _new_units(self) -> set[Unit]:
        known = set(map(self._original.identity, self._original.units))
        new = {unit for unit in self.own.units if self.own.identity(unit) not in known and unit.kind != "pragma"}
        # A pragma means something by its place, so a second one of the same text is new too.
        old, own = ([unit.tokens for unit in uses.units] for uses in (self._original, self.own))
        changes = (change for change in SequenceMatcher(None, old, own, False).get_opcodes() if change[0] != "equal")
        return new | {
            unit for *_, first, last in changes for unit in self.own.units[first:last] if unit.kind == "pragma"
        }

    def _reached(self) -> set[Unit]:
        own = self.own
        unnamed = [unit for unit in self._new if not any(map(str.isidentifier, own.names[unit]))]
        early = [unit for unit in self._new if is_for_headers(unit) or "constructor" in unit.words]
        special = [unit for unit in own.source.functions(self.name) if unit.tokens[:3] == ("template", "<", ">")]
        roots = {*self.entries, *unnamed, *early, *special}
        found = own.reached(roots, but=[self.name])
        bodies = (own.plain[unit.body if unit in self.entries else unit.start : unit.end] for unit in found)
        if not any(re.search(rf"(?<![.>:])\b{self.name}\s*[(<]", body) for body in bodies):
            return found
        return {unit for unit in own.reached(roots) if not _is_instantiation(unit)}

    def _changed_names(self) -> set[str]:
        own, users = self.own, dict[str, set[str]]()
        candidates = [unit for unit in own.units if unit in self._reach or unit.kind == "macro"]
        idle = set() if self._is_called else {self.name}
        for unit in (unit for unit in candidates if not only_declares(unit)):
            for word in own.needs[unit] - idle:
                users.setdefault(word, set()).update(own.names[unit])
        names = {name for unit in candidates for name in own.names[unit] if own.definitions(name)}
        changed = closure({self.name, *filter(self._clashes, names)}, lambda name: users.get(name, ()))
        return set(filter(str.isidentifier, changed))

    @property
    def _is_called(self) -> bool:
        """Whether a helper calls the entry point, and so must be copied to call the variant."""
        helpers = (unit for unit in self._reach if unit not in self.entries and not only_declares(unit))
        return any(re.search(rf"\b{self.name}\s*[(<]", self.own.plain[unit.start : unit.end]) for unit in helpers)

    def _clashes(self, name: str) -> bool:
        units, definitions, original = self.own.by_name[name], self.own.definitions(name), self._original
        if all(map(is_for_headers, units)):
            return False
        if name in original.words or name in original.by_name:
            return definitions != original.definitions(name) or self._is_private_state(name)
        rivals = [other for other in self._others if name in other.words or name in other.by_name]
        if any(other.definitions(name) != definitions for other in rivals):
            return True
        # A conditional function may stand in for a library's. Any other is inlined as it was timed only if it is apart.
        is_apart = any(u.kind == "function" and len(self.own.identity(u)) == len(self.own.scopes(u)) + 1 for u in units)
        return bool(rivals) and (any(map(is_variable, units)) or (is_apart and not self._share))

    def _is_private_state(self, name: str) -> bool:
        """Such as a flag that says whether a table is filled: a variant with its own table needs its own flag."""
        units = self.own.by_name[name]
        return all(is_variable(unit) and "static" in unit.words for unit in units) and not self._is_used_elsewhere(name)

    def _is_used_elsewhere(self, name: str) -> bool:
        original = self._original
        kernel = original.reached(original.source.functions(self.name))
        rest = [unit for unit in original.units if unit not in kernel and unit.kind == "function"]
        users = original.reached(rest, but=[self.name])
        return any(name in original.needs[unit] - original.names[unit] for unit in users)

    def _copied(self) -> set[Unit]:
        own = self.own
        units = {unit for unit in self._reach if unit in self._new or own.names[unit] & self._changed}
        changed = {name for unit in units for name in own.names[unit]} & self._changed - {self.name}
        types = {name for name in changed if all(unit.kind == "declaration" for unit in own.by_name[name])}
        # Operators, and pragmas such as `threadprivate`, go with what they name.
        followers = {
            unit
            for unit in own.units
            if not any(map(str.isidentifier, own.names[unit])) and unit.words & types
            if unit.kind == "pragma" or "operator" in unit.words
        }
        if not followers <= self._reach:
            self._reach |= own.reached(followers, but=[self.name])
            self._changed = self._changed_names()
            return self._copied()
        units |= followers
        code = [unit for unit in units if unit.kind != "macro"]
        for first, *inner, last in (region for region in own.regions if len(region) > 1):
            inside = [unit for unit in code if first.start <= unit.start <= last.start]
            if inside and not (first.start < self.entries[0].start < last.start and first not in self._new):
                units |= {first, *inner, last}
        return units

    def _require_own_variables(self) -> None:
        constants = {constant.name.rpartition("::")[2] for constant in self.variant.kernel.signature.constants}
        for name in sorted(self.changed & self._original.by_name.keys()):
            is_state = any(map(is_variable, self._original.by_name[name])) and name not in self.own.macros
            if name in constants or (is_state and self._is_used_elsewhere(name)):
                raise refusal(f"the variants need their own '{name}', but other code uses that variable.")

    def _new_names(self) -> dict[str, str]:
        own, number = self.own, self.variant.number
        taken = set().union(*(uses.words for uses in (own, self._original, *self._others)))
        # All of a file's arrays of dynamic shared memory must have one type for one name.
        arrays = {name for unit in self.units for name in _DYNAMIC_SHARED.findall(own.plain[unit.start : unit.end])}
        arrays -= own.by_name.keys() - {name for unit in self.units for name in unit.names}
        names = {}
        for name in sorted(self.changed | arrays):
            units = own.by_name.get(name, ())
            is_linked = name != self.name and any(u.kind == "function" or is_variable(u) for u in units)
            is_linked = is_linked and name not in own.macros and not any("static" in unit.words for unit in units)
            new = f"{name}_V{number}" if name.isupper() else f"{name}{f'_{self.name}' if is_linked else ''}_v{number}"
            while new in taken:
                new += "_"
            names[name] = new
        return names


def _is_instantiation(unit: Unit) -> bool:
    return unit.tokens[:2] == ("extern", "template") or (unit.tokens[0] == "template" and unit.tokens[1] != "<")
