"""A benchmark: one C, IR or bitcode file, with its size before and after -Oz."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from pathlib import Path

from kernelwright.errors import CandidateError, InputError, SourceError
from kernelwright.leaderboard.dataset import Dataset, DatasetKind
from kernelwright.leaderboard.llvm.optimiser import Counters, Module, Optimiser

C_FLAGS = ("-Oz", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c")
"""Exactly the IR that `clang -Oz` hands its own optimiser, so the baseline is the real -Oz."""
INPUTS_FILE = "inputs.yaml"
_SUFFIXES = (".c", ".ll", ".bc")

PROGRAMS = DatasetKind(
    bundled_name="programs-v1",
    bundled_folder=Path(__file__).with_name("programs"),
    holds="C, IR or bitcode files (.c, .ll, .bc)",
    benchmark_name=lambda path: path.stem if path.suffix.lower() in _SUFFIXES and path.is_file() else None,
    companions=("*.h", INPUTS_FILE),
)


@dataclass(frozen=True)
class Program:
    """A benchmark's LLVM module."""

    uri: str
    source: bytes
    """IR or bitcode."""
    counters: Counters
    oz_count: int

    @property
    def count(self) -> int:
        return int(self.counters[0])

    def reward(self, removed: int) -> float:
        return removed / max(self.count - self.oz_count, 1)


def load_program(optimiser: Optimiser, dataset: Dataset, name: str) -> Program:
    return _load(optimiser, dataset.files[name], dataset.uri(name), dataset.digest)


@functools.lru_cache(maxsize=64)
def _load(optimiser: Optimiser, path: Path, uri: str, _dataset_digest: str) -> Program:
    try:
        is_c = path.suffix.lower() == ".c"
        source = optimiser.toolchain.clang(path, C_FLAGS) if is_c else path.read_bytes()
        module = Module(optimiser, source)
        program = Program(uri, source, module.counters(), int(module.run("default<Oz>")[0]))
    except CandidateError as error:
        hint = "" if is_c else f"Make it with LLVM {optimiser.toolchain.version} or an older one."
        raise SourceError(f"{path} cannot be used. {error}", hint) from None
    if not program.count:
        raise InputError(f"{path} defines no function.", "Take it out of the dataset.")
    if program.oz_count >= program.count and " optnone " in module.text():
        raise InputError(
            f"{path} marks its functions optnone, so no pass changes them.", f"Make it with: clang {' '.join(C_FLAGS)}"
        )
    return program
