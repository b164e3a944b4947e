"""Exchanges on disk: one readable YAML file each, at RECORDING/KERNEL/PLACE.yaml."""

from __future__ import annotations

import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import yaml

from kernelwright.common.document import require_shallow
from kernelwright.common.files import home, read_text, safe_name, write_whole
from kernelwright.common.redaction import redact
from kernelwright.common.stored import require_version, restore
from kernelwright.errors import InputError
from kernelwright.models.exchange import Exchange, Place

VERSION = 1
_LOST = "lost"


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML's readers turn these line breaks into newlines unless they are escaped.
        style = '"' if any(c in data for c in "\x85\u2028\u2029") else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def recording_folder(name: str, base: Path = Path()) -> Path:
    """A bare name lies in the default folder. Anything with a slash is a path."""
    return base / Path(name).expanduser() if "/" in name or name == "." else home("recordings") / safe_name(name)


def find_recording(name: str, base: Path = Path()) -> Path:
    for folder in (base / Path(name).expanduser(), recording_folder(name, base)):
        if folder.is_dir():
            return folder
    raise InputError(f"There is no recording '{name}'.", "Give its folder, or the name that it was recorded under.")


def exchange_path(recording: Path, place: Place) -> Path:
    return recording / safe_name(place.kernel) / f"{safe_name(str(place))}.yaml"


def write_exchange(recording: Path, exchange: Exchange) -> None:
    request = asdict(exchange.request)
    del request["cache_marks"], request["former_prompt"]
    request["messages"] = [{**message, "content": redact(message["content"])} for message in request["messages"]]
    reply = asdict(replace(exchange.reply, text=redact(exchange.reply.text)))
    document = {"version": VERSION, "ended": exchange.ended, "request": _given(request), "reply": _given(reply)}
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**6)
    path = exchange_path(recording, exchange.request.place)
    if exchange.reply.ending == "lost":
        path = path.parent / _LOST / f"{path.stem}.{time.time_ns()}.yaml"
    write_whole(path, text)


def read_lost(recording: Path, place: Place) -> list[Exchange]:
    """The requests at this place that may be billed, but gave no reply."""
    path = exchange_path(recording, place)
    return [read_exchange(lost) for lost in sorted(path.parent.glob(f"{_LOST}/{path.stem}.*.yaml"))]


def read_exchange(path: Path) -> Exchange:
    text = read_text(path, "recording")
    try:
        require_shallow(text, path)
        document = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"The recording {path} is not valid YAML: {error}", "Record it again.") from None
    require_version(document, VERSION, path)
    return restore(Exchange, document, path)


def read_exchanges(folder: Path) -> list[Exchange]:
    """One kernel's, in the order in which they ended."""
    return sorted(map(read_exchange, folder.glob("*.yaml")), key=lambda exchange: exchange.ended)


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None and value is not False}
