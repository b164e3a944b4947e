"""Serves one driver, inside the sandbox. It never sees an expected answer, and nothing that it says is a verdict.

    runner.py MODULE ARENA_FD [fork]

Each line on stdin is a JSON request, whose `do` names a method of the module's `Driver`. A reply is
a length and that much JSON. With `fork`, each worker is a new child of a parent that has only
imported the libraries, so a fresh process costs milliseconds.
"""

import importlib
import itertools
import json
import os
import shutil
import sys
import types
from pathlib import Path
from typing import Any

_RETIRED = 77


def reply(fd: int, message: dict[str, Any]) -> None:
    encoded = json.dumps(message).encode()
    with open(fd, "wb", closefd=False) as replies:
        replies.write(len(encoded).to_bytes(8, "little") + encoded)


def serve(module: types.ModuleType, arena_fd: int, requests: int, replies: int, is_child: bool) -> None:
    driver = module.Driver(arena_fd)
    for line in os.fdopen(requests, "rb"):
        request = json.loads(line)
        action = request.pop("do")
        if action == "quit":
            break
        if action == "retire" and is_child:
            os._exit(_RETIRED)
        try:
            answer = getattr(driver, action)(**request) or {}
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"[:4000]}
        reply(replies, answer)
    os._exit(0)  # a driver's own clean-up may hang after a fault


def main() -> None:
    name, arena_fd, *options = sys.argv[1:]
    # Keep a kernel's printing out of the conversation.
    requests, replies = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    package = sys.modules["drivers"] = types.ModuleType("drivers")
    package.__path__ = [str(Path(__file__).parent)]
    module = importlib.import_module(f"drivers.{name}")
    if "fork" not in options:
        serve(module, int(arena_fd), requests, replies, is_child=False)
    module.preload()
    for generation in itertools.count():
        if not (child := os.fork()):
            # The reply gets us frozen, and a child can miss the thaw if that happens during its fork.
            if generation:
                reply(replies, {})
            serve(module, int(arena_fd), requests, replies, is_child=True)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status != _RETIRED:
            os._exit(status if status >= 0 else 128 - status)
        for entry in Path().iterdir():
            shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()


if __name__ == "__main__":
    main()
