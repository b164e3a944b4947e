"""Spares a compiler the functions of a long file that have no bearing on its entry point's machine code."""

from __future__ import annotations

import re

from kernelwright.kernel.macros import closure, read_macros, words_in
from kernelwright.languages.cuda.declarations import Declaration
from kernelwright.languages.reach import Reach

_MIN_CHARACTERS = 8000
_NEEDS_ITS_BODY = re.compile(r"\b(?:constexpr|consteval|auto)\b|::\s*~?\w+\s*\(")


def without_bystanders(code: str, entry: str, on_device: bool) -> str | None:
    """Every line keeps its number. None where they are too short to matter."""
    if len(code) < _MIN_CHARACTERS:
        return None
    reach = Reach(code, entry)
    idle = [d for d in reach.all if d.start not in reach.kept and d.body]
    if _size(idle) < _MIN_CHARACTERS:
        return None
    if on_device:
        return reach.without(idle)
    # Who else uses a static variable or function decides what the compiler folds and inlines.
    users, macros, any_may_be = dict[str, set[str]](), read_macros(code), re.search(r"\bnamespace\s*\{", reach.plain)
    needed = (d for d in reach.all if d.start in reach.needed)
    shared = {name for d in needed if any_may_be or "static" in macros.reached(d.outer_words) for name in d.names}
    for declaration in (d for d in reach.all if d.start not in reach.needed):
        for word in macros.reached(words_in(reach.plain[declaration.start : declaration.end])):
            users.setdefault(word, set()).update(declaration.names)
    involved = closure(shared, lambda word: users.get(word, ()))
    idle = [d for d in idle if not d.names & involved and not _NEEDS_ITS_BODY.search(reach.plain[d.start : d.body])]
    return reach.without((), idle) if _size(idle) >= _MIN_CHARACTERS else None


def _size(found: list[Declaration]) -> int:
    return sum(declaration.end - declaration.start for declaration in found)
