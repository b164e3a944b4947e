"""A variant's definitions as they read in the dispatcher."""

from __future__ import annotations

import re
from collections.abc import Collection

from kernelwright.dispatch.copying import Copy
from kernelwright.dispatch.uses import CODE_IN_TEXT
from kernelwright.dispatch.variants import refusal
from kernelwright.kernel.device_syntax import PARENTHESES
from kernelwright.kernel.macros import read_macros, words_in
from kernelwright.kernel.renaming import OF_A_LIBRARY
from kernelwright.kernel.source import without_comments
from kernelwright.kernel.units import Unit

_LINKAGE = re.compile(
    r'\b(?:extern(?:\s*"C(?:\+\+)?")?|(?:static|inline|__inline|__inline__|__forceinline__|__forceinline)\b)(?!\w)\s*'
    rf"|\b__declspec\s*{PARENTHESES}\s*"
)
_OF_A_SYMBOL = re.compile(
    r'\b(?:__)?(?:visibility(?:__)?\s*\("\w+"\)|(?:always_inline|weak|gnu_inline|noinline)(?:__)?\b)'
)
_NO_ATTRIBUTE = re.compile(r"\b__attribute__\s*\(\([\s,]*\)\)\s*|\[\[\s*(?:\w+::)?\s*\]\]\s*")
_BEFORE_SPECIFIERS = re.compile(r"(?:\s*(?:#.*|template\s*<(?:[^<>]|<[^<>]*>)*>|\[\[.*?\]\]))*\s*")


class Spelling:
    """`specifiers` take the place of the entry point's linkage."""

    def __init__(self, copy: Copy, specifiers: str) -> None:
        self._copy, self._own = copy, copy.own
        # Clones are out of line already, and `noipa` would forbid them.
        self._specifiers = "static" if "target_clones" in copy.entries[0].words else specifiers
        self._text = copy.own.source.text
        self.scoped = sorted(copy.changed & copy.own.pasted - {copy.name})
        """These stay as they are written. Macros give them their meaning, for the length of the variant."""
        self._names = {name: new for name, new in copy.names.items() if name not in self.scoped}
        self._macros = read_macros(self._text).by_name
        self._is_template = "template" in copy.entries[0].words
        records = (unit for unit in copy.units if unit.kind == "declaration" and "{" in unit.tokens)
        self._members = {word for unit in records for word in unit.words}

    def code(self, unit: Unit) -> str:
        code = self.renamed(self._text[unit.start : unit.end])
        if self._copy.name not in unit.names or unit.kind == "macro":
            return code
        name = self._names[self._copy.name]
        found = re.search(rf"((?:\w+::)*)\b{name}\b", without_comments(code, strings_too=True))
        if found is None:
            raise refusal(f"a macro or parentheses hide the name in a declaration of {self._copy.name}.")
        before = self._without_linkage(code[: found.start()])
        at = len(before) - len(_BEFORE_SPECIFIERS.sub("", without_comments(before), count=1))
        specifiers = "" if unit.tokens[:3] == ("template", "<", ">") else f"{self._specifiers} "
        code = f"{before[:at]}{specifiers}{before[at:]}{code[found.end(1) :]}"
        for scope in reversed(re.findall(r"\w+", found[1])):  # only a name that is declared may be qualified
            code = f"namespace {scope} {{\n{code}\n}}"
        return code

    def renamed(self, code: str) -> str:
        plain = without_comments(code, strings_too=True)
        for found in CODE_IN_TEXT.finditer(code):
            plain = plain[: found.start()] + found[0] + plain[found.end() :]
        for word in reversed([word for word in re.finditer(r"\b\w+", plain) if word[0] in self._names]):
            before, after = plain[plain.rfind("\n", 0, word.start()) + 1 : word.start()], plain[word.end() :][:80]
            if self._means_it(word[0], before.rstrip(), after.lstrip()):
                code = code[: word.start()] + self._names[word[0]] + code[word.end() :]
        return code

    def _means_it(self, name: str, before: str, after: str) -> bool:
        if before.endswith("##") or after.startswith("##") or re.match(r"\s*#\s*include\b", before):
            return False
        takes_arguments = name in self._macros and self._macros[name][0].takes_arguments
        if name in self._own.macros and (not takes_arguments or after.startswith("(")):
            return True
        if name == self._copy.name and not after.startswith(("(", "<") if self._is_template else "("):
            return False  # a variable may have the entry point's name
        if re.match(r"\s*#\s*pragma\b", before):  # its own words are no names, nor is the `max` of `reduction(max: x)`
            is_declared = any(unit.kind == "pragma" for unit in self._own.by_name.get(name, ()))
            return before.count("(") > before.count(")") and (is_declared or not re.search(r"reduction\s*\($", before))
        if before.endswith((".", "->")) and not before.endswith("..."):
            return name in self._members and not self._is_type(name)
        return not OF_A_LIBRARY.search(before)

    def _is_type(self, name: str) -> bool:
        return all("{" in unit.tokens and unit.kind == "declaration" for unit in self._own.by_name.get(name, ()))

    def _without_linkage(self, before: str, seen: Collection[str] = ()) -> str:
        """Macros such as an export mark are opened where they hide some."""
        macros = self._macros

        def opened(word: re.Match[str]) -> str:
            bodies = [d.body for d in macros.get(word[1], ()) if not d.takes_arguments and word[1] not in seen]
            bare = [self._without_linkage(body, {*seen, word[1]}).strip() for body in bodies]
            if bare == bodies:
                return word[0]
            return f"{shortest} " if (shortest := min(bare, key=len)) else ""

        before = re.sub(r"\b(\w+)\s*", opened, before) if words_in(before) & macros.keys() else before
        return _NO_ATTRIBUTE.sub("", _OF_A_SYMBOL.sub("", _LINKAGE.sub("", before)))
