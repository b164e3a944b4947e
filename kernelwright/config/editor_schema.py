"""A JSON Schema of pipelines.yaml, for editors. To print it: python -m kernelwright.config.editor_schema"""

from __future__ import annotations

import json
from typing import Any

from kernelwright.config.schema import PipelineFile, Section

FILE = "pipelines.schema.json"


def text() -> str:
    schema = _one_for_several(PipelineFile.model_json_schema())
    for section in Section.__subclasses__():
        if section.shorthand:
            full = schema["$defs"][section.__name__]
            schema["$defs"][section.__name__] = {"anyOf": [full["properties"][section.shorthand], full]}
    schema |= {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "pipelines.yaml"}
    return json.dumps(schema, indent=1, sort_keys=True) + "\n"


def _one_for_several(node: Any) -> Any:
    """Wherever the file takes a list, it takes one item too."""
    if isinstance(node, list):
        return [_one_for_several(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {
        key: value if key == "default" else _one_for_several(value) for key, value in node.items() if key != "title"
    }
    if node.get("type") != "array":
        return node
    listed = {key: node.pop(key) for key in ("type", "items", "minItems") if key in node}
    return node | {"anyOf": [listed, listed["items"]]}


if __name__ == "__main__":
    print(text(), end="")
