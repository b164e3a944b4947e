"""What every language offers."""

from __future__ import annotations

import hashlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from kernelwright.common.disk import disk_errors
from kernelwright.devices.base import Device
from kernelwright.devices.program import Program, Variant
from kernelwright.errors import CandidateError
from kernelwright.kernel.entry_points import Wanted
from kernelwright.kernel.geometry import MACROS
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source
from kernelwright.languages import mutants, widen
from kernelwright.sandbox.policy import BuildSettings


class Compiler(ABC):
    """Builds one language for one device. Thread-safe."""

    drafts_know_their_code = False
    """Whether a draft's digest is of its machine code, as that of a program built alone is."""

    def __init__(self, settings: BuildSettings, folder: Path) -> None:
        """Binaries are kept in `folder`."""
        self.settings, self.folder = settings, folder

    @abstractmethod
    def describe(self, source: Source, wanted: Wanted) -> Signature: ...

    def expand(self, source: Source, code: str) -> str | None:
        """`code` as this build's preprocessor leaves it, if there is one. Raises CandidateError."""
        return None

    @abstractmethod
    def build(self, kernel: Kernel, code: str, variant: Variant) -> Program:
        """Compiles `code`, which has `kernel`'s signature, or raises CandidateError."""

    def explained(self, kernel: Kernel, error: CandidateError) -> CandidateError:
        """What it means that `build` has failed so, when no header is left to do without."""
        return error

    def drafts(self, kernel: Kernel, codes: Sequence[str]) -> list[Program] | None:
        """Many configurations from one compiler call. None where these must be built one by one."""
        return None

    def warm_up(self) -> None:  # noqa: B027 (most have no such cost)
        """Has one more process pay the cost of its first build, if that is high."""

    def race_detector(self) -> str | None:
        """The name of the tool behind Variant.RACE_DETECTOR, if it is installed."""
        return None

    def sanitizers(self) -> str | None:
        """The names of the tools behind Variant.SANITIZED, if they are installed."""
        return None

    @abstractmethod
    def remarks(self, kernel: Kernel, code: str) -> str:
        """What the compiler made of `code`, in a few lines for a model: vectorised loops, or registers."""

    @abstractmethod
    def environment(self) -> dict[str, str]:
        """The compiler and its flags."""

    def environment_of(self, signature: Signature) -> dict[str, str]:
        """The same, for an entry point that may need another compiler."""
        return self.environment()

    def close(self) -> None:  # noqa: B027 (most compilers hold nothing)
        pass

    def stored(self, binary: bytes, launch: str = "") -> tuple[Path, str]:
        """Its path, and a digest of it and of how it is launched."""
        digest = hashlib.sha256(binary + launch.encode()).hexdigest()
        draft = self.folder / f"{digest}.{threading.get_ident()}"
        with disk_errors(self.folder):
            draft.write_bytes(binary)
        return draft.replace(self.folder / digest), digest  # a worker may be reading an equal one


class Language(ABC):
    """What holds for a language on any machine. It needs no compiler and no device."""

    name: str
    title: str
    backends: tuple[str, ...]
    """The first that works here is the default."""
    pool: str
    """The work pool that `auto` sends its kernels to."""
    style: str
    """`cpu` or `gpu`: which rules and steps a model is given."""
    alignment = "Arrays are aligned only to their element size"
    """As a model is told."""
    launch_macros: tuple[str, ...] = ()
    """Knobs that mean something even where the source never names them."""
    copy_kernel: str
    """`copy(to, from, n)` for floats, which shows the device's bandwidth."""

    def backends_to_try(self, named: str | None) -> Sequence[str]:
        return [named] if named else self.backends

    def is_virtual(self, backend: str | None, device: str | None) -> bool:
        """Whether these options ask for a device that cannot time."""
        return False

    def device_facts(self, environment: Mapping[str, str]) -> dict[str, str]:
        """What a model should know of the device that `environment` describes, beyond what that says."""
        return {}

    @abstractmethod
    def open_device(self, backend: str, settings: BuildSettings) -> Device:
        """Raises UnavailableError where the backend cannot work."""

    @abstractmethod
    def compiler(self, device: Device, settings: BuildSettings, folder: Path) -> Compiler: ...

    @abstractmethod
    def widened(self, kernel: Kernel) -> str | None:
        """The source in wider precision. None where it has no floats, or cannot be widened safely."""

    @abstractmethod
    def mutants(self, kernel: Kernel) -> list[mutants.Mutant]: ...


class GridLanguage(Language):
    """A language whose kernels run as a grid of threads."""

    style = "gpu"
    launch_macros = MACROS

    def widened(self, kernel: Kernel) -> str | None:
        return widen.widen_for_device(kernel.code, kernel.signature)

    def mutants(self, kernel: Kernel) -> list[mutants.Mutant]:
        return mutants.mutants(kernel, (mutants.edits, mutants.grid_edits))
