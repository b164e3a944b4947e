"""Joins configurations of a kernel into one source. Starting a compiler and reading its headers is half of a compile.

Each copy gets names and macros of its own. Whatever this gets wrong fails to build, and is then built alone.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from kernelwright.kernel.source import without_comments
from kernelwright.languages.c.entry import ENTRY

_WORD = re.compile(r"(?<![\w.])[A-Za-z]\w*")
# These reach beyond the copy that holds them.
_LEAKS = re.compile(
    r"constructor|#\s*pragma\s+(?:GCC\s+(?:target|optimize)|pack|STDC|OPENCL\s+FP)|#\s*(?:define|undef)\s+_|\bweak\b"
)
_NOT_CODE = re.compile(r"(?m)^[ \t]*#[ \t]*(?:include|pragma|line).*|_Pragma.*|__attribute__\s*\(\(.*?\)\)")
_DEFINED_FUNCTION = re.compile(r"(?m)^\w[^;{}\n]{0,200}?\b([A-Za-z]\w*)\([^;{}()]{0,1000}\)\s*\{")
_LANGUAGE_WORDS = """
asm auto bool break case char const continue default define defined do double elif else endif enum error extern false
float for goto if ifdef ifndef inline int long register restrict return short signed sizeof static struct switch true
typedef typeof undef union unsigned void volatile while GCC unroll ivdep omp
"""


def can_be_joined(code: str) -> bool:
    return not _LEAKS.search(without_comments(code))


def name_in_copy(name: str, position: int) -> str:
    return f"{name}_{position}"


def joined(codes: Sequence[str], library_words: Collection[str] | None) -> str:
    """`library_words` are the headers', and keep their meaning. Without them, only functions are renamed."""
    return "".join(_copy(position, code, library_words) for position, code in enumerate(codes))


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text))


def _copy(position: int, code: str, library_words: Collection[str] | None) -> str:
    plain = without_comments(code, strings_too=True)
    macros = set(re.findall(r"(?m)^[ \t]*#[ \t]*(?:define|undef)[ \t]+(\w+)", plain))
    tested = words_in(" ".join(re.findall(r"(?m)^[ \t]*#[ \t]*(?:el)?if(?:\\\n|.)*", plain)))
    fixed = words_in(" ".join([_LANGUAGE_WORDS, *_NOT_CODE.findall(plain)])) - {ENTRY}
    functions = set(_DEFINED_FUNCTION.findall(plain))  # a header may use the same word, say for a parameter
    words = words_in(plain) - macros - tested - fixed
    own = sorted(w for w in words if w in functions or (library_words is not None and w not in library_words))
    saved = [*own, *sorted(macros)]
    before = [f'#pragma push_macro("{name}")' for name in saved] + [
        f"#define {name} {name_in_copy(name, position)}" for name in own
    ]
    return "\n".join([*before, code, *(f'#pragma pop_macro("{name}")' for name in saved), ""])
