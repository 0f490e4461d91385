from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from traces.cost_calculation import LIST_PRICES, PriceBook, TokenRates
from traces.dialects.types import TokenUsage

RATES = TokenRates(input=10, output=50, cache_read=1, cache_write=12.5)


def test_input_rate_applies_only_to_uncached_tokens():
    cost = RATES.compute_cost(TokenUsage(130213, 0, 128955, 1253))

    assert cost * 1e6 == pytest.approx(5 * 10 + 128955 * 1 + 1253 * 12.5)


def test_reasoning_tokens_are_not_billed_twice():
    assert RATES.compute_cost(TokenUsage(0, 1000, reasoning=800)) == RATES.compute_cost(
        TokenUsage(0, 1000)
    )


def test_cached_tokens_default_to_input_rate():
    assert TokenRates(10, 50).compute_cost(TokenUsage(1000, 0, 900)) == pytest.approx(0.01)


@pytest.mark.parametrize("model", ["house-7b", "", None, "gpt-4o" + "x" * 500])
def test_unknown_model_has_no_cost(model):
    assert LIST_PRICES.compute_cost(model, TokenUsage(100, 10), "openai") is None


def test_most_specific_override_applies_even_if_zero():
    price_book = PriceBook(
        {"*": TokenRates(3, 3), "house-*": TokenRates(2, 2), "House-7B": TokenRates(0, 0)}
    )

    costs = [
        price_book.compute_cost(model, TokenUsage(10**6))
        for model in ("house-7b", "house-70b", "gpt-4o")
    ]

    assert costs == [0, 2, 3]


@pytest.mark.parametrize(
    ("model", "provider"),
    [("GPT-4o", None), ("openai/gpt-4o", None), ("gpt-4o", "openai.chat"), ("gpt-4o", "strands")],
)
def test_model_lookup_accepts_provider_name_variants(model, provider):
    assert LIST_PRICES.compute_cost(model, TokenUsage(10**5), provider) == pytest.approx(0.25)


@pytest.mark.parametrize(
    "usage", [TokenUsage(3000, 500, 1000, 200, 100), TokenUsage(900_000, 50, 300_000)]
)
@pytest.mark.parametrize("hour", [3, 20])
def test_cached_rates_match_genai_prices_for_every_model(usage, hour):
    timestamp = datetime(2026, 10, 1, hour, 10, tzinfo=UTC)
    counts = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        output_reasoning_tokens=usage.reasoning,
    )
    compared_count = 0
    for provider in get_snapshot().providers:
        for model in provider.models:
            actual = LIST_PRICES.compute_cost(
                model.id, usage, provider.id, int(timestamp.timestamp()) * 10**9
            )
            if actual is not None and provider.find_model(model.id) is model:
                expected = model.get_prices(timestamp).calc_price(counts)["total_price"]
                assert actual == pytest.approx(float(expected)), (provider.id, model.id)
                compared_count += 1
    assert compared_count > 1000
