"""Other names for what a rewrite defines."""

from __future__ import annotations

import re
from collections.abc import Mapping

from kernelwright.kernel.macros import read_macros, words_in
from kernelwright.kernel.source import without_comments

OF_A_LIBRARY = re.compile(r"\b(?:std|thrust|cub|cuda|cg|cooperative_groups)::$")


def new_name(name: str, text: str) -> str:
    """One that `text` does not have."""
    words, new = words_in(text), name + ("_TUNED" if name.isupper() else "_tuned")
    while new in words:
        new += "_"
    return new


def renamed(code: str, names: Mapping[str, str], whole: str | None = None) -> str:
    """Not in comments and strings, and not where the word is another thing's. `code` may be a part of `whole`."""
    if not names:
        return code
    plain, macros = without_comments(code, strings_too=True), read_macros(whole or code).by_name
    for word in reversed(list(re.finditer(rf"\b(?:{'|'.join(map(re.escape, names))})\b", plain))):
        before, after = plain[max(0, word.start() - 40) : word.start()], plain[word.end() : word.end() + 40].lstrip()
        if word[0] not in macros:
            is_it = not OF_A_LIBRARY.search(before)
        else:
            is_it = (
                not macros[word[0]][0].takes_arguments
                or after.startswith("(")
                or bool(re.search(r"(?:def|defined\s*\(?)\s*$", before))
            )
        code = code[: word.start()] + names[word[0]] + code[word.end() :] if is_it else code
    return code
