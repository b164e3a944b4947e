"""A full or read-only disk is named as the cause, whatever was being written."""

import json
import os
import re
import subprocess
import sys

import pytest
from disks import small_disk
from support import (
    GAUNTLET,
    PREFIX,
    PREFIX_FAST,
    PREFIX_INPUTS,
    ROOT,
    SCALE,
    SCALE_INPUTS,
    fenced,
    needs_torch,
    opencl_toolchain,
)

FULL, READ_ONLY, FORBIDDEN = "No space left on device", "Read-only file system", "Permission denied"
CHECK = "check scale.c scale.c --inputs inputs.py"
LIBRARY = """
import sys, numpy as np, kernelwright
code = 'extern "C" float f(float *x) { x[0] = N; return 1; }'
try:
    %s
except kernelwright.KernelwrightError as error:
    print(error, file=sys.stderr)
    sys.exit(error.exit_status)
"""
POLICY = """
from kernelwright.leaderboard import eval_kernel_policy
eval_kernel_policy(lambda env: env.step(0))
"""
# It fills the disk when it is first asked for a rewrite, which is after the original has been checked and timed.
FILLING_MODEL = """
import contextlib, pathlib, sys
asked = pathlib.Path(__file__).with_name("asked")
if not asked.exists():
    asked.touch()
    with contextlib.suppress(OSError), open(sys.argv[1], "wb", buffering=0) as filler:
        while filler.write(bytes(2**20)):
            pass
print(%r)
"""


@pytest.fixture
def disk(tmp_path, write):
    write("scale.c", SCALE)
    write("inputs.py", SCALE_INPUTS)
    with small_disk(tmp_path / "disk", 48) as made:
        yield made


def spoil(disk, cause):
    if cause == FULL:
        disk.fill()
    elif cause == READ_ONLY:
        disk.remount("ro")
    else:
        disk.outside.chmod(0o555)


def assert_blames(disk, done, cause=FULL):
    said = done.stdout + done.stderr
    assert re.search(f"Cannot write to {disk.path}.*: {cause}", said), said
    assert "and try again" in said
    assert not re.search("Traceback|build-essential|Rejected|A fault in kernelwright", said), said
    assert done.returncode == 2, said


@pytest.mark.parametrize("cause", [FULL, READ_ONLY, FORBIDDEN], ids=["full", "read-only", "forbidden"])
@pytest.mark.parametrize("command", [CHECK, "check . . --inputs inputs.py", "tune scale.c", "run", "doctor", "up"])
@pytest.mark.soak_except("check scale.c*")
def test_a_home_that_cannot_be_written(disk, tmp_path, command, cause):
    spoil(disk, cause)
    done = disk.kernelwright(*command.split(), cwd=tmp_path, KERNELWRIGHT_HOME=disk.path)
    assert_blames(disk, done, cause)
    assert "KERNELWRIGHT_HOME" in done.stdout + done.stderr


@pytest.mark.soak
@pytest.mark.parametrize("command", ["compare scale", "worker cpu"])
def test_a_home_that_has_become_read_only(disk, tmp_path, command):
    for name in ("locks", "mlflow", "outbox", "runs"):
        (disk.outside / name).mkdir()
    disk.remount("ro")
    assert_blames(disk, disk.kernelwright(*command.split(), cwd=tmp_path, KERNELWRIGHT_HOME=disk.path), READ_ONLY)


@pytest.mark.parametrize("kilobytes", [8, 64, 512])
@pytest.mark.parametrize("original", ["c_vector_add/original.c", "opencl_saxpy/original.cl", "cuda_dot/original.cu"])
@pytest.mark.soak_except("c_*-8")
def test_scratch_that_runs_out_rejects_nothing(disk, tmp_path, original, kilobytes):
    if original.endswith(".cl"):
        opencl_toolchain().close()
    disk.fill(leave=kilobytes * 1024)
    words = "check", GAUNTLET / original, GAUNTLET / original, "--inputs", (GAUNTLET / original).with_name("inputs.py")
    done = disk.kernelwright(*words, "--json", cwd=tmp_path, TMPDIR=disk.path)
    assert_blames(disk, done)
    assert "TMPDIR" in json.loads(done.stdout)["error"]


@pytest.mark.soak
@needs_torch
def test_nor_is_it_blamed_on_pytorch(disk, tmp_path):
    disk.fill(leave=8192)
    problem = ROOT / "tests" / "torch_gauntlet" / "gated" / "problem.py"
    solution = problem.with_name("right") / "torch_in_place.py"
    assert_blames(disk, disk.kernelwright("check", problem, solution, cwd=tmp_path, TMPDIR=disk.path))


def test_a_compiler_that_runs_out_of_room_and_cleans_up_rejects_nothing(disk, tmp_path, write):
    write("large.c", "char table[1 << 24] = {1};\n" + SCALE)
    disk.fill(leave=2**23)
    done = disk.kernelwright("check", "scale.c", "large.c", "--inputs", "inputs.py", cwd=tmp_path, TMPDIR=disk.path)
    assert_blames(disk, done)


@pytest.mark.parametrize(
    ("top", "body", "reason"),
    [
        (f"#error {FULL}", "", "compile_error"),
        ("", 'fprintf(stderr, "%s\\n", strerror(28)); exit(2);', "crash"),
        ("", 'ftruncate(fileno(fopen("a", "w")), 300 << 20);', "scratch_limit"),
    ],
    ids=["in its source", "printed", "its own limit"],
)
@pytest.mark.soak_except("printed")
def test_a_candidate_cannot_blame_the_disk(disk, tmp_path, write, top, body, reason):
    headers = "".join(f"#include <{name}.h>\n" for name in ("stdio", "stdlib", "string", "unistd"))
    write("other.c", f"{headers}{top}\n" + SCALE.replace("{\n", "{\n" + body + "\n", 1))
    words = "check", "scale.c", "other.c", "--inputs", "inputs.py", "--json"
    done = disk.kernelwright(*words, cwd=tmp_path, TMPDIR=disk.path)
    assert (done.returncode, json.loads(done.stdout)["reason"]) == (1, reason)


@pytest.mark.parametrize(
    "call",
    [
        "kernelwright.check('scale.c', 'scale.c', 'inputs.py')",
        "kernelwright.tune_kernel('f', code, 1, [np.zeros(1, 'f')], {'N': [1, 2]}, lang='C')",
        "kernelwright.run_kernel('f', code, 1, [np.zeros(1, 'f')], {'N': 1}, lang='C')",
    ],
    ids=["check", "tune_kernel", "run_kernel"],
)
@pytest.mark.parametrize("variable", ["KERNELWRIGHT_HOME", "TMPDIR"])
@pytest.mark.soak_except("TMPDIR-tune_kernel")
def test_the_library_raises_our_error(disk, tmp_path, call, variable):
    disk.fill(leave=8192)
    assert_blames(disk, disk.python("-c", LIBRARY % call, cwd=tmp_path, **{variable: disk.path}))


def test_init_leaves_nothing_in_the_way_of_the_next_try(disk, tmp_path):
    disk.fill(leave=8192)
    assert_blames(disk, disk.kernelwright("init", disk.path, cwd=tmp_path))
    disk.free()
    assert disk.kernelwright("init", disk.path, cwd=tmp_path).returncode == 0


@pytest.mark.soak
@pytest.mark.parametrize("flag", ["results", "logfile"])
def test_a_policys_files(disk, tmp_path, write, flag):
    disk.fill()
    words = write("policy.py", POLICY), "--n=1", "--max_benchmarks=1", f"--leaderboard_{flag}={disk.path}/file"
    assert_blames(disk, disk.python(*words, cwd=tmp_path))


@pytest.mark.parametrize("command", ["--help", "init new", f"{CHECK} --json", CHECK])
@pytest.mark.soak_except("--help", "init*")
def test_output_that_cannot_be_written(tmp_path, write, command):
    write("scale.c", SCALE)
    write("inputs.py", SCALE_INPUTS)
    words, environment = [sys.executable, "-m", "kernelwright", *command.split()], {**os.environ, "PYTHONPATH": ROOT}
    with open("/dev/full", "w") as full:
        streams = {"stdout": full, "stderr": subprocess.PIPE}
        done = subprocess.run(words, cwd=tmp_path, env=environment, text=True, check=False, **streams)
    assert done.returncode == 2
    assert f"Cannot write to the output: {FULL}" in done.stderr
    assert not re.search("Traceback|Exception ignored", done.stderr)


@pytest.mark.soak
@pytest.mark.parametrize("variable", ["TMPDIR", "KERNELWRIGHT_HOME"])
def test_a_run_whose_disk_fills_goes_on_once_there_is_room(disk, tmp_path, write, variable):
    write("prefix.c", PREFIX)
    write("inputs.py", PREFIX_INPUTS)
    model = write("model.py", FILLING_MODEL % fenced(PREFIX_FAST))
    write(
        "pipelines.yaml",
        "pipelines:\n  default:\n    kernels: [{source: prefix.c, inputs: inputs.py}]\n    testing: []\n"
        f"    strategy: one_prompt\n    budget: {{rewrites: 1}}\n"
        f"    model: 'command:{sys.executable} {model} {disk.path}/filler'\n",
    )
    where = {"cwd": tmp_path, "KERNELWRIGHT_HOME": tmp_path / "home", variable: disk.path}

    stopped = disk.kernelwright("run", **where)
    disk.free()
    resumed = disk.kernelwright("run", "--resume", "last", "--json", **where)

    assert_blames(disk, stopped)
    assert "--resume" in stopped.stderr
    assert resumed.returncode == 0, resumed.stderr
    assert json.loads(resumed.stdout)["results"][0]["status"] == "improved"


@pytest.mark.parametrize("cause", [FULL, READ_ONLY, FORBIDDEN], ids=["full", "read-only", "forbidden"])
def test_a_file_that_cannot_be_patched_stays_whole(disk, tmp_path, cause):
    (disk.outside / "scale.c").write_text(SCALE)
    spoil(disk, cause)
    call = "from kernelwright.history.patch import Path, write_changes; write_changes({Path(sys.argv[1]): b'new'})"
    assert_blames(disk, disk.python("-c", LIBRARY % call, disk.path / "scale.c", cwd=tmp_path), cause)
    assert (disk.outside / "scale.c").read_text() == SCALE
    assert {path.name for path in disk.outside.iterdir()} <= {"scale.c", "filler"}
