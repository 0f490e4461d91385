"""Compute a model call's cost from the project's price override, or else the list price."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import translate
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from traces.dialects.types import TokenUsage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

# Published prices change at midnight or, for off-peak rates, on the half hour.
_PRICE_PERIOD_NS = 1800 * 10**9
_MAX_MODEL_NAME_LENGTH = 200


@dataclass(frozen=True, slots=True)
class TokenRates:
    """US dollars per million tokens. Cached tokens cost `input` unless they have their own rate."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    reasoning: float | None = None
    request: float = 0.0  # dollars per call

    def compute_cost(self, usage: TokenUsage) -> float:
        input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens = usage
        total = input_tokens * self.input + output_tokens * self.output
        if cache_read_tokens and self.cache_read is not None:
            total += cache_read_tokens * (self.cache_read - self.input)
        if cache_write_tokens and self.cache_write is not None:
            total += cache_write_tokens * (self.cache_write - self.input)
        if reasoning_tokens and self.reasoning is not None:
            total += reasoning_tokens * (self.reasoning - self.output)
        return total / 1e6 + self.request


# Rates with the input size above which they apply, largest first.
_Tiers = tuple[tuple[int, TokenRates], ...]


class PriceBook:
    """Prices by model. `overrides` maps names, or globs such as `llama-3*`, to custom rates."""

    def __init__(self, overrides: Mapping[str, TokenRates] | None = None) -> None:
        most_specific_first = sorted(
            (overrides or {}).items(), key=lambda item: ("*" in item[0], -len(item[0]))
        )
        self._overrides = [
            (re.compile(translate(name), re.IGNORECASE), rates)
            for name, rates in most_specific_first
        ]

    def compute_cost(
        self,
        model: str | None,
        usage: TokenUsage,
        provider: str | None = None,
        timestamp_ns: int | None = None,
    ) -> float | None:
        """Return the cost of `usage` in US dollars, or None if the price of `model` is unknown."""
        if not model or len(model) > _MAX_MODEL_NAME_LENGTH:
            return None
        for pattern, rates in self._overrides:
            if pattern.match(model):
                return rates.compute_cost(usage)
        period = (timestamp_ns or time.time_ns()) // _PRICE_PERIOD_NS
        for min_input_tokens, rates in _load_list_price_tiers(model, provider, period):
            if usage.input > min_input_tokens:
                return rates.compute_cost(usage)
        return None


LIST_PRICES = PriceBook()


@lru_cache(maxsize=8192)
def _load_list_price_tiers(model: str, provider: str | None, period: int) -> _Tiers:
    """Return the list price as floats. genai-prices' calculation is slower than span ingest."""
    model_info = _find_model(model, provider)
    if model_info is None:
        return ()
    price = model_info.get_prices(datetime.fromtimestamp(period * _PRICE_PERIOD_NS // 10**9, UTC))
    names = ("input", "output", "cache_read", "cache_write", "output_reasoning")
    columns = [getattr(price, f"{name}_mtok") for name in names]
    if columns[0] is None and columns[1] is None and any(vars(price).values()):
        return ()  # priced per second or per image, which token counts cannot give
    tier_starts = {-1} | {tier.start for column in columns for tier in getattr(column, "tiers", ())}
    tiers = []
    for start in sorted(tier_starts, reverse=True):
        input_rate, output_rate, cache_read_rate, cache_write_rate, reasoning_rate = (
            _get_tier_rate(column, start) for column in columns
        )
        request_fee = (_get_tier_rate(price.requests_kcount, start) or 0.0) / 1000
        tiers.append(
            (
                start,
                TokenRates(
                    input_rate or 0.0,
                    output_rate or 0.0,
                    cache_read_rate,
                    cache_write_rate,
                    reasoning_rate,
                    request_fee,
                ),
            )
        )
    return tuple(tiers)


def _get_tier_rate(price: Any, tokens: int) -> float | None:
    if price is None:
        return None
    if not hasattr(price, "tiers"):
        return float(price)
    return float(
        next((tier.price for tier in reversed(price.tiers) if tier.start <= tokens), price.base)
    )


@lru_cache(maxsize=2048)
def _find_model(model: str, provider: str | None) -> ModelInfo | None:
    """Look up `model` under `provider`, then its `provider/` prefix, then its vendor."""
    from genai_prices.data_snapshot import find_provider_by_id, get_snapshot

    providers = get_snapshot().providers
    model = model.lower()
    prefix, _, bare_name = model.rpartition("/")
    provider_ids = [provider, provider.split(".")[0]] if provider else []
    candidates = [(find_provider_by_id(providers, name), model) for name in provider_ids]
    if prefix:
        candidates.append((find_provider_by_id(providers, prefix.split("/")[0]), bare_name))
    candidates += [
        (entry, bare_name)
        for entry in providers
        if entry.model_match and entry.model_match.is_match(bare_name)
    ]
    candidates += [
        (entry, bare_name)
        for entry in providers
        if entry.id == "openai" and "text-embedding" in bare_name
    ]
    for candidate, name in candidates:
        if candidate and (model_info := candidate.find_model(name, all_providers=providers)):
            return model_info
    return None
