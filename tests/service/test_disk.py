"""`up` and `worker`, with their home on a real small disk."""

import pytest
from disks import small_disk
from support import PREFIX

UP, WORKER = ("up", "--prefect-port", 0, "--mlflow-port", 0), ("worker", "cpu")
FULL = "No space left on device"


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk", 16) as disk:
        yield disk


@pytest.fixture
def failure_of(disk, write, tmp_path):
    write("prefix.c", PREFIX)
    write("pipelines.yaml", "pipelines: {default: {kernels: prefix.c, pool: auto}}")

    def failure_of(words):
        done = disk.kernelwright(*words, cwd=tmp_path, KERNELWRIGHT_HOME=disk.path / "home")
        assert (done.returncode, "Traceback" in done.stderr, "KERNELWRIGHT_HOME" in done.stderr) == (2, False, True)
        return " ".join(done.stderr.split())

    return failure_of


@pytest.mark.soak_except("up-full", "worker-read-only")
@pytest.mark.parametrize("fault", ["full", "read-only"])
@pytest.mark.parametrize("words", [UP, WORKER], ids=["up", "worker"])
def test_the_disk_is_named_as_the_cause_at_the_start(words, fault, disk, failure_of):
    (disk.outside / "home").mkdir()
    disk.fill() if fault == "full" else disk.remount("ro")
    assert (FULL if fault == "full" else "Read-only file system") in failure_of(words)


@pytest.mark.soak
def test_so_is_one_that_fills_while_the_servers_start(disk, failure_of):
    disk.fill(leave=2 * 2**20)
    assert FULL in failure_of(UP)
