import os

import pytest
from support import invoke


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Tests touch no state and no server of the person who runs them."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("PREFECT_API", "MLFLOW_TRACKING"))]:
            patch.delenv(name)
        patch.setenv("KERNELWRIGHT_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture
def write(tmp_path):
    """Saves a text file in the test's folder, and returns its path."""

    def save(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return save


@pytest.fixture(scope="session")
def prefect_api(private_home):
    """One real server for all tests that run a flow. Commands find it as they would a user's."""
    from kernelwright.flows.server import prefect_server

    with prefect_server() as url:
        yield url


@pytest.fixture
def cli(prefect_api, monkeypatch, tmp_path):
    """Runs the command line in this process, which spares each test the import of Prefect and MLflow."""
    monkeypatch.setenv("PREFECT_API_URL", prefect_api)
    monkeypatch.chdir(tmp_path)
    return invoke
