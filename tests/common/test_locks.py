import subprocess
import sys

from support import SCALE, SCALE_INPUTS

from kernelwright.common import locks
from kernelwright.devices.program import Variant
from kernelwright.kernel.test import Test
from kernelwright.languages.c.compiler import CCompiler
from kernelwright.workbench.local import LocalWorkbench
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.tournament import Tournament

HOLDER = """
from kernelwright.common.locks import MachineLock
with MachineLock("gpu-1"):
    print(flush=True)
    input()
"""


def test_a_device_lock_holds_across_homes_and_folders_and_ends_with_its_holder(tmp_path, monkeypatch):
    ours = locks.MachineLock("gpu-1")
    monkeypatch.setenv("KERNELWRIGHT_HOME", str(tmp_path / "another"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER], cwd=tmp_path, **pipes) as holder:
        holder.stdout.readline()
        assert locks.is_held(ours.path)
        holder.kill()
    with ours, ours:
        assert locks.is_held(ours.path)
    assert not locks.is_held(ours.path)


def test_by_default_it_lies_outside_every_home(monkeypatch):
    monkeypatch.delenv(locks.MACHINE_FOLDER)
    assert str(locks.MachineLock("cpu").path) == "/dev/shm/kernelwright-cpu.lock"


def test_it_is_held_for_each_launch_and_for_no_build(write, tmp_path, monkeypatch):
    held, path = {"build": set(), "launch": set()}, locks.MachineLock("cpu").path

    def noting(kind, function):
        def call(*given, variant=None):
            # The builds that only checking needs run beside its untimed launches.
            if variant in (None, Variant.PLAIN):
                held[kind].add(locks.is_held(path))
            return function(*given, variant) if variant else function(*given)

        return call

    monkeypatch.setattr(CCompiler, "build", noting("build", CCompiler.build))
    source = "#define UNROLL 1\n" + SCALE.replace("    for", "    volatile int kept = UNROLL;\n    for")
    with LocalWorkbench(Problem(write("scale.c", source), knobs={"UNROLL": (2, 3, 4)}), tmp_path) as workbench:
        tournament = Tournament(workbench)
        tournament.add_test(Test("user", SCALE_INPUTS, "user"))
        monkeypatch.setattr(workbench.gate.memory, "inspect", noting("launch", workbench.gate.memory.inspect))
        tournament.tune_original(listed=True)
    assert held == {"build": {False}, "launch": {True}}
