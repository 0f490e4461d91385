"""Load a project's price overrides and masking rules, for ingest and for readers."""

from functools import lru_cache
from typing import NamedTuple

import orjson

from traces.cost_calculation import PriceBook, TokenRates
from traces.masking.text import Masker
from traces.storage.sql import SqlStatement, encode_bigint, execute_prepared

CONFIG_QUERY = """
    SELECT (SELECT json_object_agg(
                model, json_build_array(input, output, cache_read, cache_write) ORDER BY model
            )::text FROM traces_price WHERE project_id = $1::bigint),
           (SELECT json_build_array(masked_kinds, masking_rules, salt)::text
            FROM traces_datapolicy WHERE project_id = $1)
"""


class IngestConfig(NamedTuple):
    prices: PriceBook
    masker: Masker


def load_ingest_config(project_id: int) -> IngestConfig:
    """Query the config on every call, so a saved change applies immediately in every process."""
    [[row]] = execute_prepared(SqlStatement(CONFIG_QUERY, [encode_bigint(project_id)]))
    return parse_ingest_config(*row)


def parse_ingest_config(prices_json: str | None, masking_json: str | None) -> IngestConfig:
    return IngestConfig(
        _build_price_book(prices_json or "{}"), _build_masker(masking_json or '[[], [], ""]')
    )


@lru_cache(maxsize=256)
def _build_price_book(prices_json: str) -> PriceBook:
    return PriceBook(
        {model: TokenRates(*rates) for model, rates in orjson.loads(prices_json).items()}
    )


@lru_cache(maxsize=256)
def _build_masker(masking_json: str) -> Masker:
    kinds, rules, salt = orjson.loads(masking_json)
    return Masker(kinds, {rule["name"]: rule["pattern"] for rule in rules}, salt)
