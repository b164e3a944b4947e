import os
import shutil
import subprocess

import pytest
from support import ROOT

DEPLOY = ROOT / "deploy"
SECRETS = {"KERNELWRIGHT_PASSWORD": "a" * 12, "POSTGRES_PASSWORD": "b" * 12, "PROJECT": str(ROOT)}


def tool(name, *words, **environment):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    environment = {"PATH": os.environ["PATH"], **environment}
    return subprocess.run([name, *words], capture_output=True, text=True, env=environment, check=False)


@pytest.mark.parametrize(("linter", "name"), [("dockerfile-utils lint", "Dockerfile"), ("shellcheck", "worker.sbatch")])
def test_a_linter_finds_nothing(linter, name):
    done = tool(*linter.split(), DEPLOY / name)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("missing", [None, "KERNELWRIGHT_PASSWORD", "POSTGRES_PASSWORD"])
def test_compose_is_valid_only_with_both_passwords(missing):
    given = {name: value for name, value in SECRETS.items() if name != missing}
    done = tool("docker-compose", "-f", DEPLOY / "compose.yaml", "--profile", "gpu", "config", "--quiet", **given)
    assert (done.returncode == 0, missing is None or missing in done.stderr) == (missing is None, True), done.stderr


def test_systemd_accepts_the_units(write):
    program = shutil.which("true")
    units = [
        write(unit.name.replace("@", "@gpu0"), unit.read_text().replace("/opt/kernelwright/bin/kernelwright", program))
        for unit in DEPLOY.glob("systemd/*.service")
    ]
    done = tool("systemd-analyze", "verify", "--man=no", *units)
    assert (done.returncode, "kernelwright" in done.stderr) == (0, False), done.stderr
