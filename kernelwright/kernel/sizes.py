"""Which macros say what the problem is, and not how to solve it."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from kernelwright.kernel.macros import closure, read_macros, words_in
from kernelwright.kernel.outline import Piece, entry_pieces, outline
from kernelwright.kernel.signature import Signature

_PARENTHESES = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_OF_THE_LAUNCH = re.compile(rf"\b(?:__launch_bounds__|reqd_work_group_size|work_group_size_hint)\s*{_PARENTHESES}")
_NAMES_NOTHING = re.compile(rf"\b__attribute__\s*{_PARENTHESES}|\[[^\]]*\]")
_DECLARED = re.compile(r"\b(?:struct|class|union|enum)\s+(?:\w+\s*\(.*?\)\s*)?(\w+)|(\w+)\s*[,;=)}]")
_NAMES_A_TYPE_OR_NUMBER = re.compile(r"\b(?:typedef|using|struct|class|union|enum)\b|=|^\w+\s*[(;]")
_MEASURES = re.compile(r"sizeof|typeof|decltype")
_FOR = re.compile(r"\bfor\s*\(([^;]*);([^;]*);((?:[^()]|\([^()]*\))*)\)")
_BOUND = re.compile(r"\b([A-Za-z_]\w*)\s*(?:\+\s*\w+\s*)?(?:<=?|>=|!=)(?![<=])((?:[^()&|;?,]|\([^()]*\))+)")
_DIVISOR = re.compile(r"(?:[/%]|>>|&\s*~)\s*(\w+|\([^()]*\))")


@functools.lru_cache(maxsize=32)
def signature_macros(text: str, entry: str, conditions: bool = True) -> frozenset[str]:
    """Every name that may shape the entry point's parameters or constants. Any other surely does not.

    Without `conditions`, those that only choose between declarations with `#if` are left out.
    """
    macros, pieces = read_macros(text), outline(text)
    declaring: dict[str, list[Piece]] = {}
    # A plain variable or a prototype shapes a type only through `sizeof` and the like.
    any_counts = any(map(_MEASURES.search, [*(p.head for p in pieces), *(d.body for d in macros.definitions)]))
    for piece in pieces:
        counts = not piece.body and (any_counts or _NAMES_A_TYPE_OR_NUMBER.search(piece.head))
        for name in _declared_names(piece.head) if counts else ():
            declaring.setdefault(name, []).append(piece)

    def words_of(piece: Piece) -> set[str]:
        tested = macros.tested_over(piece.start, piece.start + len(piece.head)) if conditions else set()
        return words_in(_OF_THE_LAUNCH.sub("", piece.head)) | tested

    def following(word: str) -> Iterator[str]:
        yield from macros.reached([word], conditions)
        for piece in declaring.get(word, ()):
            yield from words_of(piece)

    constants = [piece for piece in pieces if "__constant__" in piece.head and "=" not in piece.head]
    roots = [*(entry_pieces(text, entry) or pieces), *constants]
    return frozenset(closure(words_in(entry).union(*map(words_of, roots)), following))


def extent_macros(text: str, signature: Signature) -> set[str]:
    """Those that alone say how far the entry point goes into an array, as N does in `for (i = 0; i < N; i++) a[i]`."""
    macros, body = read_macros(text), " ".join(piece.body for piece in entry_pieces(text, signature.name))
    loops = _FOR.findall(body)
    # An `if` is a variable's bound only where no loop gives it one, as for a thread's index.
    limits = (start.replace("=", "<") if ">" in condition else condition for start, condition, _ in loops)
    bounds = _bounds(body) | _bounds(";".join(limits))
    scalars = {parameter.name for parameter in signature.parameters}
    found: set[str] = set()
    for array in (parameter.name for parameter in signature.parameters if parameter.is_array):
        uses = re.findall(rf"(?<![\w.]){re.escape(array)}\b((?:\s*\[[^\]]*\])*)", body)
        words = closure(words_in(" ".join(uses)), lambda word: bounds.get(word, ()))
        if all(uses) and all(word in macros.by_name or (word in bounds and word not in scalars) for word in words):
            found |= macros.reached(name for word in words for name in bounds.get(word, ()))
    return found - cutting_macros(text, signature.name) if found else found


def _declared_names(head: str) -> set[str]:
    plain = _NAMES_NOTHING.sub("", head)
    if not re.search(r"\benum\b", plain) and "{" in plain:
        plain = plain[: plain.index("{")] + " {" + plain.rpartition("}")[2]
    return {tag or name for tag, name in _DECLARED.findall(plain)}


def _bounds(code: str) -> dict[str, set[str]]:
    """By variable, the names in what it is held below."""
    found: dict[str, set[str]] = {}
    for variable, bound in _BOUND.findall(code):
        found.setdefault(variable, set()).update(words_in(re.sub(r"\b(?:min|MIN)\b", "", bound)))
    return found


def cutting_macros(text: str, entry: str) -> set[str]:
    """Those that cut the work into parts: a loop's step, what divides its bound, or an argument of a pragma."""
    macros, body = read_macros(text), " ".join(piece.body for piece in entry_pieces(text, entry))
    loops = _FOR.findall(body)
    divided = [condition for _, condition, _ in loops] + [definition.body for definition in macros.definitions]
    parts = [step for _, _, step in loops] + _DIVISOR.findall(";".join(divided))
    parts += [start for start, condition, _ in loops if ">" not in condition]
    parts += re.findall(r"\+=\s*([\w\s*()]+);", body) + re.findall(r"(?m)^[ \t]*#[ \t]*pragma\b(.*)", text)
    return macros.reached(words_in(" ".join(parts)))
