"""All that we use of langchain-community, which is being retired: llama.cpp and a table of prices."""

from __future__ import annotations

import importlib
import importlib.util
import warnings
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel

from kernelwright.errors import SetupError
from kernelwright.models.provider import Price

_CONTEXT_TOKENS, _REPLY_TOKENS = 16384, 4096


def llama_cpp(path: Path, options: dict[str, Any]) -> BaseChatModel:
    if importlib.util.find_spec("llama_cpp") is None:
        raise SetupError("In-process models need llama-cpp-python.", "Install it: pip install llama-cpp-python")
    if not path.is_file():
        raise SetupError(f"There is no model file {path}.", "Give the path of a GGUF file: llamacpp:model.gguf.")
    options = {"n_ctx": _CONTEXT_TOKENS, "max_tokens": _REPLY_TOKENS, "verbose": False, "streaming": False, **options}
    chat: BaseChatModel = _module("chat_models.llamacpp").ChatLlamaCpp(model_path=str(path), **options)
    return chat


def listed_price(provider: str, model: str) -> Price | None:
    """The table's own functions say 0 for a model that they do not know."""
    per_thousand = _module("callbacks.openai_info").MODEL_COST_PER_1K_TOKENS if provider == "openai" else {}
    if model in per_thousand and f"{model}-completion" in per_thousand:
        return Price(1e3 * per_thousand[model], 1e3 * per_thousand[f"{model}-completion"])
    return None


def _module(name: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return importlib.import_module(f"langchain_community.{name}")
