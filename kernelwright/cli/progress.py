"""Live progress on stderr, from the package's log."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from kernelwright.redaction import redact

_REDRAW_SECONDS = 0.2


def printable(text: str) -> str:
    """A model's or a kernel's words must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in redact(text))


class _Progress(logging.Handler):
    def __init__(self, live: Live) -> None:
        super().__init__()
        self._live, self._drawn = live, 0.0

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "transient", False):
            if self._live.console.is_terminal and time.monotonic() - self._drawn > _REDRAW_SECONDS:
                self._live.update(Text(f"  {printable(record.getMessage())} ...", "dim", no_wrap=True), refresh=True)
                self._drawn = time.monotonic()
        elif record.levelno >= logging.INFO:
            heading, text = getattr(record, "heading", False), printable(record.getMessage())
            style = "bold" if heading else "yellow" if record.levelno > logging.INFO else ""
            self._live.update("")
            self._live.console.print(Text(text if heading else f"  {text}", style), soft_wrap=True)
            self._drawn = 0.0


@contextmanager
def live_progress() -> Iterator[None]:
    log = logging.getLogger("kernelwright")
    # Redrawn only on news: a ticking thread would take time from the kernels that we time.
    live = Live("", console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)
    handler = _Progress(live)
    log.setLevel(logging.DEBUG)
    log.propagate = False
    log.addHandler(handler)
    try:
        with live:
            yield
    finally:
        log.removeHandler(handler)
