"""Prompts, from the templates in prompts/."""

from __future__ import annotations

import functools
import itertools
import re
import secrets
from pathlib import Path
from typing import Any

import jinja2
import yaml

from kernelwright.common.limits import limit
from kernelwright.errors import InputError, ModelError
from kernelwright.kernel.definition import declared_head, definitions_of
from kernelwright.kernel.figures import time_of
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import spelled
from kernelwright.kernel.listing import listing_for
from kernelwright.kernel.python.reading import head_of, is_module
from kernelwright.kernel.units import tokens_of, top_level
from kernelwright.languages.registry import language_of

_FOLDER = Path(__file__).with_name("prompts")
_CACHE_MARK = secrets.token_hex(16)
"""What a template's `cache_mark` stands for until it is cut out. No kernel or reply can hold it."""


class Prompt(str):
    """A prompt's text, and where each part of it ends that other calls share."""

    cache_marks: tuple[int, ...] = ()


def render(template: str, **values: Any) -> Prompt:
    """Within the limit on a prompt's size: the oldest entries of `history` go first.

    For a `kernel` in Python, a template in python/ takes the place of its namesake.
    """
    folders = ("python/", "") if "kernel" in values and values["kernel"].source.is_python else ("",)
    chosen = _templates().select_template([f"{folder}{template}.j2" for folder in folders])
    most, history = limit("PROMPT_CHARACTERS"), list(values.pop("history", ()))
    while True:
        parts = chosen.render(history=history, cache_mark=_CACHE_MARK, **values).strip().split(_CACHE_MARK)
        text = Prompt("".join(parts))
        if len(text) <= most.value:
            text.cache_marks = tuple(itertools.accumulate(map(len, parts[:-1])))
            return text
        if not history:
            raise ModelError(f"A prompt of {len(text):,} characters is over {most}.", most.hint)
        history.pop(0)


def require_room_for(kernel: Kernel) -> None:
    """Every prompt lists the kernel, so one that is too long is known before any call is paid for."""
    if (length := len(_listing(kernel))) > (most := limit("PROMPT_CHARACTERS")).value:
        raise InputError(f"{kernel.name} alone takes {length:,} characters of a prompt, over {most}.", most.hint)


@functools.cache
def instructions() -> Any:
    return yaml.safe_load((_FOLDER / "instructions.yaml").read_text(encoding="utf-8"))


def _fenced(code: str, tag: str) -> str:
    """In a fence that nothing in the code can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", code))])
    return f"{fence}{tag}\n{code.rstrip()}\n{fence}"


def _listing(kernel: Kernel) -> str:
    return str(listing_for(kernel, kernel.code))


def _head(kernel: Kernel) -> str:
    return head_of(kernel) if kernel.source.is_python else declared_head(kernel)


def _resolved(kernel: Kernel) -> str:
    """The parameters whose types or extents are hidden behind macros and aliases."""
    head, told = set(tokens_of(declared_head(kernel))), []
    for parameter in kernel.signature.parameters:
        extents = "".join(f"[{extent or ''}]" for extent in parameter.extents)
        is_alias = (
            parameter.dtype is not None and not parameter.dtype.names and _is_defined(kernel, parameter.type_name)
        )
        element = f"{parameter.dtype}" if is_alias else parameter.type_name
        if is_alias or not {*tokens_of(element + extents)} <= head:
            told.append(f"`{parameter.name}` is `{element}{extents or (' *' if parameter.is_array else '')}`")
    return ", ".join(told)


def _is_defined(kernel: Kernel, name: str) -> bool:
    return name in top_level(kernel.code).by_name or name in top_level(kernel.imported).by_name


def _is_excerpted(kernel: Kernel) -> bool:
    return tokens_of(_listing(kernel)) != tokens_of(kernel.code)


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(fenced=_fenced, language=language_of, head=_head, listing=_listing, resolved=_resolved)
    environment.filters.update(time=time_of, spelled=spelled)
    environment.tests.update(spliceable=definitions_of, excerpted=_is_excerpted, module=is_module)
    return environment
