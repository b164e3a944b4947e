"""From a name such as `openai:gpt-5` or `replay:DIR` to a model."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernelwright import suite
from kernelwright.common.redaction import redact
from kernelwright.errors import SetupError, suggest
from kernelwright.models.command import CommandModel
from kernelwright.models.exchange import Model
from kernelwright.models.mock import MockModel
from kernelwright.models.recording import find_recording
from kernelwright.models.replay import ReplayModel

if TYPE_CHECKING:
    from kernelwright.models.provider import ProviderModel

NONE, MOCK, BUNDLED = "none", "mock", "replay:suite"
KEY_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY",),
    "google_genai": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "ollama": (),
}
_FORMS = "none, mock, replay:DIR, command:PROGRAM, llamacpp:FILE, or PROVIDER:MODEL such as openai:gpt-5"


@dataclass(frozen=True)
class ModelSettings:
    """Which model to ask, and how."""

    name: str = NONE
    folder: Path = Path()
    """What paths in `name` are relative to."""
    base_url: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """For the LangChain chat model, such as `temperature`."""
    price: tuple[float, ...] | None = None
    timeout: float = 600.0
    """Seconds of silence."""
    strict: bool = False

    @property
    def kind(self) -> str:
        return self.name.partition(":")[0]

    @property
    def label(self) -> str:
        """A name that is safe to store: a command's arguments may hold a key."""
        return self.name.split()[0] if self.kind == "command" else redact(self.name)

    @property
    def recording(self) -> Path | None:
        if self.kind != "replay":
            return None
        return suite.RECORDINGS if self.name == BUNDLED else find_recording(self.name.partition(":")[2], self.folder)

    @property
    def writes_foreign_code(self) -> bool:
        return self.name not in (NONE, MOCK, BUNDLED)


def open_model(settings: ModelSettings, needs_price: bool = False) -> Model | None:
    kind, _, rest = settings.name.partition(":")
    if settings.name in (NONE, MOCK):
        return MockModel() if kind == MOCK else None
    if not rest:
        nearest = suggest(kind, (NONE, MOCK))
        hint = nearest if nearest.startswith("Did") else f"Use {_FORMS}."
        raise SetupError(f"Unknown model '{settings.name}'.", hint)
    if recording := settings.recording:
        return ReplayModel(recording, settings.strict)
    model = CommandModel(rest, settings.timeout, settings.folder) if kind == "command" else _provider(settings)
    if needs_price and getattr(model, "price", None) is None:
        raise SetupError(
            f"The price of {settings.label} is unknown, so a budget in dollars cannot be kept.",
            "Give the model's `price` (--price IN,OUT), or budget calls or tokens instead.",
        )
    return model


def _provider(settings: ModelSettings) -> ProviderModel:
    from langchain.chat_models import init_chat_model

    from kernelwright.models.clients import address_of
    from kernelwright.models.prices import find_price
    from kernelwright.models.provider import ProviderModel

    kind, _, model = settings.name.partition(":")
    kind = {"google": "google_genai"}.get(kind, kind)
    variables = KEY_VARIABLES.get(kind, ())
    variable = next((name for name in variables if os.environ.get(name)), None)
    if variables and not variable and not settings.base_url:
        raise SetupError(f"{settings.name} needs a key.", f"Set {variables[0]}.")
    options: dict[str, Any] = {"base_url": settings.base_url} if settings.base_url else {}
    if variables and not variable:
        options["api_key"] = "unused"
    elif kind == "ollama":
        options["num_ctx"] = 32768
    try:
        if kind == "llamacpp":
            from kernelwright.models import community

            chat = community.llama_cpp(settings.folder / model, settings.options)
        else:
            chat = init_chat_model(model, model_provider=kind, **options | settings.options)
    except ImportError as error:
        package = f"langchain-{kind.replace('_', '-')}"
        hint = f"Install it: pip install {package}" if kind in KEY_VARIABLES else str(error)
        raise SetupError(f"{settings.name} needs a package that is not installed.", hint) from None
    except (ValueError, TypeError) as error:
        said = redact(str(error)).splitlines()[0][:200]
        raise SetupError(f"Cannot set up the model {settings.label}: {said}", f"Use {_FORMS}.") from None
    address = address_of(chat) if kind in KEY_VARIABLES else settings.options.get("base_url", settings.base_url)
    return ProviderModel(
        chat,
        settings.label,
        variable or next(iter(variables), None),
        find_price(kind, model, address, settings.price),
        # In this process there is no connection to lose, and a long prompt is read in silence.
        timeout=None if kind == "llamacpp" else settings.timeout,
        may_ask_for_room=settings.options.keys().isdisjoint(("max_tokens", "max_tokens_to_sample")),
    )
