import socket

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient
from support import kernelwright

from kernelwright.errors import SetupError
from kernelwright.servers.access import require_password
from kernelwright.servers.guard import Guard

PASSWORD = "correct horse battery"


def status(password=None, path="/", **request):
    guard = Guard(PlainTextResponse("inside"), "127.0.0.1", password)
    return TestClient(guard, "http://localhost:4200").post(path, **request).status_code


def test_pages_of_other_sites_are_kept_out():
    assert status(headers={"origin": "http://localhost:4200"}) == status() == 200
    assert status(headers={"origin": "http://other.example"}) == status(headers={"host": "other.example"}) == 403


def test_only_the_password_lets_a_client_in():
    assert status(PASSWORD, auth=("kernelwright", PASSWORD)) == status(PASSWORD, "/health") == 200
    assert status(PASSWORD) == status(PASSWORD, auth=("kernelwright", PASSWORD[:-1])) == 401


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "tuner.example"])
def test_beyond_loopback_there_must_be_a_good_password(host, monkeypatch):
    for password, message in (("", "need a password"), ("short", "at least 12")):
        monkeypatch.setenv("KERNELWRIGHT_PASSWORD", password)
        with pytest.raises(SetupError, match=message):
            require_password(host)
    monkeypatch.setenv("KERNELWRIGHT_PASSWORD", PASSWORD)
    require_password(host)


def test_a_taken_port_is_named_with_its_option(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = kernelwright("up", "--prefect-port", 0, "--mlflow-port", port, cwd=tmp_path)
    assert (done.returncode, f"Port {port} is in use" in done.stderr, "--mlflow-port" in done.stderr) == (2, True, True)


@pytest.mark.parametrize(("pool", "message"), [("cpus", "Did you mean 'cpu'?"), ("cpu", "Set PREFECT_API_URL")])
def test_a_worker_says_what_it_lacks(pool, message, write, tmp_path):
    write("pipelines.yaml", "pipelines: {a: {kernels: a.c, pool: auto}}")
    done = kernelwright("worker", pool, cwd=tmp_path, KERNELWRIGHT_HOME=str(tmp_path))
    assert (done.returncode, message in done.stderr) == (2, True)
