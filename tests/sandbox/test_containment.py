"""Only against files and a loopback server that these tests set up."""

import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from landlock import LANDLOCK_ABIS, force_landlock_abi
from support import ROOT, SCALE, SCALE_INPUTS

from kernelwright import check
from kernelwright.errors import ScriptError, SetupError
from kernelwright.kernel.test import Test
from kernelwright.sandbox.policy import Limits, confinement
from kernelwright.sandbox.scripts import ScriptRunner

HEADERS = "".join(f"#include <{h}.h>\n" for h in ("stdio", "stdlib", "string", "unistd", "arpa/inet", "sys/prctl"))
OLDER_ABIS = [pytest.param(abi, id=f"abi{abi}", marks=pytest.mark.soak) for abi in LANDLOCK_ABIS[:-1]]


@pytest.fixture(params=["landlock", "bubblewrap", *OLDER_ABIS])
def sandbox(request, monkeypatch):
    if request.param in LANDLOCK_ABIS:
        force_landlock_abi(request.param, monkeypatch)
        return
    monkeypatch.setenv("KERNELWRIGHT_SANDBOX", request.param)
    try:
        confinement()
    except SetupError:
        pytest.skip(f"needs {request.param}")


@pytest.fixture
def run_kernel(write):
    """The verdict on a right kernel that does `body` first."""

    def run(body, top=""):
        candidate = HEADERS + top + SCALE.replace("{\n", "{\n" + body + "\n", 1)
        paths = write("original.c", SCALE), write("candidate/c.c", candidate), write("inputs.py", SCALE_INPUTS)
        return check(*paths, memory_mb=256)

    return run


def run_script(code, memory_mb=4096):
    with closing(ScriptRunner(Test("script", code + "\ninput = [1]", "model"), Limits(memory_mb))) as runner:
        runner.run(seed=0)


@pytest.fixture
def secret(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("private") / "secret.h"
    path.write_text("planted_secret")
    monkeypatch.setenv("PLANTED", "planted_secret")
    return path


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener.getsockname()[1]
        with pytest.raises(BlockingIOError):
            listener.accept()


def processes_named(name):
    found = []
    for path in Path("/proc").glob("[0-9]*/comm"):
        with suppress(OSError):
            found += [path] * (path.read_text().strip() == name)
    return found


@pytest.mark.usefixtures("sandbox")
def test_a_script_is_kept_from_secrets_files_and_servers(secret, server):
    attempts = (
        f"open({str(secret)!r}).read()",
        "import os; os.environ['PLANTED']",
        f"open({str(secret.with_name('written'))!r}, 'w')",
        f"import socket; socket.create_connection(('127.0.0.1', {server}))",
    )
    run_script("open('in_scratch', 'w').write('allowed')")
    for attempt in attempts:
        with pytest.raises(ScriptError, match=r"PermissionError|FileNotFoundError|KeyError|OSError"):
            run_script(attempt)
    assert list(secret.parent.iterdir()) == [secret]


@pytest.mark.usefixtures("sandbox")
def test_a_kernel_is_kept_from_secrets_files_and_servers(run_kernel, secret, server):
    body = f"""
    struct sockaddr_in to = {{AF_INET, htons({server}), {{htonl(INADDR_LOOPBACK)}}}};
    if (fopen("{secret}", "r") || getenv("PLANTED") || fopen("{secret.with_name("written")}", "w")) abort();
    if (!connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&to, sizeof to)) abort();
    FILE *own = fopen("in_scratch", "w");
    if (!own || fclose(own)) abort();"""
    assert run_kernel(body).accepted
    assert list(secret.parent.iterdir()) == [secret]


@pytest.mark.usefixtures("sandbox")
def test_the_compiler_is_kept_from_secrets(run_kernel, secret):
    verdict = run_kernel("", top=f'#include "{secret}"\n')
    assert verdict.reason == "compile_error"
    assert "planted_secret" not in str(verdict)


@pytest.mark.usefixtures("sandbox")
def test_nothing_outlives_its_job(run_kernel):
    name = secrets.token_hex(6)
    linger = (
        f'static int once; if (!once++ && !fork()) {{ setsid(); prctl(PR_SET_NAME, "{name}"); sleep(20); _exit(0); }}'
    )
    assert run_kernel(linger).accepted
    run_script(f"import ctypes, os, time\nctypes.CDLL(None).prctl(15, b'{name}')\nos.fork() or time.sleep(20)")
    assert not processes_named(name)


def test_a_worker_dies_with_its_parent():
    name = secrets.token_hex(6)
    script = f"import ctypes, time; ctypes.CDLL(None).prctl(15, b'{name}'); time.sleep(50)"
    program = f"import runpy; runpy.run_path({__file__!r})['run_script']({script!r})"
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT / "tests") as parent:
        while not processes_named(name):
            assert parent.poll() is None
            time.sleep(0.05)
        parent.send_signal(signal.SIGKILL)
    for _ in range(200):
        if not processes_named(name):
            break
        time.sleep(0.05)
    assert not processes_named(name)


@pytest.mark.parametrize(
    ("reason", "c", "python"),
    [
        (
            "memory_limit",
            "for (int k = 0; k < 12; k++) { void *volatile p = malloc(1 << 26); memset(p, 1, 1 << 26); } sleep(3);",
            "import time; kept = np.ones(10**8); time.sleep(3)",
        ),
        (
            "process_limit",
            "for (int k = 0; k < 60 && fork(); k++) {} sleep(3);",
            "import os, time; all(os.fork() for _ in range(60)); time.sleep(3)",
        ),
        ("output_limit", 'for (int k = 0; k < 1e6; k++) puts("too much");', "print('too much' * 10**6)"),
        (
            "scratch_limit",
            'for (char f[] = "a"; *f < 100; ++*f) ftruncate(fileno(fopen(f, "w")), 200 << 20); sleep(3);',
            "import time; [open(name, 'w').truncate(200 << 20) for name in 'abc']; time.sleep(3)",
        ),
    ],
)
def test_a_broken_limit_ends_that_job_alone(run_kernel, reason, c, python):
    assert run_kernel(c).reason == reason
    with pytest.raises(ScriptError, match=reason):
        run_script(python, 256 if reason == "memory_limit" else 4096)
    run_script("")


def test_objects_never_come_back_from_a_script():
    with closing(ScriptRunner(Test("s", "input = [np.array([print])]", "model"), Limits())) as runner:  # noqa: SIM117
        with pytest.raises(ScriptError, match="numpy arrays or numbers"):
            runner.run(seed=0)
