"""The head of a function as it is written: what a rewrite must keep of it, and what it may add."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from kernelwright.kernel.device_syntax import PARENTHESES
from kernelwright.kernel.renaming import renamed
from kernelwright.kernel.source import without_comments
from kernelwright.kernel.syntax import without_directives
from kernelwright.kernel.units import TopLevel, Unit, tokens_of

_RESTRICT = re.compile(r"\b(?:__restrict__|__restrict|restrict)\b")
_OF_THE_LAUNCH = re.compile(
    rf"\b(?:__(?:launch_bounds|cluster_dims|maxnreg)__|__attribute__(?=\s*\(\(\s*(?:reqd_)?work_group))\s*{PARENTHESES}\s*"
)
_ATTRIBUTE = re.compile(rf"{_OF_THE_LAUNCH.pattern}|\b__attribute__\s*{PARENTHESES}\s*")
_GLOBAL = re.compile(r"\b__global__\s*")


@dataclass(frozen=True)
class Head:
    """All of a function but its body."""

    before: str
    """Its linkage, qualifiers and type."""
    name: str
    """With the opening parenthesis."""
    parameters: tuple[str, ...]
    after: str
    """From the closing parenthesis."""

    def __str__(self) -> str:
        return f"{self.before}{self.name}{','.join(self.parameters)}{self.after}"

    @property
    def on_one_line(self) -> str:
        return " ".join(without_directives(str(self)).split())

    @property
    def is_kernel(self) -> bool:
        return bool(_GLOBAL.search(self.before))

    @property
    def types(self) -> tuple[tuple[str, ...], ...]:
        """Roughly: enough to tell overloads apart."""
        return tuple(tokens_of(_RESTRICT.sub("", parameter))[:-1] for parameter in self.parameters)


def head_of(source: TopLevel, function: Unit, name: str) -> Head | None:
    """None where directives or macros make up its parameter list."""
    text = source.text[function.start : function.body]
    plain = without_comments(text, strings_too=True)
    found = re.search(rf"\b{re.escape(name)}\s*(?:<[^()]*>\s*)?({PARENTHESES})", plain)
    if found is None or "#" in plain[found.start() :] or plain.count("#if") > plain.count("#endif"):
        return None
    opening, closing = found.start(1) + 1, found.end(1) - 1
    parameters = tuple(items_of(text[opening:closing]))
    return Head(text[: found.start()], text[found.start() : opening], parameters, text[closing:])


def items_of(text: str) -> list[str]:
    """Of a list of parameters or arguments, with their spaces and comments."""
    nested = rf"{PARENTHESES}|\[[^\]]*\]|\{{[^}}]*\}}|(?<=\w)<(?:[\w\s:,*]|<[^<>]*>)*>|,"
    cuts = [found.start() for found in re.finditer(nested, without_comments(text, strings_too=True)) if found[0] == ","]
    return [text[start + 1 : end] for start, end in itertools.pairwise([-1, *cuts, len(text)])]


def template_names(head: Head) -> list[str]:
    """Of its template's parameters."""
    found = re.search(r"\btemplate\s*<(.*)>", without_comments(head.before), re.DOTALL)
    return [word for item in items_of(found[1]) for word in _outer_words(item)[-1:]] if found else []


def with_linkage_of(original: Head, rewrite: Head) -> Head:
    """A rewrite chooses its attributes, and whether a kernel becomes a launcher. The rest is the original's."""
    before = _OF_THE_LAUNCH.sub("", original.before)
    before = renamed(before, _template_names(original, rewrite))
    before = before if rewrite.is_kernel else _GLOBAL.sub("", before)
    if tokens_of(_OF_THE_LAUNCH.sub("", rewrite.before)) == tokens_of(before):
        return Head(rewrite.before, original.name, rewrite.parameters, original.after)
    own = {tokens_of(attribute) for attribute in _ATTRIBUTE.findall(before)}
    added = [found.strip() for found in _ATTRIBUTE.findall(rewrite.before) if tokens_of(found) not in own]
    return Head(before + "".join(f"{found} " for found in added), original.name, rewrite.parameters, original.after)


def with_types_of(original: Head, rewrite: Head, names: Collection[str]) -> Head:
    """Each parameter as the original spells it, under the rewrite's name for it. A `restrict` may be added."""
    if len(original.parameters) != len(rewrite.parameters):
        return rewrite
    pairs, new_names = list(zip(original.parameters, rewrite.parameters, strict=True)), {}
    for old, new in pairs:
        if name := next((word for word in _outer_words(old) if word in names), None):
            new_names[name] = name if name in _outer_words(new) else next(reversed(_outer_words(new)), name)
    words = new_names | _template_names(original, rewrite)
    declared = (
        _declared(renamed(old, words), new) if new_names.keys() & _outer_words(old) else new for old, new in pairs
    )
    return replace(rewrite, parameters=tuple(declared))


def _declared(original: str, rewrite: str) -> str:
    """Neither a `restrict` nor the `const` of the parameter itself is a part of the function's type."""
    restrict, is_plain = _RESTRICT.search(rewrite), not re.search(r"[\[(&]", original)
    if is_plain and "const" not in rewrite.rpartition("*")[2].split():
        pointer, star, own = original.rpartition("*")
        original = pointer + star + re.sub(r"\bconst\s+", "", own) if star or _is_number(own) else original
    if restrict and is_plain and not _RESTRICT.search(original):
        original = re.sub(r"(\*\s*(?:const\s+)?)(?=\w+\s*$)", rf"\g<1>{restrict[0]} ", original)
    return original


def _is_number(parameter: str) -> bool:
    return bool(re.search(r"\b(?:char|short|int|long|unsigned|float|double|bool|size_t|u?int\d+_t)\b", parameter))


def _template_names(original: Head, rewrite: Head) -> dict[str, str]:
    """The rewrite's name for each parameter of the original's template."""
    return dict(zip(template_names(original), template_names(rewrite), strict=False))


def _outer_words(parameter: str) -> list[str]:
    """Those outside its extents and its default."""
    return re.findall(r"\b[A-Za-z_]\w*", re.sub(r"(?s)\[[^\]]*\]|=.*", "", without_comments(parameter)))
