"""What a project's compile_commands.json says of a file. Nothing in it is ever run."""

from __future__ import annotations

import functools
import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kernelwright.common.files import read_text
from kernelwright.errors import InputError
from kernelwright.kernel.macros import macro_options
from kernelwright.kernel.source import Source, line_directive, read_source

FILE_NAME = "compile_commands.json"
_HINT = "Have your build system write it again, or move it away and give the flags with --flag."
_OPTION = re.compile(
    r"(?:(?P<I>-I|-isystem|-iquote|-idirafter|--(?:system-include|include-path|include-directory))"
    r"|(?P<include>(?:--?include|--pre-include)(?![-\w])|-include(?=\w))|(?P<D>-D|--define-macro)"
    r"|(?P<U>-U|--undefine-macro)|(?P<std>--?std(?![\w-]))|(?P<file>@|--options-file|-optf))=?(?P<value>.*)",
    re.DOTALL,
)
_DIALECT = re.compile(r"--?(?:(?:expt-)?extended-lambda|expt-relaxed-constexpr)")
"""Without these, nvcc refuses code that was written for them."""
_MACRO = re.compile(r"[A-Za-z_]\w*(?:\([\w\s,.]*\))?(?:=[^\n\0]*)?")
_STANDARD = re.compile(r"(?:c|gnu)(?:\+\+)?\d\w|iso9899:\d+")
_TAKES_ANOTHER_TOOLS_OPTION = ("-Xlinker", "-Xptxas", "-Xassembler", "-o", "-MF", "-MT", "-MQ")
_TOO_OLD = re.compile(r"\+\+(?:98|03)")
"""The call that we append to a kernel is C++11."""


@dataclass(frozen=True)
class Listing:
    """A file's include paths, macros, standard and forced includes, with absolute paths."""

    database: Path
    flags: tuple[str, ...]

    def beside(self, explicit: Sequence[str], language: str) -> tuple[str, ...]:
        """The user's own flags, and then those of ours that they do not override and that the compiler takes."""
        named = {_macro_name(option) for option in macro_options(explicit)}
        has_standard = any(re.match(r"--?std\b", flag) for flag in explicit)
        kept = list(explicit)
        for flag in self.flags:
            if flag.startswith("-std="):
                fits = language != "opencl" and ("++" in flag) == (language != "c") and not _TOO_OLD.search(flag)
                if fits and not has_standard:
                    kept.append(flag.replace("gnu", "c") if language == "cuda" else flag)
            elif _DIALECT.fullmatch(flag):
                if language == "cuda" and flag not in kept:
                    kept.append(flag)
            elif flag.startswith("-include"):
                if language != "opencl":
                    kept.append(flag.replace("-include", "-include=", 1) if language == "cuda" else flag)
            elif flag not in kept if flag.startswith("-I") else _macro_name(flag) not in named:
                kept.append(flag)
        return tuple(kept)

    def applied_to(self, source: Source, explicit: Sequence[str]) -> Source:
        """A file of --source shares the kernel's flags, so its own macros and forced includes go into its text."""
        lines = []
        for flag in self.beside(explicit, "c")[len(explicit) :]:
            if flag[:2] in ("-D", "-U"):
                name, has_body, body = flag[2:].partition("=")
                lines.append(f"#undef {_macro_name(flag)}\n")
                lines += [f"#define {name} {body if has_body else 1}\n"] if flag[:2] == "-D" else []
            elif flag.startswith("-include/"):
                lines.append(
                    read_source(Path(flag.removeprefix("-include")), language="c", is_included=True).text + "\n"
                )
        return replace(source, text="".join([*lines, line_directive(1, source.path), source.text])) if lines else source


def find_listing(source: Path) -> Listing | None:
    """From the nearest database that lists the file: beside it, in a folder above, or in the `build` of either."""
    for folder in Path(os.path.abspath(source)).parents:
        for database in (folder / FILE_NAME, folder / "build" / FILE_NAME):
            if os.path.isfile(database):
                flags = _listed(database, database.stat().st_mtime_ns, os.path.realpath(source))
                if flags is not None:
                    return Listing(database, flags)
    return None


@functools.lru_cache(maxsize=64)
def _listed(database: Path, modified: int, source: str) -> tuple[str, ...] | None:
    try:
        entries = json.loads(read_text(database, "compilation database", "CACHE_BYTES"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{database} is not valid JSON: {error}.", _HINT) from None
    if not isinstance(entries, list):
        raise InputError(f"{database} must hold a list of commands.", _HINT)
    for number, entry in enumerate(entries, 1):
        try:
            if not isinstance(entry, dict):
                raise ValueError("it is not an object")
            # A link to a build folder's database is common, and its paths mean that folder.
            folder, file = database.resolve().parent / _text(entry, "directory", "."), _text(entry, "file")
            if Path(file).name == Path(source).name and os.path.realpath(folder / file) == source:
                if len(words := _words(entry)) < 2:
                    raise ValueError("its command has no arguments, or no plain spaces between them")
                return tuple(_flags(words[1:], folder))
        except ValueError as error:
            raise InputError(f"{database}: entry {number} cannot be used: {error}.", _HINT) from None
    return None


def _text(entry: dict[str, Any], key: str, default: str | None = None) -> str:
    if not isinstance(value := entry.get(key, default), str):
        raise ValueError(f"its '{key}' is missing or is not text")
    return value


def _words(entry: dict[str, Any]) -> list[str]:
    if (words := entry.get("arguments")) is None:
        return shlex.split(_text(entry, "command"))
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise ValueError("its 'arguments' is not a list of text")
    return words


def _flags(command: Sequence[str], folder: Path, is_nested: bool = False) -> Iterator[str]:
    """Each is one word."""
    words = (word for word in command if word != "-Xclang")
    for word in words:
        if word in _TAKES_ANOTHER_TOOLS_OPTION:
            next(words, "")
        if _DIALECT.fullmatch(word):
            yield word
        if not (option := _OPTION.fullmatch(word)):
            continue
        if not (value := option["value"] or next(words, "")) or "\0" in value:
            raise ValueError(f"{word[:60]!r} has no usable value")
        path = Path(os.path.realpath(folder / value))
        if option["I"]:
            yield f"-I{path}"
        elif option["include"]:
            yield f"-include{path if os.path.isfile(path) else value}"
        elif option["file"]:
            # CMake keeps nvcc's include paths in such a file.
            if not is_nested:
                yield from _flags(shlex.split(read_text(path, f"options file of {FILE_NAME}")), folder, True)
        elif not (_STANDARD if option["std"] else _MACRO).fullmatch(value):
            raise ValueError(f"{value[:60]!r} is no {'standard' if option['std'] else 'macro'}")
        else:
            yield f"-std={value}" if option["std"] else f"-{'D' if option['D'] else 'U'}{value}"


def _macro_name(option: str) -> str:
    return re.split(r"[=(]", option[2:])[0]
