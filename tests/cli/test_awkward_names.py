"""The commands that we print are run, by a shell, as they were printed."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, SCALE, SCALE_INPUTS, invoke

from kernelwright.kernel.source import read_source
from kernelwright.languages.build_lines import Build, requirements_of
from kernelwright.workbench.problem import Problem

NAMES = ["-x", "@x", "--help", 'it\'s a "b" $c', "x[1]*", "~x"]


def shell(line):
    program = f'kernelwright() {{ {shlex.quote(sys.executable)} -m kernelwright "$@"; }}\n{line}'
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    return subprocess.run(program, shell=True, env=environment, capture_output=True, text=True, check=False)


@pytest.fixture(autouse=True)
def in_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.soak_except("-x")
def test_a_rejection_is_reproduced(name, write):
    write(f"{name}.c", SCALE)
    write(f"{name}-wrong.c", SCALE.replace("2 *", "3 *"))
    write(f"{name}-more.c", "int unused;\n")
    write(f"{name}.py", SCALE_INPUTS)
    options = f"--inputs={name}.py", f"--source={name}-more.c", "--flag=-DNOTE='a b'"
    first = invoke("check", f"./{name}.c", f"./{name}-wrong.c", *options, "--json").json

    again = shell(f"{first['reproduce']} --json")

    assert again.returncode == 1, again.stderr
    assert first["reason"] == "wrong_output"
    assert json.loads(again.stdout)["mismatch"] == first["mismatch"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("suffix", "main"), [(".c", False), (".c", True), ("", True)])
def test_the_build_line_builds(name, suffix, main, write):
    text = SCALE + ("int more(void);\nint main(void) { return more(); }\n" if main else "")
    file, more = write(name + suffix, text), write(f"{name}-more.c", "int more(void) { return 7; }\n")
    if not main:  # when it links, GCC itself reads x.c for any file called @x.c
        write("x.c", "a file of options that must not be read")
    source = read_source(Path(file.name), language="c")
    settings = Problem(Path(file.name), language="c", sources=(Path(more.name),)).build_settings
    before = set(Path().iterdir())

    done = shell(requirements_of(Build(source, source, "scale", settings, {})).build_line)

    assert done.returncode == 0, done.stderr
    (made,) = set(Path().iterdir()) - before
    assert file.read_text() == text
    assert not main or subprocess.run([made.absolute()], check=False).returncode == 7


@pytest.mark.parametrize("name", NAMES)
def test_init_says_how_to_enter_its_folder(name):
    (enter,) = (line for line in invoke("init", f"./{name}").stdout.splitlines() if line.startswith("  cd "))
    assert shell(f"{enter} && test -f blur.c").returncode == 0
