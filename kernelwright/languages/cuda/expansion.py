"""Expands a source's macros and its own headers, and only notes which of NVIDIA's it asks for."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from kernelwright.errors import CandidateError, SetupError
from kernelwright.kernel.source import Source
from kernelwright.languages.cuda.stand_ins import ALL_MACROS, MACRO_HEADERS
from kernelwright.languages.cuda.target import Target
from kernelwright.sandbox.compiler import run_compiler
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.sandbox.tools import find_compiler

_STANDARD = """
algorithm any array atomic barrier bit bitset cassert ccomplex cctype charconv chrono ciso646 climits clocale cmath
codecvt compare complex concepts condition_variable coroutine csetjmp cstdalign cstdarg cstdbool cstddef cstdint cstdio
cstdlib cstring ctgmath cuchar cwchar cwctype deque exception execution expected filesystem format forward_list fstream
functional future initializer_list iomanip ios iosfwd iostream istream iterator latch limits list locale map mdspan
memory memory_resource mutex new numbers numeric optional ostream print queue random ranges ratio regex scoped_allocator
semaphore set shared_mutex source_location span sstream stack stdexcept stop_token streambuf string string_view
syncstream system_error thread tuple type_traits typeindex typeinfo unordered_map unordered_set utility valarray variant
vector version
"""
OF_THE_TOOLKIT = re.compile(
    r"(?:cu(?:da|b|blas|dnn|fft|file|pti|rand|solver|sparse|te|tlass)|thrust|cooperative_groups|nccl|npp|nv[A-Za-z]|crt/"
    r"|sm_\d|(?:device|driver|vector|builtin|texture|surface|host)_(?:\w+_)?(?:types|functions|defines)\.)"
)
_NAME = r"(?:\w+/)*\w+(?:\.\w+)?"
_INCLUDE = re.compile(rf'#\s*include\s*[<"]({_NAME})[>"]')
_MISSING = re.compile(rf"fatal error: '?({_NAME})(?:: No such file|' file not found)")
_MOST_MISSING = 50
_NOTE = "#pragma kernelwright include "
_NAMES = "kernelwright_names"
_MARKER = re.compile(r'# (\d+) (".*")([ \d]*)')
_MACRO = re.compile(r"#(define|undef) (\w+)(.*)")
_CONFIGURES = re.compile(r"NDEBUG|__CUDA_NO_\w+|_*(?:CUB|CCCL|LIBCUDACXX|THRUST|CG)_\w+|CUDA_(?:NO|FORCE)_\w+")
_UNROLL = re.compile(r"#\s*pragma\s+unroll\b")


@dataclass(frozen=True)
class Line:
    """One line of an expanded source, and where it was written."""

    text: str
    file: str
    """In quotes."""
    number: int
    is_system: bool


@dataclass(frozen=True)
class Expanded:
    """A source that needs no more preprocessing, but for the macros of NVIDIA's headers."""

    lines: list[Line]
    names: list[str]
    headers: list[str]
    """NVIDIA's."""
    switches: list[str]
    """As -D flags: the macros that configure those headers. The others have names such as T, and would break them."""


class Expander:
    """The host's preprocessor, in the sandbox. Thread-safe."""

    def __init__(self, settings: BuildSettings, include: Path, version: tuple[int, ...]) -> None:
        """`include` holds the headers of NVIDIA's wheels."""
        self._settings = settings
        self._folder = tempfile.TemporaryDirectory(prefix="kernelwright-headers-")
        self._first, self._last = Path(self._folder.name, "first"), Path(self._folder.name, "last")
        self._last.mkdir()
        number = 1000 * version[0] + 10 * version[1]
        self._predefined = ["-D__NVCC__", f"-DCUDA_VERSION={number}", f"-DCUDART_VERSION={number}"]
        self._predefined += [f"-D__CUDACC_VER_MAJOR__={version[0]}", f"-D__CUDACC_VER_MINOR__={version[1]}"]
        headers = {**dict.fromkeys(_STANDARD.split(), ""), **MACRO_HEADERS}
        headers |= {name: f"{_NOTE}{name}\n" for name in _public_headers(include)}
        for name, text in {**headers, "kernelwright_macros.h": ALL_MACROS}.items():
            _write(self._first / name, text)

    def expand(self, source: Source, code: str, names: Sequence[str], target: Target, flags: Sequence[str]) -> Expanded:
        """`names` are expanded as if they followed `code`. Raises CandidateError."""
        options = ["-E", "-dD", "-w", "-o", "out", "-include", "kernelwright_macros.h", f"-I{self._first}"]
        options += ["-idirafter", str(self._last), *self._predefined]
        try:
            compiler, source = find_compiler("cpp"), replace(source, language="cpp")
            options += [flag for flag in target.predefined if "__cplusplus" not in flag]
            options += ["-std=gnu++17", *(flag for flag in flags if flag.startswith("-std="))]
        except SetupError:
            compiler, source = find_compiler(), replace(source, language="c")
            options += [*target.predefined, "-std=gnu2x"]
        options += [flag for flag in flags if flag.startswith(("-D", "-U", "-I"))]
        options += [flag.replace("=", "", 1) for flag in flags if flag.startswith("-include=")]
        code += f"\n\n{_NAMES} {';'.join(names)}\n"
        absent, tried = _INCLUDE.findall(code), list[str]()
        while True:
            for name in filter(OF_THE_TOOLKIT.match, absent):
                _write(self._last / name, f"{_NOTE}{name}\n")
            try:
                output = run_compiler(compiler, source, code, options, self._settings, [self._first, self._last]).output
            except CandidateError as error:
                # A header that -I finds may ask for more of the toolkit.
                absent = [name for name in _MISSING.findall(error.message) if OF_THE_TOOLKIT.match(name)]
                if set(absent) <= set(tried) or len(tried) >= _MOST_MISSING:
                    raise
                tried += absent
            else:
                return read_expansion(output.decode(errors="replace"))

    def close(self) -> None:
        self._folder.cleanup()


def _public_headers(include: Path) -> Iterator[str]:
    """These must not be read from a toolkit on this machine, which may be of another version."""
    for folder, pattern in (
        (include, "*.h"),
        (include, "cooperative_groups/*.h"),
        *((include / "cccl", part) for part in ("nv/*", "cuda/*", "cuda/std/*", "thrust/*.h", "cub/*", "cub/*/*")),
    ):
        yield from (str(path.relative_to(folder)) for path in folder.glob(pattern) if path.is_file())


def _write(path: Path, text: str) -> None:
    with suppress(OSError):  # such as a name that is too long: the header is then reported as missing
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x") as file:
            file.write(text)


def read_expansion(output: str) -> Expanded:
    code, _, names = output.rpartition(_NAMES)
    lines, headers, macros, switches = list[Line](), list[str](), dict[str, str](), dict[str, str]()
    file, number, system = '""', 1, set[str]()
    for text in code.split("\n"):
        if marker := _MARKER.fullmatch(text):
            number, file = int(marker[1]), marker[2]
            system |= {file} if {"1", "3"} <= set(marker[3].split()) else set()
            continue
        if macro := _MACRO.match(text):
            macros.pop(macro[2], None)
            macros |= {macro[2]: macro[3]} if macro[1] == "define" else {}
            if macro[1] == "define" and _CONFIGURES.fullmatch(macro[2]) and not macro[3].startswith("("):
                switches[macro[2]] = macro[3].strip()
            elif macro[2] == "NDEBUG":
                switches.pop(macro[2], None)
        elif text.startswith(_NOTE):
            headers.append(text.removeprefix(_NOTE).strip())
        elif text.strip():
            parts = _with_macros(text, macros) if _UNROLL.match(text) else [text]
            lines += [Line(part, file, number, file in system) for part in parts]
        number += 1
    names = re.sub(r"(?m)^#.*", "", names)
    return Expanded(
        lines,
        [" ".join(name.split()) for name in names.split(";")],
        list(dict.fromkeys(headers)),
        [f"-D{name}={value}" for name, value in switches.items()],
    )


def _with_macros(pragma: str, macros: dict[str, str]) -> list[str]:
    """The host's preprocessor does not expand a pragma, so NVRTC gets its macros, for that line only."""
    needed, pending = dict[str, str](), [pragma.partition("unroll")[2]]
    while pending:
        for word in re.findall(r"\w+", pending.pop()):
            if word in macros and word not in needed:
                needed[word] = macros[word]
                pending.append(macros[word])
    return [*(f"#define {name}{rest}" for name, rest in needed.items()), pragma, *(f"#undef {n}" for n in needed)]
