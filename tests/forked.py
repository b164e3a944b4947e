"""The target of a forked run. A test's own module cannot be imported by name."""

import io
import os
import signal
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout

TRACEBACK = 99


def command_in(environment, words):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    os.environ.clear()
    os.environ.update(environment)
    from kernelwright.cli import app

    # pytest captures into files, which a full disk would refuse.
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        try:
            app(words)
        except Exception:
            traceback.print_exc(file=sys.__stderr__)
            os._exit(TRACEBACK)
