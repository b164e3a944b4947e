"""Every language, by name."""

from __future__ import annotations

from pathlib import Path

from kernelwright.kernel.source import LANGUAGES, Source
from kernelwright.languages.base import Language
from kernelwright.languages.c.language import C, Cpp
from kernelwright.languages.cuda.language import Cuda
from kernelwright.languages.opencl.language import OpenCL

BY_NAME: dict[str, Language] = {language.name: language for language in (C(), Cpp(), OpenCL(), Cuda())}
BACKENDS = {backend: language for language in (C(), OpenCL(), Cuda()) for backend in language.backends}


def language_of(source: Source) -> Language:
    return BY_NAME[source.language]


def language_of_file(path: Path) -> Language:
    """For placing a kernel that has not been read yet. Reading it reports an unknown extension."""
    return BY_NAME[LANGUAGES.get(path.suffix.lower(), C.name)]
