import errno
import os
import sqlite3
from contextlib import closing

import pytest

from kernelwright.common.disk import DiskError, disk_error, disk_errors
from kernelwright.errors import SetupError


def failure(number, path):
    return OSError(number, os.strerror(number), str(path))


def test_a_spent_quota_is_named(tmp_path):
    found = disk_error(failure(errno.EDQUOT, tmp_path / "file"))
    assert found.message == f"Cannot write to {tmp_path}/file: Disk quota exceeded."
    assert "quota" in found.hint


def test_a_full_database_is_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        database.execute("PRAGMA max_page_count = 1")
        with pytest.raises(DiskError, match="db: No space left on device"), disk_errors(tmp_path / "db"):
            database.execute("CREATE TABLE runs (name)")


def test_other_failures_are_left_alone(tmp_path):
    knows_better = SetupError("Cannot open the lock: Read-only file system.", "Set KERNELWRIGHT_LOCKS.")
    knows_better.__context__ = failure(errno.EROFS, tmp_path)
    others = failure(errno.ENOENT, tmp_path), ValueError("No space left on device"), sqlite3.OperationalError("locked")
    assert [disk_error(error) for error in (knows_better, *others)] == [None] * 4
