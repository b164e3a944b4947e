"""From a checked source, with its headers folded in, back to a patch of the user's own files."""

from __future__ import annotations

import codecs
import difflib
import hashlib
import json
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kernelwright.common.disk import cannot_write
from kernelwright.common.files import write_whole
from kernelwright.common.stored import from_json, require_version, restore, to_json
from kernelwright.errors import InputError
from kernelwright.kernel.file_sets import SHIPPED_PYTHON
from kernelwright.kernel.source import Source

VERSION = 1
FILE = "patch.json"
_COPIES = "patched"
_FOLD = re.compile(r'#line (\d+) (".*")')
_ONCE = re.compile(r"#if !defined\(ONCE_[0-9A-F]{12}\)")


@dataclass(frozen=True)
class PatchedFile:
    """A file of the user's, with its digests before and after. They are equal for a header that stays."""

    path: str
    before: str
    """Empty for a new file."""
    after: str


@dataclass(frozen=True)
class Patch:
    """What `kernelwright apply` needs. The new contents lie beside it, named by their digests."""

    files: tuple[PatchedFile, ...]
    version: int = VERSION


class UserFiles:
    """A source's files as they were when a job began."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._paths = [Path(path).resolve() for path in (source.path, *source.headers)]
        self._contents = {path: path.read_bytes() for path in self._paths}

    def write_patch(
        self, code: str | None, path: Path, for_apply: bool = False, added: Mapping[str, str] | None = None
    ) -> str | None:
        """Gives `path`, or None if nothing changes. Raises InputError where no diff can say what does.

        With no `code`, the source stays. `added` has the text of files that go beside the source, by name.
        """
        beside = {self._paths[0].with_name(name): text.encode(errors="replace") for name, text in (added or {}).items()}
        before = self._contents | {file: file.read_bytes() for file in beside if file.is_file()}
        _require_ours({file: before[file] for file in beside if file in before})
        patched = (self._contents if code is None else self._patched(code)) | beside
        if not (diff := b"".join(_diff(file, before.get(file), data) for file, data in patched.items())):
            return None
        path.write_bytes(diff)
        if for_apply:
            (path.parent / _COPIES).mkdir(exist_ok=True)
            for file, data in patched.items():
                if data != before.get(file):
                    (path.parent / _COPIES / _digest(data)).write_bytes(data)
            digests = {file: _digest(data) for file, data in before.items()}
            files = (PatchedFile(str(file), digests.get(file, ""), _digest(data)) for file, data in patched.items())
            write_whole(path.parent / FILE, to_json(Patch(tuple(files))))
        return str(path)

    def _patched(self, code: str) -> dict[Path, bytes]:
        patched, before, after = dict(self._contents), self._unfolded(self._source.text), self._unfolded(code)
        if len(before) != len(after):
            raise InputError("The rewrite is a whole new file, which has lost the original's headers.")
        # A header that is included twice counts where it comes first.
        for path, old, new in reversed(list(zip(self._paths, before, after, strict=True))):
            if old != new:
                patched[path] = _edited(path, self._contents[path], old, new)
        return patched

    def _unfolded(self, text: str) -> list[list[str]]:
        """The lines of each file in turn. One line stands for each `#include` that was folded."""
        names = [json.dumps(Path(p).name, ensure_ascii=False) for p in (self._source.path, *self._source.headers)]
        files: list[list[str]] = [[]]
        stack, included_at = [0], ""
        for line in text.split("\n"):
            mark = _FOLD.fullmatch(line)
            opens = mark and mark[1] == "1" and names[len(files) :][:1] == [mark[2]]
            if mark and not opens and len(stack) > 1 and mark[2] == names[stack[-2]]:
                own = files[stack.pop()]
                own[:] = own[3:-1] if own and _ONCE.fullmatch(own[0]) else own
                included_at = line
            elif opens:
                stack.append(len(files))
                files.append([])
            elif not (mark and mark[1] == "1" and mark[2] == names[0]):  # that follows the knobs that we declared
                files[stack[-1]].append(included_at + line)
                included_at = ""
        return files


def read_patch(folder: Path) -> Patch | None:
    path = folder / FILE
    if not path.is_file():
        return None
    try:
        document = from_json(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}.") from None
    require_version(document, VERSION, path)
    return restore(Patch, document, path)


def changes_due(folder: Path, patch: Patch) -> dict[Path, bytes]:
    """Nothing if it has been applied. Raises InputError if any file is not what was checked."""
    due = {}
    for file in patch.files:
        path = Path(file.path)
        now = _digest(path.read_bytes()) if path.is_file() else ""
        if now not in (file.before, file.after):
            raise InputError(
                f"{path} {'has changed' if now else 'is gone'} since the run, so nothing was applied.",
                f"Tune it again; or apply {folder / 'best.patch'} by hand, and check the outcome.",
            )
        if now != file.after:
            copy = folder / _COPIES / Path(file.after).name
            due[path] = copy.read_bytes() if copy.is_file() else b""
            if _digest(due[path]) != file.after:
                raise InputError(f"{copy} is damaged, so nothing was applied.", f"Use {folder / 'best.patch'}.")
    return due


def write_changes(changes: dict[Path, bytes]) -> None:
    """No file is replaced until each has its successor beside it."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}") for path in changes}
    try:
        for path, draft in drafts.items():
            draft.write_bytes(changes[path])
            if path.exists():
                shutil.copymode(path, draft)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _edited(path: Path, data: bytes, old: Sequence[str], new: Sequence[str]) -> bytes:
    """Lines that stay keep their bytes, and new ones get the file's line ends."""
    if b"\0" in data or re.search(rb"\r(?!\n)", data):
        raise InputError(f"{path} is UTF-16, or ends lines with a bare CR, and `patch` reads neither.")
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    lines = data.removeprefix(mark).split(b"\n")
    if len(lines) != len(old) or any(map(_FOLD.match, set(new) - set(old))):
        raise InputError(f"{path} has `#line` directives that hide where its lines lie.")
    end = b"\r" if 2 * data.count(b"\r\n") > data.count(b"\n") else b""
    edited: list[bytes] = []
    for kind, first, last, new_first, new_last in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        added = (line.encode(errors="replace") + end for line in new[new_first:new_last])
        edited += lines[first:last] if kind == "equal" else added
    return mark + b"\n".join(edited).removesuffix(b"\r")


def _require_ours(existing: Mapping[Path, bytes]) -> None:
    """A new file may replace only an earlier rewrite in Python, or one of a dispatcher whose table names it."""
    tables = {file: data for file, data in existing.items() if b"kernelwright-dispatch" in data}
    for file in existing.keys() - tables.keys():
        if file.suffix == ".py":
            if not existing[file].startswith(SHIPPED_PYTHON):
                raise InputError(f"It would replace {file}, which we did not write.", "Copy the result's file by hand.")
        elif not any(json.dumps(file.name).encode() in table for table in tables.values()):
            raise InputError(f"It would replace {file}, which is no dispatcher's.", "Copy the result's files by hand.")


def _diff(path: Path, before: bytes | None, after: bytes) -> bytes:
    """`patch` refuses a path that leads upwards, so a file outside this folder is named from the root."""
    name = path.relative_to(Path.cwd() if path.is_relative_to(Path.cwd()) else path.anchor)
    old, new = (before or b"").splitlines(keepends=True), after.splitlines(keepends=True)
    label = b"/dev/null" if before is None else _label("a", name)
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, label, _label("b", name))
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _label(side: str, name: Path) -> bytes:
    label = os.fsencode(f"{side}/{name}")
    escaped = re.sub(rb'[\0-\x1f"\\]', lambda found: b"\\%03o" % found[0][0], label)
    return b'"%b"' % escaped if escaped != label or b" " in label else label


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
