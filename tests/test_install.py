"""The built wheel, outside the checkout. It borrows this environment's libraries, so it needs no network."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import ROOT

pytestmark = pytest.mark.xdist_group("install")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    ignored = shutil.ignore_patterns(".*", "tests", "build", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, folder / "source", symlinks=True, ignore=ignored)
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source]  # by way of the sdist
    subprocess.run(build, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_package_and_claims_no_generic_name(wheel):
    shipped = set(zipfile.ZipFile(wheel).namelist())
    walked = os.walk(ROOT / "kernelwright", followlinks=True)
    wanted = {os.path.relpath(f"{folder}/{name}", ROOT) for folder, _, names in walked for name in names}

    assert {name for name in wanted - shipped if "__pycache__" not in name} == set()
    assert {name.split("/")[0] for name in shipped if "dist-info" not in name} == {"kernelwright", "llm_kernel_tuner"}


def test_it_does_the_main_job_from_a_read_only_install_in_an_empty_folder(wheel, tmp_path):
    installed, folder = tmp_path / "site packagés", tmp_path / "my projéct"
    zipfile.ZipFile(wheel).extractall(installed)
    subprocess.run(["chmod", "-R", "a-w", installed], check=True)
    folder.mkdir()
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("KERNELWRIGHT", "PREFECT"))
    }
    command = [
        sys.executable,
        "-m",
        "kernelwright",
        "tune",
        "suite:reduction",
        "--rewrites=1",
        "--max-configs=2",
        "--json",
    ]

    done = subprocess.run(
        command,
        cwd=folder,
        env=environment | {"PYTHONPATH": str(installed)},
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode == 0, done.stderr
    (result,) = json.loads(done.stdout)["results"]
    assert (result["replayed"], result["model_calls"], bool(result["mlflow_run_id"])) == (True, 2, True)
    assert [path.name for path in folder.iterdir()] == [".kernelwright"]
    (record,) = folder.glob(".kernelwright/runs/*/reduction/record.json")
    assert json.loads(record.read_text())["settings"]["source"].startswith(str(installed))
