"""Builds our libcuda.so.1, with the machine behind it, and our libcudart. Run as a module, it prints their folder."""

from __future__ import annotations

import functools
import hashlib
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kernelwright.common.files import home
from kernelwright.common.locks import take
from kernelwright.devices.base import UnavailableError
from kernelwright.devices.cpu.facts import NATIVE, usable_cores
from kernelwright.devices.discovery import in_nvidia_wheels
from kernelwright.errors import KernelwrightError, SetupError
from kernelwright.sandbox.tools import compile_own, find_compiler, identity_of

MACHINE = Path(__file__).with_name("machine")
_DRIVER = Path(__file__).with_name("driver")
_RUNTIME = Path(__file__).with_name("runtime")
_SONAME, _RUNTIME_SONAME = "libcuda.so.1", "libcudart.so.13"
_COMMON_FLAGS = ("-std=gnu++17", "-fPIC", "-fno-exceptions", "-fvisibility=hidden")
MACHINE_FLAGS = (
    *_COMMON_FLAGS,
    "-O2",
    NATIVE,
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fcf-protection=none",
    "-U_FORTIFY_SOURCE",
)
"""For the machine, and for the translated modules that call it."""
_DRIVER_FLAGS = (*_COMMON_FLAGS, "-O0", "-fno-rtti")
# The machine's threads outlive a dlclose.
_LINK_FLAGS = ("-shared", "-pthread", "-Wl,-Bsymbolic,-z,defs,-z,nodelete,--as-needed", "-ldl")
_API_HEADERS = ("cuda.h", "cudaGL.h", "cudaEGL.h", "cudaVDPAU.h")
_RUNTIME_HEADERS = ("cuda_runtime_api.h", "cuda_gl_interop.h", "cuda_egl_interop.h", "cuda_vdpau_interop.h")
_TEST_CLOCK = "KERNELWRIGHT_TEST_CLOCK"
_OLDEST_COMPILER = 11


def build_library(test_clock: bool = False) -> Path:
    """The library, in a folder that can go on LD_LIBRARY_PATH. With `test_clock`, events time instructions."""
    compiler, headers = find_compiler("cpp"), cuda_headers()
    python = json.dumps(sys.executable, ensure_ascii=False)
    flags = [*_DRIVER_FLAGS, f"-isystem{headers}", f"-DKERNELWRIGHT_PYTHON={python}"]
    tools, name = home("tools"), f"libcuda-{_identity(compiler, headers, flags)}"
    library = tools / (f"{name}-test-clock" if test_clock else name) / _SONAME
    if not library.exists():
        workshop = home("tools", f"{name}-objects")
        with take(workshop / "lock"):
            if not library.exists():
                _require_recent(compiler)
                _list_declarations(headers, workshop)
                _link(compiler, _compile_units(compiler, flags, test_clock, workshop), library)
    return library


def build_runtime(test_clock: bool = False) -> Path:
    """The runtime API for host code that nvcc built. It lies beside the library that it calls."""
    driver = build_library(test_clock)
    runtime = driver.with_name(_RUNTIME_SONAME)
    if not runtime.exists():
        with take(driver.with_name("lock")), tempfile.TemporaryDirectory(dir=driver.parent) as folder:
            if not runtime.exists():
                _make_runtime(runtime, driver, Path(folder))
    return runtime


def cuda_headers() -> Path:
    """The folder of NVIDIA's cuda.h."""
    if header := in_nvidia_wheels("include/cuda.h"):
        return header.parent
    raise UnavailableError("NVIDIA's headers are not installed.", "Run: pip install 'nvidia-cuda-runtime<14'")


def _identity(compiler: Path, headers: Path, flags: list[str]) -> str:
    sources = [Path(__file__), *(path for part in (_DRIVER, MACHINE, _RUNTIME) for path in _files(part, ".cpp", ".h"))]
    facts = (identity_of(compiler), _processor(), flags, (headers / "cuda.h").stat().st_size)
    return hashlib.sha256(repr((facts, [(path.name, path.read_bytes()) for path in sources])).encode()).hexdigest()[:16]


@functools.cache
def _processor() -> list[str]:
    """What decides the meaning of NATIVE, since unlike machines may share a home."""
    try:
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    except OSError:
        return []
    return re.findall(r"^(?:model name|flags|Features|CPU implementer|CPU part)\s*:.*", first, re.MULTILINE)


def _files(folder: Path, *suffixes: str) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix in suffixes)


def _compile_units(compiler: Path, driver_flags: list[str], test_clock: bool, workshop: Path) -> list[Path]:
    """The objects are kept, because the libraries with and without the test clock share nearly all of them."""

    def compile_unit(source: Path) -> Path:
        flags = [*MACHINE_FLAGS] if source.parent == MACHINE else [*driver_flags, f"-I{workshop}"]
        clock = [f"-D{_TEST_CLOCK}"] if test_clock and _TEST_CLOCK.encode() in source.read_bytes() else []
        unit = workshop / f"{source.parent.name}-{source.stem}{'-test-clock' if clock else ''}.o"
        if not unit.exists():
            _make(compiler, [source], unit, ["-c", "-pipe", *flags, *clock])
        return unit

    with ThreadPoolExecutor(usable_cores()) as pool:  # the machine first, as it takes longest
        return list(pool.map(compile_unit, [*_files(MACHINE, ".cpp"), *_files(_DRIVER, ".cpp")]))


def _link(compiler: Path, units: list[Path], library: Path) -> None:
    library.parent.mkdir(exist_ok=True)
    if not (for_linkers := library.with_name("libcuda.so")).is_symlink():
        for_linkers.symlink_to(_SONAME)
    _make(compiler, units, library, [*_LINK_FLAGS, f"-Wl,-soname,{_SONAME}"])


def _make_runtime(runtime: Path, driver: Path, workshop: Path) -> None:
    compiler, headers = find_compiler("cpp"), cuda_headers()
    _list_runtime_declarations(headers, workshop)
    flags = ["-c", "-pipe", *_DRIVER_FLAGS, f"-isystem{headers}", f"-I{workshop}"]

    def compile_unit(source: Path) -> Path:
        compile_own(compiler, [source], unit := workshop / f"{source.stem}.o", flags)
        return unit

    with ThreadPoolExecutor(usable_cores()) as pool:
        units = list(pool.map(compile_unit, _files(_RUNTIME, ".cpp")))
    # Programs ask for each symbol in the version that NVIDIA's library gives it.
    (versions := workshop / "versions").write_text(f"{_RUNTIME_SONAME} {{ global: *; }};\n")
    linking = [f"-Wl,-soname,{_RUNTIME_SONAME},-rpath,$ORIGIN", "-Xlinker", f"--version-script={versions}"]
    _make(compiler, [*units, driver], runtime, [*_LINK_FLAGS, *linking])


def _make(compiler: Path, inputs: list[Path], output: Path, flags: Sequence[str]) -> None:
    """The output appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=output.parent) as folder:
        compile_own(compiler, inputs, Path(folder, output.name), flags)
        Path(folder, output.name).replace(output)


def _require_recent(compiler: Path) -> None:
    version = subprocess.run([compiler, "-dumpversion"], capture_output=True, text=True, check=False).stdout.strip()
    major = version.partition(".")[0]
    if major.isdigit() and int(major) < _OLDEST_COMPILER:
        raise SetupError(
            f"CUDA without a GPU needs GCC or Clang {_OLDEST_COMPILER} or later, but {compiler} is version {version}.",
            "Install a newer one, and name it in CXX.",
        )


def _list_declarations(headers: Path, folder: Path) -> None:
    """Writes the names of all calls and results in NVIDIA's headers, for the driver to include."""
    text = "".join((headers / name).read_text(errors="replace") for name in _API_HEADERS)
    calls = {*re.findall(r"CUresult\s+CUDAAPI\s+(cu\w+)", text), *re.findall(r"#define cu\w+ +(cu\w+_v\d)\s", text)}
    for suffix, name in re.findall(r"__CUDA_API_(PTDS|PTSZ)\((cu\w+)\)", text):
        calls |= {name, f"{name}_{suffix.lower()}"}
    results = set(re.findall(r"^ +(CUDA_SUCCESS|CUDA_ERROR_\w+) += \d", text, re.MULTILINE))
    _write_lines(folder / "declared_calls.h", (f'CALL("{name}")' for name in calls))
    _write_lines(folder / "declared_results.h", (f"RESULT({name})" for name in results))


def _list_runtime_declarations(headers: Path, folder: Path) -> None:
    text = "".join((headers / name).read_text(errors="replace") for name in _RUNTIME_HEADERS)
    calls = set(re.findall(r"cudaError_t\s+CUDARTAPI\s+(cuda\w+)", text))
    calls |= {f"{name}_{suffix.lower()}" for suffix, name in re.findall(r"__CUDART_API_(PTDS|PTSZ)\((cuda\w+)", text)}
    errors = (headers / "driver_types.h").read_text(errors="replace")
    results = set(re.findall(r"^ +(cudaSuccess|cudaError\w+) += +\d", errors, re.MULTILINE))
    _write_lines(folder / "declared_runtime_calls.h", (f'CALL("{name}")' for name in calls))
    _write_lines(folder / "declared_runtime_results.h", (f"RESULT({name})" for name in results))


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in sorted(lines)))


if __name__ == "__main__":
    try:
        print(build_runtime().parent)
    except KernelwrightError as error:
        sys.exit(str(error))
