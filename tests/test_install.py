"""The built wheel, outside the checkout. The quick tests borrow this environment's libraries; the others install."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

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
    at_exit = "atexit.register(lambda: print('imported MLflow:', 'mlflow' in sys.modules, file=sys.stderr))"
    program = f"import atexit, sys; {at_exit}; from kernelwright.cli import main; main()"
    command = [sys.executable, "-c", program, "tune", "suite:reduction", "--rewrites=1", "--max-configs=2", "--json"]

    done = subprocess.run(
        command,
        cwd=folder,
        env=environment | {"PYTHONPATH": str(installed)},
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode == 0, done.stderr
    assert "imported MLflow: False" in done.stderr, "the courier ran every errand"
    (result,) = json.loads(done.stdout)["results"]
    assert (result["replayed"], result["model_calls"], bool(result["mlflow_run_id"])) == (True, 2, True)
    assert [path.name for path in folder.iterdir()] == [".kernelwright"]
    (record,) = folder.glob(".kernelwright/runs/*/reduction/record.json")
    assert json.loads(record.read_text())["settings"]["source"].startswith(str(installed))


def run(*command, **options):
    own = ("KERNELWRIGHT", "PREFECT", "PYTEST", "PYTHONPATH", "MAKE")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    environment |= options.pop("env", {})
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout + done.stderr * ("--json" not in command)


@pytest.fixture
def elsewhere(tmp_path):
    """A folder that any user can reach."""
    probe = [sys.executable, "-m", "pip", "download", "--no-deps", "--retries=0", "--dest", tmp_path, "cronsim"]
    if subprocess.run(probe, capture_output=True, check=False).returncode:
        pytest.skip("needs a package index")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def install(folder, *requirements, python=sys.executable):
    """Into a new environment. Gives its `bin`."""
    uv = [sys.executable, "-m", "uv"]
    run(*uv, "venv", "--python", python, folder)
    run(*uv, "pip", "install", "--compile-bytecode", "--link-mode=copy", "--python", folder, *requirements)
    return folder / "bin"


def assert_the_main_job_is_done(programs, folder, **options):
    done = run(programs / "kernelwright", "run", "--json", cwd=folder, env={"HOME": str(folder)}, **options)
    assert [result["status"] for result in json.loads(done)["results"]] == ["improved"] * 4


@pytest.mark.soak
def test_a_user_who_is_not_root_runs_a_read_only_install_of_the_wheel(wheel, elsewhere):
    folder, python, user = elsewhere / "my projéct", sys.executable, {}
    folder.mkdir()
    if os.geteuid() == 0:  # whose own Python may lie in its home
        python, user = "/usr/bin/python3", {"user": 65534, "group": 65534, "extra_groups": []}
        if not os.path.exists(python) or run(python, "-c", "import sys; print(sys.version_info < (3, 11))")[0] == "T":
            pytest.skip("as root, it needs Python 3.11 or later in /usr/bin")
        os.chown(folder, 65534, 65534)
    programs = install(elsewhere / "thé environment", wheel, python=python)
    run("chmod", "-R", "a-w", programs.parent)
    assert_the_main_job_is_done(programs, folder, **user)


@pytest.mark.soak
def test_an_install_from_a_git_url_does_the_main_job(elsewhere, tmp_path):
    assert_the_main_job_is_done(install(elsewhere / "environment", f"git+{ROOT.as_uri()}"), tmp_path)


@pytest.mark.soak
def test_make_run_and_make_test_set_themselves_up(elsewhere):
    run("git", "clone", ROOT, elsewhere)
    assert "best.c" in run("make", "run", cwd=elsewhere, env={"COLUMNS": "200"})
    assert " passed" in run("make", "test", cwd=elsewhere, env={"PYTEST_ADDOPTS": "tests/kernel"})


@pytest.mark.soak
def test_the_gpu_command_needs_only_the_engines_dependencies(elsewhere):
    parsers = ("tree-sitter", "tree-sitter-c", "tree-sitter-cpp", "beautifulsoup4")
    nvidia = ("cuda-bindings<14", *(f"nvidia-cuda-{part}<14" for part in ("nvrtc", "runtime", "crt", "cccl")))
    programs = install(elsewhere / "environment", "numpy", "kernel-tuner", "pyopencl", *parsers, *nvidia)
    said = run(programs / "python", ROOT / "tests/gpu/run.py", "gpu_triad", cwd=elsewhere)
    assert "\nOK" in said
    assert "cuda: skipped" in said or '"sweep": "gpu_triad"' in said
