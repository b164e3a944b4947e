"""Serves one module, inside the sandbox. It never sees an expected answer, and nothing that it says is a verdict.

    serve.py MODULE [--fork] [ARGUMENT...]

A request is a frame of JSON, whose `do` names a method of the module's `Service`; as many more follow as its
`frames` says. The reply is a frame of JSON, and then a frame for each buffer that the method listed under `buffers`.
With `--fork`, each worker is a new child of a parent that has only imported the libraries, so a fresh process costs
milliseconds.
"""

import importlib
import itertools
import json
import os
import sys
import types
from pathlib import Path
from typing import IO, Any

_RETIRED = 77


def reply(replies: IO[bytes], answer: dict[str, Any]) -> None:
    from kernelwright.sandbox.framing import write_frame

    buffers = answer.pop("buffers", [])
    sys.stdout.flush()
    write_frame(replies, json.dumps(answer).encode())
    while buffers:  # each is freed as soon as it is sent
        write_frame(replies, buffers.pop(0))
    replies.flush()


def serve(service: object, requests: IO[bytes], replies: IO[bytes], is_child: bool) -> None:
    from kernelwright.sandbox.framing import read_frame

    while frame := read_frame(requests):
        request = json.loads(frame)
        action = request.pop("do")
        if "frames" in request:
            request["frames"] = [bytearray(read_frame(requests)) for _ in range(request["frames"])]
        if action == "quit":
            break
        if action == "retire" and is_child:
            os._exit(_RETIRED)
        try:
            answer = getattr(service, action)(**request) or {}
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"[:4000]}
        reply(replies, answer)
    os._exit(0)  # a driver's own clean-up may hang after a fault


def serve_in_children(module: types.ModuleType, arguments: list[str], requests: IO[bytes], replies: IO[bytes]) -> None:
    import shutil

    module.preload()
    for generation in itertools.count():
        if not (child := os.fork()):
            # The reply gets us frozen, and a child can miss the thaw if that happens during its fork.
            if generation:
                reply(replies, {})
            serve(module.Service(*arguments), requests, replies, is_child=True)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status != _RETIRED:
            os._exit(status if status >= 0 else 128 - status)
        for entry in Path().iterdir():
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()


def main() -> None:
    name, *arguments = sys.argv[1:]
    # Keep a kernel's or a script's printing out of the conversation.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # The folder around the package may be the user's project, which we cannot list.
    package = sys.modules["kernelwright"] = types.ModuleType("kernelwright")
    package.__path__ = [str(Path(__file__).parent.parent)]
    module = importlib.import_module(name)
    if arguments[:1] == ["--fork"]:
        serve_in_children(module, arguments[1:], requests, replies)
    serve(module.Service(*arguments), requests, replies, is_child=False)


if __name__ == "__main__":
    main()
