"""What a job may touch, and the command line that holds it to that."""

from __future__ import annotations

import atexit
import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kernelwright.common.disk import scratch_root
from kernelwright.errors import SetupError, suggest
from kernelwright.kernel.source import Source
from kernelwright.sandbox.tools import build_tool

MIB = 2**20
UNCONFINED_WARNING = (
    "No sandbox is available, so kernels and scripts can read and write your files. "
    "Use Linux 5.13 or later with Landlock, or install bubblewrap."
)
_SYSTEM_FILES = (
    *("/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/alternatives", "/etc/localtime"),
    *("/sys/devices/system/cpu", "/sys/devices/system/node", "/sys/kernel/mm/transparent_hugepage"),
)
_PROCESS_FILES = ("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/dev/zero", "/dev/urandom")
_PRELOAD_SEPARATOR = re.compile("[ :]")
_building = threading.Lock()


@dataclass(frozen=True)
class Limits:
    """What one job may use."""

    memory_mb: int = 4096
    """Per job, apart from a kernel's arguments."""
    processes: int = 32
    threads: int = 64 + 8 * (os.cpu_count() or 1)
    output_mb: int = 1
    scratch_mb: int = 256


@dataclass(frozen=True)
class Policy:
    """What one job may see and use."""

    limits: Limits = field(default_factory=Limits)
    readable: Sequence[Path] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    fixed_addresses: bool = False
    devices: Sequence[Path] = ()
    """A GPU's files. With any, the job may also do the few things without which its driver does not start."""
    writable: Sequence[Path] = ()
    """Besides its scratch folder."""
    unlisted: Sequence[Path] = ()
    """Readable, but under Landlock only by a job that knows a file's name."""
    is_parent: bool = False
    """It runs only our own code, and starts jobs, for which it needs system calls that they are denied."""


@dataclass(frozen=True)
class BuildSettings:
    """What the user has said of how kernels are built, and where they run."""

    limits: Limits = field(default_factory=Limits)
    flags: tuple[str, ...] = ()
    """Added to the compiler's own, for the original and every candidate alike."""
    backend: str | None = None
    """By default, the best one for the language that works here."""
    device: str | None = None
    sources: tuple[Source, ...] = ()
    """More files, compiled and linked with the original and every candidate."""
    allow_libraries: tuple[str, ...] = ()
    """Those that a candidate launcher may call, as the user named them."""
    readable: tuple[Path, ...] = ()
    """What compilers may read besides the folders of the flags."""

    def folders(self, *options: str) -> list[Path]:
        """Those that the flags name with these options: -I for headers, -L for libraries."""
        return [Path(flag[2:]) for flag in self.flags if flag[:2] in options and flag[2:3] == "/"]

    @property
    def forced_includes(self) -> list[Path]:
        """The headers that are read before each source."""
        return [Path(found[1]) for flag in self.flags if (found := re.fullmatch(r"-include=?(/.*)", flag))]

    @property
    def headers(self) -> list[Path]:
        """What a compiler must be able to read for the flags' sake. A forced include may include its neighbours."""
        return [*self.folders("-I"), *(header.parent for header in self.forced_includes), *self.readable]


def software_under(prefix: Path) -> list[Path]:
    """The parts of an installation prefix that hold software. A prefix may be someone's home."""
    parts = ("bin", "lib", "lib32", "lib64", "libexec", "include", "pyvenv.cfg")
    return [path for path in (*(prefix / part for part in parts), *prefix.glob("*-linux-gnu")) if path.exists()]


def python_policy(limits: Limits, packages: Sequence[str]) -> Policy:
    """For this interpreter, with the folders that hold `packages`."""
    specs = filter(None, map(importlib.util.find_spec, packages))
    folders = list(dict.fromkeys(Path(own).parent for spec in specs for own in spec.submodule_search_locations or ()))
    prefixes = {Path(sys.prefix), Path(sys.base_prefix), Path(sys.executable).resolve().parent.parent}
    environment = {"PYTHONPATH": ":".join(map(str, folders)), "PYTHONUTF8": "1", "PYTHONHASHSEED": "0"}
    environment["OPENBLAS_NUM_THREADS"] = "1"
    readable = [*folders, *(path for prefix in prefixes for path in software_under(prefix))]
    if landlock_abi() == 1 and confinement() == "landlock":
        readable.append(library := _own_library("rename.c"))
        environment["LD_PRELOAD"] = str(_preloadable(library))
    return Policy(limits, readable, environment)


def warden() -> Path:
    with _building:
        return build_tool(Path(__file__).with_name("warden.c"))


def warden_library() -> Path:
    return _own_library("warden.c")


def landlock_abi() -> int:
    """The kernel's, or 0. Nothing that a user can set lowers it."""
    return _kernel_support()[0]


def confinement() -> str:
    """`landlock`, `bubblewrap` or `none`: the best that works here, or $KERNELWRIGHT_SANDBOX."""
    checks: dict[str, Callable[[], bool]] = {
        "landlock": lambda: all(_kernel_support()),
        "bubblewrap": _bubblewrap_works,
        "none": lambda: True,
    }
    chosen = os.environ.get("KERNELWRIGHT_SANDBOX")
    if not chosen:
        return next(name for name, works in checks.items() if works())
    if chosen not in checks:
        raise SetupError(f"KERNELWRIGHT_SANDBOX cannot be '{chosen}'.", suggest(chosen, checks))
    if not checks[chosen]():
        raise SetupError(f"KERNELWRIGHT_SANDBOX is '{chosen}', which does not work here.", "Unset it.")
    return chosen


def confined_command(command: Sequence[str | Path], policy: Policy, scratch: Path) -> list[str]:
    tool = warden()
    outer: list[str] = []
    if confinement() == "bubblewrap":
        mounts = [word for path in map(str, (scratch, *policy.writable)) for word in ("--bind", path, path)]
        mounts += [word for path in map(str, policy.devices) for word in ("--dev-bind", path, path)]
        readable = [*_system_paths(), *map(str, (*policy.readable, *policy.unlisted, tool))]
        outer = _bubblewrap(readable, *mounts, "--chdir", str(scratch), writable_proc=bool(policy.devices))
    return [*outer, str(tool), "confine", *confining_options(policy, scratch), "--", *map(str, command)]


def confining_options(policy: Policy, scratch: Path) -> list[str]:
    """The warden's."""
    options = ["-f", str(policy.limits.scratch_mb * MIB)]
    filters_calls = _kernel_support()[1] and not policy.is_parent
    switches = {"-s": filters_calls, "-a": policy.fixed_addresses, "-g": bool(policy.devices)}
    options += [switch for switch, is_on in switches.items() if is_on]
    if confinement() != "landlock":
        return options
    readable = [*_system_paths(), *policy.readable, *_PROCESS_FILES]
    writable = [scratch, "/dev/null", *policy.writable, *policy.devices]
    if policy.is_parent:
        readable.append("/proc")  # each child has a /proc/self of its own
    if policy.devices:
        # CUDA's driver names its threads through /proc, and gives up if it cannot.
        writable.append("/proc" if policy.is_parent else "/proc/self/task")
    options += ["-l", str(landlock_abi()), *(word for path in readable for word in ("-r", str(path)))]
    options += [word for path in policy.unlisted for word in ("-u", str(path))]
    return [*options, *(word for path in writable for word in ("-w", str(path)))]


def scrubbed_environment(policy: Policy, scratch: Path) -> dict[str, str]:
    base = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(scratch), "TMPDIR": str(scratch), "LC_ALL": "C"}
    return {**base, **policy.environment}


@functools.cache
def _preloadable(library: Path) -> Path:
    """The loader splits LD_PRELOAD at spaces and colons, so a path with either gets a link whose own has none."""
    if not _PRELOAD_SEPARATOR.search(str(library)):
        return library
    root = "/tmp" if _PRELOAD_SEPARATOR.search(str(scratch_root())) else scratch_root()
    link = Path(tempfile.mkdtemp(prefix="kernelwright-", dir=root), library.name)
    atexit.register(shutil.rmtree, link.parent, ignore_errors=True)
    link.symlink_to(library)
    return link


def _own_library(source: str) -> Path:
    with _building:
        return build_tool(Path(__file__).with_name(source), ("-shared", "-fPIC"))


@functools.cache
def _system_paths() -> tuple[str, ...]:
    prefixes = (Path("/"), Path("/usr"), Path("/usr/local"))
    return (*(str(path) for prefix in prefixes for path in software_under(prefix)), *_SYSTEM_FILES)


@functools.cache
def _kernel_support() -> tuple[int, bool]:
    """Landlock's ABI, and whether seccomp works."""
    tool = warden()
    try:
        landlock, seccomp = subprocess.check_output([tool, "probe"]).split()
    except (OSError, subprocess.CalledProcessError) as error:
        raise SetupError(
            f"Cannot run {tool}: {error}", "Set KERNELWRIGHT_HOME to a folder where programs may run."
        ) from None
    return max(int(landlock), 0), int(seccomp) > 0


def _bubblewrap(readable: Sequence[str], *more: str, writable_proc: bool = False) -> list[str]:
    # bubblewrap cannot mount over a link, such as /usr/bin/gcc, in a folder that is mounted too.
    listed = dict.fromkeys(map(Path, readable))
    outermost = [str(path) for path in listed if not any(parent in listed for parent in path.parents)]
    mounts = []
    for path in outermost:
        # /lib must stay a link to /usr/lib, because libraries find their data by way of `..`.
        target = Path(path).resolve()
        is_alias = Path(path).is_symlink() and target in listed
        mounts += ["--symlink", str(target), path] if is_alias else ["--ro-bind-try", path, path]
    isolation = ["--unshare-all", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
    frozen = ("/dev", "/") if writable_proc else ("/proc", "/dev", "/")
    read_only = [word for path in frozen for word in ("--remount-ro", path)]
    return [shutil.which("bwrap") or "bwrap", *isolation, *mounts, *more, *read_only]


@functools.cache
def _bubblewrap_works() -> bool:
    if not shutil.which("bwrap") or not _kernel_support()[1]:
        return False
    trial = [*_bubblewrap(_system_paths()), "/bin/true"]
    return subprocess.run(trial, capture_output=True, check=False).returncode == 0
