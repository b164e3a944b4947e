"""A dataset is a folder of benchmarks. Its contents identify it, wherever it lies."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from kernelwright.errors import InputError, suggest

DIGEST_LENGTH = 12


@dataclass(frozen=True)
class DatasetKind:
    """How one leaderboard finds its benchmarks."""

    bundled_name: str
    bundled_folder: Path
    holds: str
    benchmark_name: Callable[[Path], str | None]
    """None for an entry of the folder that is no benchmark."""
    companions: tuple[str, ...] = ()
    """Patterns of other files that bear on the scores."""
    resolve: Callable[[Path], Path] = Path
    """From a benchmark's entry to the file that holds it."""


@dataclass(frozen=True)
class Dataset:
    """The benchmarks that a policy is scored on."""

    name: str
    location: str
    """What `--test_dataset` takes to find it again."""
    folder: Path
    files: dict[str, Path]
    """By benchmark, in alphabetical order."""
    digest: str

    def uri(self, name: str) -> str:
        return f"benchmark://{escaped(self.name)}/{escaped(name)}"

    def find(self, benchmark: str) -> str:
        """The name of a benchmark that is given by name or by URI."""
        name = benchmark if benchmark in self.files else name_in(benchmark)
        if name not in self.files:
            raise InputError(f"The dataset {self.name} has no benchmark '{name}'.", suggest(name, self.files))
        return name


def escaped(text: str) -> str:
    """One word that means nothing to a shell or a spreadsheet."""
    return quote(text, errors="surrogateescape")


def name_in(uri: str) -> str:
    return unquote(uri.rpartition("/")[2], errors="surrogateescape")


def open_dataset(kind: DatasetKind, location: str | Path | Dataset | None) -> Dataset:
    """`location` is a folder, one benchmark's file, or the bundled dataset's name."""
    if isinstance(location, Dataset):
        return location
    bundled = location is None or location == kind.bundled_name
    location = str(location or kind.bundled_name)
    path = kind.bundled_folder if bundled else Path(location).expanduser().absolute()
    hint = f"Give --test_dataset a folder of {kind.holds}, or '{kind.bundled_name}'."
    try:
        alone = path.exists() and kind.benchmark_name(path) is not None
        folder = path.parent if alone else path
        entries = _benchmarks(kind, [path] if alone else sorted(path.iterdir()))
        if not entries:
            raise InputError(f"The dataset {location} holds no benchmark.", hint)
        files = {name: kind.resolve(entries[name]) for name in sorted(entries)}
        companions = {file.name: file for pattern in kind.companions for file in sorted(folder.glob(pattern))}
        digest = _digest(files | companions)
    except OSError as error:
        raise InputError(f"Cannot read the dataset {location}: {error.strerror} ({error.filename}).", hint) from None
    return Dataset(kind.bundled_name if bundled else folder.resolve().name, location, folder, files, digest)


def _benchmarks(kind: DatasetKind, paths: list[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        if not path.name.startswith(".") and (name := kind.benchmark_name(path)):
            if name in found:
                raise InputError(f"{found[name]} and {path} are both the benchmark '{name}'.", "Keep one of them.")
            found[name] = path
    return found


def _digest(files: dict[str, Path]) -> str:
    contents = [(name, hashlib.sha256(path.read_bytes()).hexdigest()) for name, path in files.items()]
    return hashlib.sha256(ascii(contents).encode()).hexdigest()[:DIGEST_LENGTH]
