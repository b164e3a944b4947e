"""Live progress on stderr, from the package's log."""

from __future__ import annotations

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kernelwright.common.redaction import redact

_REDRAW_SECONDS = 0.2
_QUIET_SECONDS = 4.0


def printable(text: str) -> str:
    """A model's or a kernel's words must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in redact(text))


class _Progress(logging.Handler):
    """Prints each message. A transient one is the step under way, which is shown whenever nothing else has been."""

    def __init__(self, say: Callable[[str, str], None], show: Callable[[str], None] | None, min_level: int) -> None:
        """`say` prints a line in a style. `show` draws the step in place, on a terminal."""
        super().__init__()
        self._say, self._show, self._min_level = say, show, min_level
        self._step, self._drawn = "starting", 0.0
        self._started = self._heard = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "transient", False):
            self._step = printable(record.getMessage())
            if self._show and time.monotonic() - self._drawn > _REDRAW_SECONDS:
                self._repeat_step()
        elif record.levelno >= self._min_level:
            heading, text = getattr(record, "heading", False), printable(record.getMessage())
            style = "bold" if heading else "yellow" if record.levelno > logging.INFO else ""
            self._say(text if heading else f"  {text}", style)
            self._step, self._drawn, self._heard = "working", 0.0, time.monotonic()

    def break_silences(self, done: threading.Event) -> None:
        """It wakes once in a few seconds at most, which no timing notices."""
        while not done.wait(self._heard + _QUIET_SECONDS - time.monotonic()):
            if time.monotonic() >= self._heard + _QUIET_SECONDS:
                self._repeat_step()

    def _repeat_step(self) -> None:
        self._drawn = self._heard = time.monotonic()
        text = f"  {self._step} ... ({self._heard - self._started:.0f} s)"
        if self._show:
            self._show(text)
        else:
            self._say(text, "dim")


@contextmanager
def live_progress(may_idle: bool = False) -> Iterator[None]:
    """For a service, which `may_idle`, silence is no news."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    # Redrawn only on news: a ticking thread would take time from the kernels that we time.
    live = Live("", console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)

    def say(text: str, style: str) -> None:
        live.update("")
        live.console.print(Text(text, style), soft_wrap=True)

    def show(text: str) -> None:
        live.update(Text(text, "dim", no_wrap=True), refresh=True)

    with live, _listening(_Progress(say, show if live.console.is_terminal else None, logging.INFO), may_idle):
        yield


@contextmanager
def heartbeat() -> Iterator[None]:
    """For a command that is mostly over in a moment: only warnings, and a line when it takes longer."""
    with _listening(_Progress(lambda text, _: print(text.strip(), file=sys.stderr), None, logging.WARNING)):
        yield


@contextmanager
def _listening(progress: _Progress, may_idle: bool = False) -> Iterator[None]:
    log, done = logging.getLogger("kernelwright"), threading.Event()
    level, propagated = log.level, log.propagate
    log.setLevel(logging.DEBUG)
    log.propagate = False
    log.addHandler(progress)
    if may_idle:
        done.set()
    (beat := threading.Thread(target=progress.break_silences, args=(done,), daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        beat.join()
        log.removeHandler(progress)
        log.setLevel(level)
        log.propagate = propagated
