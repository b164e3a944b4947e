"""Runs a program in the sandbox, to see that passes have not changed what it does."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, PositiveFloat

from kernelwright.errors import InputError, suggest
from kernelwright.leaderboard.dataset import Dataset
from kernelwright.leaderboard.llvm.program import INPUTS_FILE
from kernelwright.leaderboard.llvm.toolchain import Toolchain
from kernelwright.leaderboard.settings_file import read_settings
from kernelwright.sandbox.job import Job
from kernelwright.sandbox.policy import Policy

Behaviour = dict[str, str]
"""The exit status, and a digest of the output and of each file that is left behind."""

_STDOUT = "standard output"
_START = f'cp -R "$0/files/." . && exec "$0/program" "$@" <"$0/stdin" >"{_STDOUT}"'


class Input(BaseModel, extra="forbid"):
    """What a benchmark program is run with."""

    args: list[str] = []
    stdin: str = ""
    files: list[str] = []
    """Copied from the dataset's folder into the program's working folder."""
    seconds: PositiveFloat = 30.0


class _Inputs(BaseModel, extra="forbid"):
    version: Literal["1"]
    programs: dict[str, list[Input]]


def read_inputs(dataset: Dataset) -> dict[str, list[Input]]:
    path = dataset.folder / INPUTS_FILE
    programs = read_settings(path, _Inputs).programs if path.exists() else {}
    for name, inputs in programs.items():
        if not any(path.stem == name for path in dataset.folder.iterdir()):
            raise InputError(f"{path} names '{name}', which is not in the dataset.", suggest(name, dataset.files))
        for file in (dataset.folder / file for given in inputs for file in given.files):
            if not (file.is_file() and file.resolve().is_relative_to(dataset.folder.resolve())):
                raise InputError(f"{path} names {file}, which is not a file in its folder.", "Copy it there.")
    return programs


def behaviours(toolchain: Toolchain, bitcode: bytes, inputs: Sequence[Input], data: Path) -> list[Behaviour]:
    """One for each input. Raises CandidateError if the program does not link or does not finish."""
    with tempfile.TemporaryDirectory(prefix="kernelwright-") as name:
        folder = Path(name).resolve()
        (folder / "program.bc").write_bytes(bitcode)
        (folder / "program").write_bytes(toolchain.clang(folder / "program.bc", ["-w", "-no-pie", "-lm"]))
        (folder / "program").chmod(0o700)
        return [_run(folder, given, data) for given in inputs]


def _run(folder: Path, given: Input, data: Path) -> Behaviour:
    (folder / "stdin").write_text(given.stdin, encoding="utf-8")
    shutil.rmtree(folder / "files", ignore_errors=True)
    (folder / "files").mkdir()
    for name in given.files:
        shutil.copyfile(data / name, folder / "files" / Path(name).name)
    with Job(["/bin/sh", "-c", _START, folder, *given.args], Policy(readable=[folder])) as job:
        status = job.wait(given.seconds)
        left = [path for path in job.scratch.rglob("*") if path.is_file() and not path.is_symlink()]
        digests = {str(path.relative_to(job.scratch)): hashlib.sha256(path.read_bytes()).hexdigest() for path in left}
    return {"exit status": str(status), **digests}
