"""Each case is a user's script with no `__main__` guard, in a process group of its own."""

import signal
import subprocess
import sys
import textwrap

import pytest

SCRIPT = """
import os, signal, sys, time
from kernelwright.tracking import courier

courier._SLOW_IMPORTS = ()
signal.signal(signal.SIGINT, signal.default_int_handler)
print("began")

@courier.errand
def where():
    return os.getpid(), os.environ.get("SET_LATE")

@courier.errand
def fail():
    raise KeyError("no such run")

@courier.errand
def send(process, number):
    os.kill(process, number)
    time.sleep(600)

@courier.errand
def die_unless_in(process):
    if os.getpid() != process:
        os.kill(os.getpid(), signal.SIGKILL)
    return "done"

me = os.getpid()
"""


@pytest.fixture
def run(write):
    def run(body, before="", status=0):
        script = write("script.py", f"{SCRIPT}{before}\nwith courier.courier():\n{textwrap.indent(body, '    ')}")
        done = subprocess.run(
            [sys.executable, "-u", script], capture_output=True, text=True, timeout=300, process_group=0, check=False
        )
        assert (done.returncode, done.stderr) == (status, "")
        first, *rest = done.stdout.splitlines()
        assert first == "began"
        return rest

    return run


def test_errands_run_in_the_courier_with_our_environment(run):
    body = """
os.environ["SET_LATE"] = "yes"
process, seen = where()
print(process != me, seen)
try:
    fail()
except RuntimeError as error:
    print(error, where()[0] == process)
"""
    assert run(body) == ["True yes", "'no such run' True"]


def test_an_errand_that_the_courier_dies_on_is_done_here_as_are_the_next(run):
    assert run("print(die_unless_in(me), where()[0] == me)") == ["done True"]


def test_errands_run_here_on_a_machine_with_no_semaphores(run):
    before = "import _multiprocessing, multiprocessing.synchronize\n_multiprocessing.SemLock = lambda *_: open('')"
    assert run("print(where()[0] == me)", before) == ["True"]


def test_ctrl_c_leaves_an_idle_courier_to_tell_mlflow(run):
    body = """
try:
    os.killpg(me, signal.SIGINT)
    time.sleep(600)
except KeyboardInterrupt:
    print(where()[0] != me)
"""
    assert run(body) == ["True"]


def test_ctrl_c_ends_the_errand_under_way(run):
    body = """
process = where()[0]
try:
    send(-me, signal.SIGINT)
except KeyboardInterrupt:
    print(where()[0] == me, os.path.exists(f"/proc/{process}"))
"""
    assert run(body) == ["True False"]


def test_ctrl_c_ends_an_errand_that_is_being_handed_over(run):
    body = """
process = where()[0]
submit = courier.ProcessPoolExecutor.submit
courier.ProcessPoolExecutor.submit = lambda *arguments: (submit(*arguments), signal.raise_signal(signal.SIGINT))
try:
    send(me, 0)
except KeyboardInterrupt:
    print(os.path.exists(f"/proc/{process}"))
    os._exit(0)  # a courier that works on would hold up the exit
"""
    assert run(body) == ["False"]


def test_it_ends_when_the_command_is_killed(run):
    # It holds the script's stderr, so `run` returns only once it has ended.
    assert run("print(where()[0] != me)\nsend(me, signal.SIGKILL)", status=-signal.SIGKILL) == ["True"]
