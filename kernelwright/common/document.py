"""YAML with none of its traps: every scalar stays text until the schema says what it is."""

from __future__ import annotations

from copy import copy
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from kernelwright.common.files import read_text
from kernelwright.common.limits import limit
from kernelwright.errors import ConfigError

KeyPath: TypeAlias = tuple[str | int, ...]
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Quoted(str):
    """Text that its writer put in quotes, and so never a number."""

    __slots__ = ()


def require_shallow(text: str, path: Path) -> None:
    """Before composing, which recurses in C. Raises YAMLError too."""
    depth, most = 0, limit("YAML_DEPTH")
    try:
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > most.value:
                mark: Any = event.start_mark
                break
        else:
            return
    except yaml.MarkedYAMLError as error:
        if "nesting depth" not in str(error.problem):  # libyaml reads ahead, and may meet a limit of its own first
            raise
        mark = error.problem_mark
    raise ConfigError(f"{path}, line {mark.line + 1}: over {most}.", most.hint)


class Document:
    """A YAML file's data, and the line that each key stands on."""

    def __init__(self, path: Path, what: str) -> None:
        self.path = path
        self._lines: dict[KeyPath, int] = {}
        self._depth, self._values, self._count = limit("YAML_DEPTH"), limit("YAML_VALUES"), 0
        text = read_text(path, what, "YAML_BYTES")
        try:
            require_shallow(text, path)
            root = yaml.compose(text, _Loader)
            self.data = None if root is None else _data(self._expanded(root, ()))
        except yaml.YAMLError as error:
            raise self._syntax_error(error, text) from None

    def error(self, keys: KeyPath, problem: str, hint: str = "") -> ConfigError:
        known = next((keys[:n] for n in range(len(keys), 0, -1) if keys[:n] in self._lines), ())
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in known).lstrip(".")
        return ConfigError(
            f"{self.path}, line {self._lines.get(known, 1)}: {f'{where}: ' if where else ''}{problem}", hint
        )

    def _syntax_error(self, error: yaml.YAMLError, text: str) -> ConfigError:
        mark, opened = getattr(error, "problem_mark", None), getattr(error, "context_mark", None)
        if mark is None:
            return ConfigError(f"{self.path} is not valid YAML: {str(error).splitlines()[0]}.")
        line = [*text.split("\n"), ""][mark.line]
        hint = "Check the indentation, and put text that holds ': ', '#' or starts with '*' in quotes."
        if isinstance(error, yaml.constructor.ConstructorError):
            hint = "Only a mapping can be merged."
        elif "\t" in line[: mark.column + 1]:
            hint = "Indent with spaces: YAML allows no tabs there."
        elif "\xa0" in text:
            hint = "The file holds non-breaking spaces, as pasted text may: replace them with plain ones."
        elif "```" in text:
            hint = "Remove the lines of ``` around it."
        since = f" (in what starts at line {opened.line + 1})" if opened and opened.line != mark.line else ""
        return ConfigError(
            f"{self.path}, line {mark.line + 1}: not valid YAML: {getattr(error, 'problem', '')}{since}.", hint
        )

    def _expanded(self, node: yaml.Node, keys: KeyPath) -> yaml.Node:
        """A copy that shares nothing, since PyYAML lets the wrong mapping win where two that it merges share a key."""
        self._lines.setdefault(keys, node.start_mark.line + 1)
        self._count += 1
        for size, most in ((len(keys), self._depth), (self._count, self._values)):
            if size > most.value:
                raise self.error(keys[:3], f"over {most}.", most.hint)
        node = copy(node)
        if isinstance(node, yaml.SequenceNode):
            node.value = [self._expanded(item, (*keys, n)) for n, item in enumerate(node.value)]
        elif isinstance(node, yaml.MappingNode):
            node.value = [(_key(key), self._expanded(value, self._place(key, keys))) for key, value in node.value]
            yaml.constructor.SafeConstructor().flatten_mapping(node)
        return node

    def _place(self, key: yaml.Node, keys: KeyPath) -> KeyPath:
        """PyYAML takes a repeated key, and ruamel.yaml, which does not, refuses tabs that YAML allows."""
        if not isinstance(key, yaml.ScalarNode):
            raise self.error(keys, "a key must be plain text.")
        place = (*keys, key.value)
        first, self._lines[place] = self._lines.get(place), key.start_mark.line + 1
        if first:
            raise self.error(place, f"this key is at line {first} already.", "Keep one of the two.")
        return place


def _key(node: yaml.Node) -> yaml.Node:
    """`<<` merges in quotes too, as files in the style of JSON have it."""
    return yaml.ScalarNode("tag:yaml.org,2002:merge", "<<") if node.value == "<<" else copy(node)


def _data(node: yaml.Node) -> Any:
    if isinstance(node, yaml.ScalarNode):
        return Quoted(node.value) if node.style else None if node.value in ("", "~", "null") else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_data(item) for item in node.value]
    return {key.value: _data(value) for key, value in node.value}
