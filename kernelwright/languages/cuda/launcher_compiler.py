"""Builds a launcher with nvcc, into a library that a driver's process can load."""

from __future__ import annotations

import functools
import re
import shlex
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kernelwright.devices.base import LibraryError, UnavailableError
from kernelwright.devices.cuda import launcher
from kernelwright.devices.cuda.toolkit import library_folders
from kernelwright.devices.elf import read_elf
from kernelwright.devices.program import LauncherProgram, Variant
from kernelwright.errors import CandidateError, SourceError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import Source, line_directive
from kernelwright.languages.c.entry import ENTRY
from kernelwright.languages.cuda import linking
from kernelwright.languages.cuda.cubin import Usage, plain_name, require_room, usage_by_kernel
from kernelwright.languages.cuda.launcher_entry import EXPORTS, launcher_entry
from kernelwright.languages.cuda.nvcc import INSTALL_NVCC, Nvcc, find_nvcc
from kernelwright.languages.cuda.nvrtc_flags import joined
from kernelwright.languages.cuda.target import Target, split_target
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.sandbox.tools import build_tool, find_compiler

Store = Callable[[bytes], tuple[Path, str]]

# Without NVTX, CUB and Thrust load no library by name.
_COMPILING = ("-c", "--keep", "-w", "-O2", "-Xptxas", "-v", "-DNVTX_DISABLE", "-DCCCL_DISABLE_NVTX")
_HOST_CODE = "-Xcompiler=-fPIC,-fvisibility=hidden,-ffunction-sections,-fdata-sections"
_LINKING = ("-shared", "-w", "-nodlink", "-cudart=none", "-cudadevrt=none", "-Xcompiler=-fuse-ld=bfd,-pthread")
# A path of the RUNPATH kind yields to LD_LIBRARY_PATH, where the virtual GPU has its own runtime.
_LINKER = ("--gc-sections", "--build-id=none", "-z", "defs", "-s", "--enable-new-dtags", "-Map=map")
_RELOCATABLE = r"(?:-rdc|--relocatable-device-code)=true|-dc|--device-c"
_OURS = re.compile(rf"{_RELOCATABLE}|--?cudart=.*")
"""Flags on how to link, which is for us to say."""
_OPTIONAL = re.compile(r"--(?:extended-lambda|expt-relaxed-constexpr)")
_UNRESOLVED = "Unresolved extern"
_WHEELS = 13
_SYSTEM_LIBRARIES = ("usr/lib/*-linux-gnu", "usr/lib64", "usr/local/lib")


@dataclass(frozen=True)
class Unit:
    """One compiled source."""

    object: bytes
    ptx: str
    usage: dict[str, Usage]
    image: bytes = b""
    """Its kernels, as the virtual GPU runs them."""


class LauncherCompiler:
    """Thread-safe."""

    def __init__(self, target: Target, majors: range, settings: BuildSettings, store: Store) -> None:
        """`majors` are the versions of CUDA whose programs the device can run. Raises UnavailableError."""
        nvcc = find_nvcc(majors)
        if nvcc is None:
            hint = INSTALL_NVCC if _WHEELS in majors else "Install that toolkit, and add its bin folder to the PATH."
            raise UnavailableError(f"A launcher is built by nvcc, and none was found for CUDA {majors[-1]}.", hint)
        self.nvcc: Nvcc = nvcc
        self._target, self._store = target, store
        self._settings, flags = settings, split_target(settings.flags)[1]
        words = list(joined(flags))
        self._flags = ["--forward-unknown-to-host-compiler", *(word for word in words if not _OURS.fullmatch(word))]
        self._joins_sources = any(re.fullmatch(_RELOCATABLE, word) for word in words)
        """Device code is not linked, so sources that share any are compiled as one."""
        self._watch = store(_build_watch().read_bytes())[0]
        self._compiling_sources = threading.Lock()
        self._source_units: dict[Source, Unit] = {}
        self._folders = [*settings.folders("-L"), *library_folders(nvcc.toolkit)]

    def build(self, kernel: Kernel, code: str, variant: Variant, flags: Sequence[str]) -> LauncherProgram:
        """Raises CandidateError."""
        units = self._units(kernel, code, flags)
        binary, link_map = self._link(kernel.source, units, self._link_flags)
        path, digest = self._store(binary)
        if not (elf := read_elf(path)).exports >= {ENTRY, launcher.CONSTANT}:
            raise CandidateError("compile_error", "The linker made a library whose symbols cannot be read.")
        libraries = linking.libraries_called(elf, link_map)
        self._require_runnable({name: file for name, (_, file) in libraries.items() if file})
        if idle := linking.idle_flags(self._link_flags, libraries):
            needed = [flag for flag in self._link_flags if flag not in idle]
            path, digest = self._store(self._link(kernel.source, units, needed)[0])
        usage = {name: used for unit in units for name, used in unit.usage.items()}
        return LauncherProgram(
            path=path,
            entry=ENTRY,
            digest=digest,
            threaded=True,
            variant=variant,
            details={"launch": f"a call of {kernel.name}", **Usage.most(usage.values()).details(), "compiler": "nvcc"},
            signature=kernel.signature,
            watch=self._watch,
            images=tuple(self._store(unit.image)[0] for unit in units if unit.image),
            kernels=tuple((plain_name(name), used.details()) for name, used in usage.items()),
            libraries={name: symbol for name, (symbol, _) in libraries.items()},
            unwatched=linking.unwatched_calls(elf),
        )

    def explained(self, error: CandidateError) -> CandidateError:
        if name := linking.missing_library(error.message):
            return self._lacking(name)
        # They are not passed unasked: the user's own build would lack them.
        if flags := " ".join(f"--flag={flag}" for flag in dict.fromkeys(_OPTIONAL.findall(error.message))):
            return CandidateError(error.reason, f"{error.message}\nThe user can allow that with {flags}.")
        return error

    def _units(self, kernel: Kernel, code: str, flags: Sequence[str]) -> list[Unit]:
        sources, entry = self._settings.sources, launcher_entry(kernel.signature)
        in_cuda = [source for source in sources if source.language == "cuda"]
        if not self._joins_sources:
            try:
                return [self._unit(kernel.source, code + entry, flags), *map(self._compiled_once, sources)]
            except CandidateError as error:
                if not in_cuda or _UNRESOLVED not in error.message:
                    raise
        whole = self._unit(kernel.source, "".join([code, *map(self._without_main, in_cuda), entry]), flags)
        return [whole, *(self._compiled_once(source) for source in sources if source not in in_cuda)]

    def _unit(self, source: Source, code: str, flags: Sequence[str], target: Target | None = None) -> Unit:
        target = target or self._target
        options = [*_COMPILING, _HOST_CODE, "-o", "out", target.nvcc_flag, *self._flags, *flags]
        try:
            compiled = self.nvcc.run(source, code, options, self._settings, "kernel.ptx")
        except CandidateError as error:
            require_room(error)
            raise
        return Unit(compiled.output, compiled.also.decode(errors="replace"), usage_by_kernel(compiled.messages))

    def _require_runnable(self, libraries: dict[str, Path]) -> None:
        """A GPU runs any."""

    def _lacking(self, library: str) -> LibraryError:
        return LibraryError(library, "This build", f"Install it, and link it with --flag=-l{library}.")

    def _compiled_once(self, source: Source) -> Unit:
        """One of the user's further sources, which every build shares."""
        with self._compiling_sources:
            try:
                if source not in self._source_units:
                    self._source_units[source] = self._unit(source, self._without_main(source), ())
            except CandidateError as error:
                if _UNRESOLVED in error.message:
                    raise
                raise SourceError(f"{source.path} cannot be used. {self.explained(error)}") from None
            return self._source_units[source]

    def _without_main(self, source: Source) -> str:
        renamed = f"kernelwright_main_{self._settings.sources.index(source)}"
        return f"\n#define main {renamed}\n{line_directive(1, source.path)}{source.text}\n#undef main\n"

    def _link(self, source: Source, units: Sequence[Unit], flags: Sequence[str]) -> tuple[bytes, str]:
        """The library, and the linker's account of it."""
        objects = [self._store(unit.object)[0] for unit in units]
        exports = self._store(EXPORTS.encode())[0]
        linker = [*_LINKER, f"--version-script={exports}", *(f"--wrap={name}" for name in linking.WRAPPED)]
        linker += [*(f"-rpath={folder}" for folder in self._folders), *map(str, objects)]
        linker += ["--no-as-needed", str(self._watch), "--as-needed"]
        # In a file, because nvcc would split them at commas and hand them to a shell.
        listed = self._store(shlex.join(f"--for-linker={word}" for word in linker).encode())[0]
        options = [*_LINKING, "-o", "out", *(f"-L{folder}" for folder in self._folders)]
        options += [f"-Xcompiler=@{listed}", *flags]
        readable = [listed.parent, *self._folders]
        try:
            linked = self.nvcc.run(replace(source, language="c"), "", options, self._settings, "map", readable)
        except CandidateError as error:
            raise self.explained(error) from None
        return linked.output, linked.also.decode(errors="replace")

    @functools.cached_property
    def _link_flags(self) -> list[str]:
        system = [folder for pattern in _SYSTEM_LIBRARIES for folder in Path("/").glob(pattern)]
        flags = [flag for flag in self._flags if not flag.startswith(("-include=", "--pre-include="))]
        return linking.link_flags(flags, self._settings.allow_libraries, [*self._folders, *system])


def _build_watch() -> Path:
    source = Path(launcher.__file__).with_name("watch.cpp")
    flags = ("-std=gnu++17", "-O1", "-shared", "-fPIC", "-pthread", f"-Wl,-soname,{launcher.WATCH}")
    return build_tool(source, flags, find_compiler("cpp"))
