"""Which of a source's functions is the entry point."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from kernelwright.errors import SourceError, suggest
from kernelwright.kernel.device_syntax import ENTRY_MARK
from kernelwright.kernel.functions import Function, reachable_words
from kernelwright.kernel.launchers import is_launcher
from kernelwright.kernel.macros import closure, words_in
from kernelwright.kernel.nesting import WRAP_IT
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source
from kernelwright.kernel.syntax import text_of

_NAME = re.compile(r"(?P<plain>[^<(]*)(?:<(?P<arguments>[^;{}#]*?)>?\s*)??(?:\((?P<types>[^()]*)\)\s*)?", re.DOTALL)
_ARGUMENT = re.compile(r"(?:[^,<(]|<<|<[^>]*>|\([^)]*\))+")
_USES_THE_DEVICE = re.compile(r"cu(?:daLaunch|blas|dnn|fft|rand|solver|sparse|tlass)\w*|cub|thrust")
_NO_PART_OF_A_TYPE = re.compile(r"\b(?:const|_*restrict_*|std\s*::)(?!(?<=\w)\w)|(?<=unsigned)\s+int\b")
_MEANS = "kernelwright_means"


class EntryNameError(SourceError):
    """The user must name an entry point, or name it otherwise."""


@dataclass(frozen=True)
class Entry:
    """What is known of an entry point before its source is read."""

    name: str | None = None
    """As the user gave it. It may have template arguments, and an overload's types: `sum<float, 4>(float *, int)`."""
    like: Signature | None = None
    """The original's, for a candidate."""
    knobs: tuple[str, ...] = ()
    """Each is the argument of a template parameter of its name, unless another is given."""

    @classmethod
    def of(cls, wanted: Wanted) -> Entry:
        return wanted if isinstance(wanted, Entry) else cls(wanted)

    @property
    def option(self) -> str:
        return "--candidate-kernel" if self.like else "--kernel"

    def probe(self) -> str:
        """Text to append to a source before its macros are expanded, because template arguments may be macros."""
        names = (self.name or "", self.like.name if self.like else "")
        words = words_in(" ".join([*self.knobs, *(name.partition("<")[2] for name in names)]))
        return "".join(f'\n\n{_MEANS} "{word}" {word};' for word in sorted(words))


Wanted: TypeAlias = Entry | str | None
"""A name alone stands for an Entry of that name."""


def read_probe(expanded: str) -> tuple[str, dict[str, str]]:
    """The text without what became of `Entry.probe`, and what each word there expands to."""
    answer = re.compile(rf'{_MEANS} "(\w+)"([^;]*);')
    return answer.sub("", expanded), {word: " ".join(text.split()) for word, text in answer.findall(expanded)}


def split_name(name: str) -> tuple[str, list[str] | None, list[str] | None]:
    """The plain name, its template arguments, and its parameters' types."""
    if not (parts := _NAME.fullmatch(name)):
        return name, None, None
    arguments, types = (
        None if listed is None else [item.strip() for item in _ARGUMENT.findall(listed) if item.strip()]
        for listed in parts.group("arguments", "types")
    )
    return parts["plain"].strip(), arguments, types


class EntryPoints:
    """In CUDA these are kernels, and the host functions that launch them."""

    def __init__(self, functions: Sequence[Function], source: Source, read: Callable[[Function], Signature]) -> None:
        """`read` raises SourceError for a function that cannot be called from a script."""
        primaries = {function.name for function in functions}
        self._all = [f for f in functions if f.name != "main" and not _specialises(f, primaries)]
        self._path, self._language, self._read = source.path, source.language, read
        mark = ENTRY_MARK.get(source.language)
        self._members, free = [f for f in self._all if f.is_member], [f for f in self._all if not f.is_member]
        self._kernels = [f for f in free if not mark or mark.search(f.head)]
        self._hosts = [f for f in free if source.language == "cuda" and is_launcher(f.head)]

    def choose(self, entry: Entry) -> Function:
        if entry.name is not None:
            choices = self._called(entry.name, entry.like)
        elif entry.like:
            choices = self._counterparts(entry.like)
        else:
            choices = self._by_default(self._kernels, self._launchers(), False)
        if not choices and self._language in ENTRY_MARK:
            keyword = "__global__" if self._language == "cuda" else "__kernel"
            raise SourceError(f"{self._path} defines no {keyword} function.", "Check its syntax, and mark the kernel.")
        if not choices and self._members:
            raise self._in_a_class(self._members[-1])
        if not choices:
            raise SourceError(f"{self._path} defines no kernel function.", "The file needs a function other than main.")
        if len(choices) > 1:
            raise self._several(choices, entry)
        return choices[0]

    def is_overloaded(self, function: Function) -> bool:
        return self._language in ("cpp", "cuda") and sum(other.name == function.name for other in self._all) > 1

    def _named(self, plain: str) -> list[Function]:
        offered = [*self._kernels, *self._hosts]
        return [f for f in offered if f.name == plain.removeprefix("::")] or _answering_to(plain, offered)

    def _called(self, name: str, like: Signature | None) -> list[Function]:
        plain, arguments, types = split_name(name)
        if not (choices := self._named(plain)):
            if members := _answering_to(plain, self._members):
                raise self._in_a_class(members[0])
            if offered := [function.name for function in (*self._kernels, *self._launchers())]:
                raise EntryNameError(f"{self._path} defines no function '{plain}'.", suggest(plain, offered))
            return []
        if types is not None:
            if not (fitting := [f for f in choices if self._takes(f, types)]):
                listed = ", ".join(self._overloads(choices))
                raise EntryNameError(f"{self._path} defines no function '{name}'.", f"Choose from: {listed}.")
            is_const = ["const" in words_in(spelled) for spelled in types]
            choices = [f for f in fitting if ["const" in words_in(t) for t in self._types(f)] == is_const] or fitting
        if len(choices) > 1 and like:
            choices = self._matching(choices, like) or choices
        if len(choices) > 1 and like:
            choices = [f for f in choices if (f in self._hosts) == like.is_launcher] or choices
        if len(choices) > 1:
            choices = [f for f in choices if _is_template(f) == (arguments is not None)] or choices
        return choices

    def _counterparts(self, like: Signature) -> list[Function]:
        """The original's name comes first, unless it has become a helper with other parameters."""
        names = (like.name, re.sub(r"^(?:\w+::)+", "", like.name))
        namesakes = next((self._called(name, like) for name in names if self._named(split_name(name)[0])), [])
        if namesakes and (self._matching(namesakes, like) or _uncalled(namesakes, self._all)):
            return namesakes
        launchers = self._launchers()
        # A private helper that happens to take the same is no answer.
        kernels = [f for f in self._kernels if not f.is_private or self._hosts or _uncalled([f], self._all)]
        fitting = self._by_default(self._matching(kernels, like), self._matching(launchers, like), like.is_launcher)
        return fitting or namesakes or self._by_default(self._kernels, launchers, like.is_launcher)

    def _by_default(self, kernels: list[Function], launchers: list[Function], wants_launcher: bool) -> list[Function]:
        kernels = self._outermost(kernels)
        if launchers and (wants_launcher or not kernels):
            return self._outermost(launchers)
        if launchers and len(every := self._outermost(self._kernels)) > 1:
            names = {kernel.short_name for kernel in every}
            drivers = [f for f in launchers if names <= reachable_words(f, self._all)]
            if len(drivers := self._outermost(drivers)) == 1:
                return drivers
        return kernels

    def _launchers(self) -> list[Function]:
        """A host function that takes no array is a harness."""
        kernels = {kernel.short_name for kernel in self._kernels}
        launching = {f.short_name for f in self._hosts if "<<<" in f.body} | kernels

        def launches(function: Function) -> bool:
            words = reachable_words(function, self._all) | {function.short_name}
            return bool(words & launching) or any(map(_USES_THE_DEVICE.fullmatch, words))

        return [f for f in self._hosts if launches(f) and self._takes_arrays(f)]

    def _takes_arrays(self, function: Function) -> bool:
        if (signature := self._signature(function)) is None:
            return _is_template(function)
        return any(
            not p.type_name.startswith("char") and (p.is_array or p.dtype is None or p.dtype.names)
            for p in signature.parameters
        )

    def _signature(self, function: Function) -> Signature | None:
        try:
            return self._read(function)
        except SourceError:
            return None

    def _matching(self, functions: Iterable[Function], like: Signature) -> list[Function]:
        return [f for f in functions if (signature := self._signature(f)) and signature.takes_same_as(like)]

    def _takes(self, function: Function, types: list[str]) -> bool:
        """Each type may be as our errors list it, or copied from the source with its parameter's name."""
        listed = self._types(function)
        if len(types) != len(function.parameters) or len(types) != len(listed):
            return types == listed
        for given, ours, node in zip(types, listed, function.parameters, strict=True):
            written = text_of(node).partition("=")[0]
            name = re.findall(r"\w+", text_of(node.child_by_field_name("declarator")))[:1]
            if _compared(given, name) not in (_compared(ours, name), _compared(written, name)):
                return False
        return True

    def _in_a_class(self, member: Function) -> SourceError:
        return SourceError(f"{self._path}: {member.name} is a member of a class, so it is no entry point.", WRAP_IT)

    def _outermost(self, functions: list[Function]) -> list[Function]:
        def through_members(word: str) -> set[str]:
            return {called for member in self._members if member.reached_by == word for called in member.mentions}

        called = closure((word for function in functions for word in function.mentions), through_members)
        choices = [function for function in functions if function.short_name not in called] or functions
        return [function for function in choices if not function.is_private] or choices

    def _types(self, function: Function) -> list[str]:
        signature = self._signature(function)
        return [str(p).removesuffix(p.name).strip() for p in signature.parameters] if signature else ["..."]

    def _overloads(self, functions: Iterable[Function]) -> list[str]:
        return [f"{f.name}({', '.join(self._types(f))})" if self.is_overloaded(f) else f.name for f in functions]

    def _several(self, choices: list[Function], entry: Entry) -> SourceError:
        names = self._overloads(choices)
        message = f"{self._path} has several entry points: {', '.join(names)}."
        for kind, others in (("launchers", self._launchers()), ("kernels", self._kernels if self._hosts else [])):
            if entry.name is None and (others := [f for f in others if f not in choices]):
                message += f" It also has the {kind} {', '.join(self._overloads(others))}."
        if entry.like and all(map(self._signature, choices)) and not self._matching(choices, entry.like):
            return SourceError(f"{message} None takes the original's arguments.")
        likeliest = next((name for name in names if "kernel" in name.lower()), names[0])
        in_a_pipeline = "" if entry.like else " (in a pipeline: `kernel`)"
        return EntryNameError(message, f"Choose one, as in {entry.option} {shlex.quote(likeliest)}{in_a_pipeline}.")


def _specialises(function: Function, names: set[str]) -> bool:
    if "<" in function.name and not function.is_member:
        return function.name.partition("<")[0].strip() in names
    return _is_template(function) and bool(re.match(r"template\s*<\s*>", text_of(function.definition.parent)))


def _is_template(function: Function) -> bool:
    return function.definition.parent is not None and function.definition.parent.type == "template_declaration"


def _answering_to(name: str, functions: Iterable[Function]) -> list[Function]:
    """Any of its namespaces may be left out, as an inline one is."""
    *scopes, short = name.removeprefix("::").split("::")
    return [f for f in functions if f.short_name == short and set(scopes) <= words_in(f.name)]


def _compared(spelled: str, names: Sequence[str]) -> list[str]:
    tokens = re.findall(r"\w+|\S", _NO_PART_OF_A_TYPE.sub(" ", spelled))
    return [token for token in tokens if token not in names]


def _uncalled(functions: Sequence[Function], callers: Sequence[Function]) -> list[Function]:
    called = {word for caller in callers for word in caller.mentions}
    return [function for function in functions if function.short_name not in called]
