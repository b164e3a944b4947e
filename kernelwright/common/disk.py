"""Tells a full or read-only disk from every other failure, whichever part of ours or of a library met it."""

from __future__ import annotations

import errno
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kernelwright.errors import InputError, KernelwrightError, SetupError

MIN_ROOM = 2**20
"""Less counts as full, because what failed to write has mostly removed its half-written files."""
_FULL = (errno.ENOSPC, errno.EDQUOT)
_FORBIDDEN = (errno.EACCES, errno.EPERM)


class DiskError(KernelwrightError):
    """A file cannot be written. It is no InputError, so that nothing takes it for a fault of one input or tool."""

    exit_status = 2


def cannot_write(path: Path | str, error: OSError) -> DiskError:
    """For a failure that is known to be a write to `path`."""
    remedy = {
        errno.ENOSPC: "Free some space on that disk",
        errno.EDQUOT: "Free some of your quota on that disk",
        errno.EROFS: "Mount that disk for writing",
        errno.EFBIG: "Raise `ulimit -f`",
    }.get(error.errno or 0, "Make that a place where you can write")
    place = Path(path).absolute()
    variables = [name for name, folder in _our_folders().items() if place.is_relative_to(folder)]
    if variables and isinstance(path, Path):
        remedy += f", or set {variables[0]} to another folder"
    return DiskError(f"Cannot write to {path}: {error.strerror}.", f"{remedy}, and try again.")


def require_room(folder: Path, size: int = MIN_ROOM) -> None:
    """By writing, which alone shows a quota, or a disk that is out of inodes. The folder need not exist yet."""
    try:
        with tempfile.TemporaryFile(dir=_nearest_existing(folder)) as file:
            os.posix_fallocate(file.fileno(), 0, size)
    except OSError as error:
        raise cannot_write(folder, error) from None


def free_bytes(folder: Path) -> float:
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize if disk.f_blocks else float("inf")  # some file systems do not count


def said_to_be_full(output: str) -> OSError | None:
    """The error, if a program's output has the C library's words for it. From a job's mouth they prove nothing."""
    return next((OSError(number, os.strerror(number)) for number in _FULL if os.strerror(number) in output), None)


def scratch_root() -> Path:
    try:
        return Path(tempfile.gettempdir())
    except FileNotFoundError:  # Python has tried each usual folder, and does not say what was wrong with them
        require_room(_our_folders()["TMPDIR"])
        raise


def disk_error(error: BaseException, path: Path | None = None) -> DiskError | None:
    """The disk's fault that lies behind `error`, if one does. `path` is what was being written, where that is known."""
    for cause in _causes(error):
        if isinstance(cause, DiskError):
            return cause
        if isinstance(cause, OSError) and _is_the_disks(cause):
            if isinstance(error, InputError) and str(cause.strerror) in error.message:
                return None  # it gives the cause already, and knows the remedy better
            named = cause.filename2 or cause.filename
            if path or isinstance(named, str | Path):
                return cannot_write(path or Path(named), cause)
            unnamed = "a file" if cause.errno == errno.EFBIG else "the output"  # only opening a file names it
            return _first_fault(cause.errno) or cannot_write(unnamed, cause)
        if getattr(cause, "sqlite_errorname", "") == "SQLITE_FULL":
            database = path or _our_folders()["KERNELWRIGHT_HOME"]
            return cannot_write(database, OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))
    if isinstance(error, InputError) and not isinstance(error, SetupError):
        return None
    # A server or a database that cannot write says only that it failed, so ask the disks themselves.
    return _first_fault() if _may_hide_one(error) else None


@contextmanager
def disk_errors(path: Path | None = None) -> Iterator[None]:
    """Raises DiskError in place of any error that the disk is to blame for."""
    try:
        yield
    except Exception as error:
        if (found := disk_error(error, path)) and found is not error:
            raise found from error
        raise


@contextmanager
def exiting_on_a_full_disk() -> Iterator[None]:
    """Around a whole program, whose stdout and stderr may be files on such a disk too."""
    try:
        with disk_errors():
            try:
                yield
            finally:
                with suppress(BrokenPipeError):
                    print(end="", flush=True)
    except DiskError as error:
        with suppress(OSError):
            print(f"Error: {error}", file=sys.stderr, flush=True)
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except OSError:  # as it would once more on Python's way out, which then exits with 120
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        sys.exit(error.exit_status)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _is_the_disks(error: OSError) -> bool:
    if error.errno in _FORBIDDEN and isinstance(error.filename, str | Path):
        # It may have been a read, but not if the file, or the folder that lacks it, can be read.
        place = _nearest_existing(Path(error.filename))
        return os.access(place, os.R_OK) and not os.access(place, os.W_OK)
    return error.errno in (*_FULL, errno.EROFS, errno.EFBIG)


def _may_hide_one(error: BaseException) -> bool:
    libraries = {type(cause).__module__.partition(".")[0] for cause in _causes(error)}
    is_of_a_store = not libraries.isdisjoint({"sqlite3", "sqlalchemy", "mlflow", "prefect"})
    return is_of_a_store or "No usable temporary directory" in str(error)


def _first_fault(number: int | None = None) -> DiskError | None:
    """Of the folders that we write to; with a `number`, only a fault of that kind."""
    for folder in _our_folders().values():
        try:
            require_room(folder)
        except DiskError as fault:
            if number in (None, getattr(fault.__context__, "errno", None)):
                return fault
    return None


def _our_folders() -> dict[str, Path]:
    """By the variable that moves each. The home may lie in the other, so it comes first."""
    return {
        "KERNELWRIGHT_HOME": Path(os.environ.get("KERNELWRIGHT_HOME") or ".kernelwright").expanduser().absolute(),
        "TMPDIR": Path(tempfile.tempdir or os.environ.get("TMPDIR") or "/tmp").absolute(),
    }


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path.absolute(), *path.absolute().parents) if os.path.exists(place))
