"""A stand-in that answers any prompt with well-formed dummy text, and says so."""

from __future__ import annotations

import json
from typing import Any

from kernelwright.models.exchange import Reply, Request
from kernelwright.models.parsing import blocks

LABEL = "Dummy text from the mock model."


class MockModel:
    """Answers with no model behind it."""

    def ask(self, request: Request) -> Reply:
        return Reply(_text(request), "mock", dollars=0.0)


def _text(request: Request) -> str:
    """The prompt's own code comes back, so that the steps which follow have something to run."""
    if request.schema is not None:
        return json.dumps(_dummy(request.schema, request.schema))
    shown = [block for block in blocks(request.transcript) if block.tag not in ("json", "text")]
    if not shown:
        return f"1. {LABEL}"
    comment = "#" if shown[-1].tag == "python" else "//"
    return f"1. {LABEL}\n\n```{shown[-1].tag}\n{comment} {LABEL} ({request.place})\n{shown[-1].code}```\n"


def _dummy(schema: dict[str, Any], root: dict[str, Any]) -> Any:
    if reference := schema.get("$ref"):
        return _dummy(root["$defs"][reference.rpartition("/")[2]], root)
    if choices := schema.get("anyOf"):
        return _dummy(choices[-1], root)
    if "enum" in schema or "const" in schema:
        return schema.get("const", schema.get("enum", [None])[0])
    if schema.get("type") == "object":
        return {name: _dummy(field, root) for name, field in schema.get("properties", {}).items()}
    return {"array": [], "integer": 1, "number": 1.0, "boolean": False, "null": None}.get(schema.get("type", ""), LABEL)
