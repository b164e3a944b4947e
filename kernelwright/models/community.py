"""All that we use of langchain-community, which is being retired: llama.cpp, in this process."""

from __future__ import annotations

import atexit
import ctypes
import importlib.util
import io
import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGenerationChunk
from pydantic import PrivateAttr, ValidationError

from kernelwright.errors import ModelError, SetupError, suggest
from kernelwright.models.call import current_call

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from langchain_community.chat_models.llamacpp import ChatLlamaCpp

log = logging.getLogger(__name__)

_CONTEXT_TOKENS = 16384
_DEFAULTS = {
    "max_tokens": 4096,
    "verbose": False,
    # 0 is the file's own. LangChain's values are Llama 2's, with which later models lose the thread of a long prompt.
    "rope_freq_base": 0.0,
    "rope_freq_scale": 0.0,
    # llama.cpp's own. LangChain reads a prompt 8 tokens at a time, and penalises repeats, which code is full of.
    "n_batch": 512,
    "repeat_penalty": 1.0,
}
_GIVE_A_FILE = "Give the path of a GGUF file: llamacpp:model.gguf."


class _Turns:
    """llama.cpp has one context for all requests. Each has it until its call ends, even in the middle of a prompt."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stop = ctypes.create_string_buffer(2)
        atexit.register(self._close)

    @contextmanager
    def take(self, context: Any) -> Iterator[None]:
        binding = importlib.import_module("llama_cpp")
        with self._lock:
            stop = self._stop = ctypes.create_string_buffer(2)
            # It is asked after every operation, where a callback in Python would wait for the GIL.
            is_set = ctypes.cast(ctypes.CDLL(None).strlen, binding.ggml_abort_callback)
            binding.llama_set_abort_callback(context, is_set, stop)
            if call := current_call.get():
                call.at_end(lambda: ctypes.memset(stop, 1, 1))
            yield

    def _close(self) -> None:
        """A process that exits while llama.cpp computes crashes."""
        ctypes.memset(self._stop, 1, 1)
        self._lock.acquire()


class _LlamaCppChat(ChatLlamaCpp):
    """Answers one request at a time, and counts the tokens of a stream."""

    _turns: _Turns = PrivateAttr(default_factory=_Turns)

    def _stream(self, *arguments: Any, **options: Any) -> Iterator[ChatGenerationChunk]:
        with self._turns.take(self.client.ctx):
            try:
                yield from self._with_usage(super()._stream(*arguments, **options))
            except (ValueError, RuntimeError, TemplateError) as error:  # none of which another try would mend
                hint = "Raise `n_ctx` in the model's `options`." if "context window" in str(error) else ""
                raise ModelError(f"{Path(self.model_path).name} cannot answer: {error}.", hint) from None

    def _with_usage(self, chunks: Iterator[ChatGenerationChunk]) -> Iterator[ChatGenerationChunk]:
        """The context holds the prompt, and each token of the reply but the latest."""
        taken = 0
        for chunk in chunks:
            taken = taken or self.client.n_tokens
            yield chunk
        total = self.client.n_tokens + 1
        usage = UsageMetadata(input_tokens=taken, output_tokens=total - taken, total_tokens=total)
        yield ChatGenerationChunk(message=AIMessageChunk(content="", usage_metadata=usage))


def llama_cpp(path: Path, options: dict[str, Any]) -> BaseChatModel:
    if not path.is_file():
        raise SetupError(f"There is no model file {path}.", _GIVE_A_FILE)
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise SetupError(f"{path} is not a GGUF file.", _GIVE_A_FILE)
    known = sorted(ChatLlamaCpp.model_fields.keys() - {"client", "model_path"})
    if unknown := next((name for name in options if name not in known), None):
        raise SetupError(f"llama.cpp has no option '{unknown}'.", suggest(unknown, known))
    if importlib.util.find_spec("llama_cpp") is None:
        raise SetupError("In-process models need llama-cpp-python.", "Install it: pip install llama-cpp-python")
    with redirect_stderr(io.StringIO()):  # without the weights, llama.cpp warns of a context of 0
        facts = _load(path, {"vocab_only": True, "verbose": False}).client.metadata
    # Past the length that it was trained on, a model writes nonsense where we would rather hear of an overflow.
    trained = int(facts.get(f"{facts.get('general.architecture')}.context_length", _CONTEXT_TOKENS))
    chat = _load(path, {**_DEFAULTS, "n_ctx": min(trained, _CONTEXT_TOKENS), **options, "streaming": True})
    if not chat.verbose:  # it would print a line whenever a request is stopped
        logging.getLogger("llama-cpp-python").setLevel(logging.CRITICAL)
    if "tokenizer.chat_template" not in facts and "chat_format" not in chat.model_kwargs:
        log.warning("%s has no chat template, so Llama 2's is used. An instruction-tuned model has its own.", path.name)
    return chat


def _load(path: Path, options: dict[str, Any]) -> _LlamaCppChat:
    try:
        return _LlamaCppChat(model_path=str(path), **options)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"]:
            raise SetupError(f"The option '{first['loc'][0]}' of llama.cpp is wrong: {first['msg']}.") from None
        raise SetupError(
            f"llama.cpp cannot load {path}: {first['msg'].rpartition('Received error ')[2]}",
            "Check that the file is whole, that llama-cpp-python is as new as the model, and that memory suffices.",
        ) from None
