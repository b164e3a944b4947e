import os
import signal
import sys

import psutil
import pytest

from kernelwright.tracking.courier import courier

ERRANDS = """
import os, signal, time
from kernelwright.tracking.courier import errand

@errand
def where():
    return os.getpid(), os.environ.get("SET_LATE")

@errand
def fail():
    raise KeyError("no such run")

@errand
def interrupt(process):
    os.kill(process, signal.SIGINT)
    time.sleep(60)
"""


@pytest.fixture
def errands(write, tmp_path, monkeypatch):
    write("errands.py", ERRANDS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.syspath_prepend(tmp_path)
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "mlflow", raising=False)
        started = courier()
        started.__enter__()
    yield __import__("errands")
    started.__exit__(None, None, None)


def test_errands_run_in_the_courier_until_it_dies(errands, monkeypatch):
    monkeypatch.setenv("SET_LATE", "yes")
    process, seen = errands.where()
    assert (process != os.getpid(), seen) == (True, "yes")
    with pytest.raises(RuntimeError, match="no such run"):
        errands.fail()

    os.kill(process, signal.SIGKILL)

    assert errands.where()[0] == os.getpid()


def test_after_ctrl_c_no_errand_gets_the_answer_to_another(errands):
    process, before = errands.where()[0], signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            errands.interrupt(os.getpid())
    finally:
        signal.signal(signal.SIGINT, before)

    assert (errands.where()[0], psutil.pid_exists(process)) == (os.getpid(), False)
