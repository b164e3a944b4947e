"""Prompts, from the templates in prompts/."""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import Any

import jinja2
import yaml

from kernelwright.common.limits import limit
from kernelwright.errors import ModelError
from kernelwright.languages.registry import language_of

_FOLDER = Path(__file__).with_name("prompts")


def render(template: str, **values: Any) -> str:
    """Within the limit on a prompt's size: the oldest entries of `history` go first."""
    most, history = limit("PROMPT_CHARACTERS"), list(values.pop("history", ()))
    while True:
        text = _templates().get_template(f"{template}.j2").render(history=history, **values).strip()
        if len(text) <= most.value:
            return text
        if not history:
            raise ModelError(f"A prompt of {len(text):,} characters is over {most}.", most.hint)
        history.pop(0)


@functools.cache
def instructions() -> Any:
    return yaml.safe_load((_FOLDER / "instructions.yaml").read_text(encoding="utf-8"))


def _fenced(code: str, tag: str) -> str:
    """In a fence that nothing in the code can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", code))])
    return f"{fence}{tag}\n{code.rstrip()}\n{fence}"


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(fenced=_fenced, language=language_of)
    return environment
