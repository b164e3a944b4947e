"""A program as a model: messages as JSON on its stdin, the reply on its stdout."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from kernelwright.common.disk import require_room, scratch_root
from kernelwright.common.limits import limit
from kernelwright.errors import ModelError, ModelOutageError, SetupError
from kernelwright.models.call import Call, current_call
from kernelwright.models.exchange import Reply, Request


class CommandModel:
    """A program that reads a conversation and prints a reply."""

    def __init__(self, command: str, seconds: float, folder: Path) -> None:
        """The program is the user's own, so it runs unconfined, in `folder`. No shell reads `command`."""
        try:
            words = [command] if os.path.isfile(folder / command) else shlex.split(command)
        except ValueError as error:
            raise SetupError(f"Cannot read the model's command: {error}.", "Check its quotes.") from None
        program = words and (shutil.which(folder.absolute() / words[0]) or shutil.which(words[0]))
        if not program:
            raise SetupError(
                f"The model's program '{' '.join(words[:1])}' is missing or not executable.",
                "Name it with its interpreter, as in 'command:python3 model.py'.",
            )
        self._words, self._seconds, self._folder = [program, *words[1:]], seconds, folder
        self._name = f"command:{Path(program).name}"  # its arguments may hold a key

    def ask(self, request: Request) -> Reply:
        started, call = time.monotonic(), current_call.get() or Call()
        with tempfile.TemporaryFile() as asked, tempfile.TemporaryFile() as said, tempfile.TemporaryFile() as errors:
            asked.write(json.dumps([asdict(message) for message in request.messages]).encode())
            asked.seek(0)
            try:
                process = subprocess.Popen(
                    self._words, stdin=asked, stdout=said, stderr=errors, cwd=self._folder, process_group=0
                )
            except OSError as error:
                raise SetupError(f"Cannot start {self._name}: {error.strerror}.", "Check its #! line.") from None
            # What the program has paid for is unknown, so a failure counts as a call.
            call.spent = lambda: Reply("", self._name, seconds=time.monotonic() - started)
            call.at_end(lambda: _kill(process))
            try:
                status = self._wait(process, said.fileno())
            finally:
                call.end()
                process.wait()
            require_room(scratch_root())  # or else its reply may be cut short, and the failure is not the model's
            if status:
                errors.seek(max(0, errors.tell() - 300))
                last_line = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise ModelOutageError(f"{self._name} ended with status {status}. {last_line}".strip())
            said.seek(0)
            return Reply(said.read().decode("utf-8-sig", "replace"), self._name, seconds=time.monotonic() - started)

    def _wait(self, process: subprocess.Popen[bytes], output_fd: int) -> int:
        most, size, last_heard = limit("REPLY_BYTES"), 0, time.monotonic()
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
            if (now := os.fstat(output_fd).st_size) > size:
                size, last_heard = now, time.monotonic()
            if size > most.value:
                raise ModelError(f"The reply of {self._name} is over {most}.", most.hint)
            if process.returncode is not None:
                return process.returncode
            if time.monotonic() - last_heard > self._seconds:
                raise ModelOutageError(f"{self._name} was silent for {self._seconds:g} s.")


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
