"""What a call costs: at the price that the user gives, or at the one that genai-prices ships with."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from kernelwright.errors import InputError

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")
_MAX_RATE = 1e9
_SELLERS = {
    "anthropic_bedrock": "aws",
    "azure_ai": "azure",
    "azure_openai": "azure",
    "bedrock_mantle_anthropic": "aws",
    "bedrock_mantle_openai": "aws",
    "google_anthropic_vertex": "google",
}
"""LangChain's names that hold a model maker's, though the bill comes from a cloud."""
_RELEASE = re.compile(r"([-@]\d{8}|-\d{4}-\d\d-\d\d|-\d\d-\d\d(\d\d)?|-0\d\d|-latest|-preview|-v\d+(:\d+)?)+$")


@dataclass(frozen=True)
class Price:
    """One model's rates, which may depend on the date, the prompt's length and the service tier."""

    model: ModelInfo
    seller: Provider

    def dollars(self, usage: Mapping[str, Any], metadata: Mapping[str, Any] | None = None) -> float | None:
        """Takes a LangChain message's `usage_metadata` and `response_metadata`. None if there are no counts."""
        from genai_prices import Usage

        if usage.get("input_tokens") is None or usage.get("output_tokens") is None:
            return None
        said = {**(metadata or {}), **((metadata or {}).get("usage") or {})}
        tier = {key: said[key] for key in ("service_tier", "speed") if isinstance(said.get(key), str)}
        return float(self.model.calc_price(Usage(**_counts(usage)), self.seller, price_context=tier).total_price)


def find_price(
    provider: str, model: str, base_url: str | None = None, given: Sequence[float] | None = None
) -> Price | None:
    """None where it is unknown. `provider` is LangChain's name, and `given` is what `read_price` returns."""
    if given:
        return _flat(given)
    if provider == "llamacpp" or (provider == "ollama" and not _is_ollama_cloud(model, base_url)):
        return _flat((0, 0))
    return _listed(provider, model.lower().removeprefix("models/"), base_url)


def read_price(given: str | Sequence[float]) -> tuple[float, ...]:
    """Dollars per million tokens of input, output, and optionally cached input and cache writes."""
    try:
        parts = given.split(",") if isinstance(given, str) else list(given)
        rates = tuple(float(part.strip().removeprefix("$") if isinstance(part, str) else part) for part in parts)
    except (TypeError, ValueError, OverflowError):
        rates = ()
    if not 2 <= len(rates) <= len(_RATES) or not all(0 <= rate < _MAX_RATE for rate in rates):
        raise InputError(
            f"{repr(given)[:60]} is not a price.",
            "Give the dollars per million tokens of input and of output, as in 1.25,10. "
            "A third number is for cached input, and a fourth for cache writes. None may be negative.",
        )
    return rates


def _flat(rates: Sequence[float]) -> Price:
    from genai_prices.types import ClauseEquals, ModelInfo, ModelPrice, Provider

    prices = ModelPrice(**{name: Decimal(str(rate)) for name, rate in zip(_RATES, rates, strict=False)})
    return Price(ModelInfo("given", ClauseEquals("given"), prices=prices), Provider("given", "given", ""))


def _listed(provider: str, name: str, base_url: str | None) -> Price | None:
    from genai_prices.data_snapshot import get_snapshot

    seller_id = None if base_url else _SELLERS.get(provider, provider)
    try:
        seller, model = get_snapshot().find_provider_model(name, None, seller_id, base_url)
    except LookupError:
        return None
    if (base_url and not _is_at(seller, base_url)) or _is_lookalike(model, name):
        return None
    # An entry without rates would come to 0 dollars, whether it is free or sold by the hour.
    rates = model.get_prices(datetime.now(UTC))
    return Price(model, seller) if (rates.input_mtok and rates.output_mtok) or name.endswith(":free") else None


def _is_at(seller: Provider, base_url: str) -> bool:
    """The list matches an address by its start, which takes `api.openai.com.example.org` for OpenAI."""
    found, host = re.match(seller.api_pattern, base_url), urlsplit(base_url).hostname or ""
    return found is not None and (host in found[0] or found[0] == f"https://{host.rpartition('.')[0]}.")


def _is_lookalike(model: ModelInfo, name: str) -> bool:
    """The list matches many names by their start, which gives `claude-opus-4-10` the price of `claude-opus-4-1`."""
    if name == model.id.lower() or name.startswith("ft:"):
        return False
    stem = _RELEASE.sub("", name)
    return model.is_match(stem[:-1]) and model.is_match(stem + "?")


def _is_ollama_cloud(model: str, base_url: str | None) -> bool:
    return model.endswith((":cloud", "-cloud")) or urlsplit(base_url or "").hostname == "ollama.com"


def _counts(usage: Mapping[str, Any]) -> dict[str, int]:
    """To both libraries, the input includes what was cached, and the output includes the reasoning."""

    def detail(side: str, *endings: str) -> int:
        # Under a service tier, OpenAI's keys are `flex_cache_read` and the like.
        details = usage.get(f"{side}_token_details") or {}
        return sum(max(0, count or 0) for key, count in details.items() if key.endswith(endings))

    for_an_hour = detail("input", "ephemeral_1h_input_tokens")
    written = max(detail("input", "cache_creation"), detail("input", "ephemeral_5m_input_tokens") + for_an_hour)
    read, reasoning = detail("input", "cache_read"), detail("output", "reasoning")
    taken = max(usage["input_tokens"], read + written)
    # Some compatible servers leave the reasoning out of the output, and have it only in the total.
    given = max(usage["output_tokens"], (usage.get("total_tokens") or 0) - taken, reasoning)
    return {
        "input_tokens": taken,
        "cache_read_tokens": read,
        "cache_write_tokens": written,
        "cache_write_1h_tokens": for_an_hour,
        "output_tokens": given,
        "output_reasoning_tokens": reasoning,
    }
