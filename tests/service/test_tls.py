"""A real Prefect server behind a proxy that adds TLS, with a certificate that no authority has signed."""

import selectors
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from support import PREFIX, PREFIX_INPUTS, kernelwright

from kernelwright.errors import SetupError
from kernelwright.flows.server import require_reachable

pytestmark = pytest.mark.xdist_group("flows")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    path = tmp_path_factory.mktemp("tls") / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", path.with_suffix(".key"), "-out", path]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    return path


@pytest.fixture(scope="module")
def secured(prefect_api, certificate):
    """The variables that name the server, and sign in to it."""
    from prefect.settings import get_current_settings

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))

    class Proxy(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as outer,
                socket.create_connection(("127.0.0.1", urlsplit(prefect_api).port)) as inner,
                selectors.DefaultSelector() as ready,
            ):
                ready.register(outer, selectors.EVENT_READ, inner)
                ready.register(inner, selectors.EVENT_READ, outer)
                while data := (key := ready.select()[0][0]).fileobj.recv(2**16):
                    key.data.sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield {
            "PREFECT_API_URL": f"https://127.0.0.1:{proxy.server_address[1]}/api",
            "PREFECT_API_AUTH_STRING": get_current_settings().api.auth_string.get_secret_value(),
        }
        proxy.shutdown()


def reach(secured, **settings):
    import prefect.settings

    with prefect.settings.temporary_settings({getattr(prefect.settings, name): v for name, v in settings.items()}):
        require_reachable(secured["PREFECT_API_URL"])


def test_a_server_is_trusted_only_as_prefects_settings_say(secured, certificate, write):
    reach(secured, PREFECT_API_SSL_CERT_FILE=str(certificate))
    reach(secured, PREFECT_API_TLS_INSECURE_SKIP_VERIFY=True)
    with pytest.raises(SetupError, match=r"(?s)CERTIFICATE_VERIFY_FAILED.*Set PREFECT_API_SSL_CERT_FILE"):
        reach(secured)
    for path in (write("notes.pem", "no certificate"), certificate.with_name("missing.pem")):
        with pytest.raises(SetupError, match=rf"(?s)Cannot read certificates from .*{path.name}.*SSL_CERT_FILE"):
            reach(secured, PREFECT_API_SSL_CERT_FILE=str(path))


@pytest.mark.soak
def test_a_run_and_the_doctor_honour_the_certificate_file(secured, certificate, write, prefect):
    environment = secured | {"PREFECT_API_SSL_CERT_FILE": str(certificate)}
    source, inputs = write("prefix.c", PREFIX), write("inputs.py", PREFIX_INPUTS)

    (result,) = kernelwright("tune", source, "--inputs", inputs, "--json", **environment).json["results"]

    assert prefect.read_flow_run(result["flow_run_id"]).state.is_completed()
    assert f"{urlsplit(secured['PREFECT_API_URL']).netloc} answers" in kernelwright("doctor", **environment).stdout


def test_a_worker_finds_the_certificate_in_the_users_profile(secured, certificate, start, write, tmp_path):
    write(".prefect/profiles.toml", f'active = "lab"\n[profiles.lab]\nPREFECT_API_SSL_CERT_FILE = "{certificate}"\n')
    environment = secured | {"HOME": str(tmp_path), "MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/mlflow.db"}
    pipelines = {"default": {"kernels": "prefix.c", "pool": "secured"}}

    worker = start(tmp_path / "project", {"prefix.c": PREFIX}, pipelines, "worker", "secured", **environment)

    assert (worker.await_ready().interrupt(), worker.process.returncode) == ([], 0)
