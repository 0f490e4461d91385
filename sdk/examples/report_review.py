"""The steps of an agent that reviews a long expense report and pays it.

`langgraph_review.py` and `temporal_review.py` run these same steps durably. Replace
`read_section` with a call of your model.
"""

import argparse
import random
from dataclasses import dataclass
from functools import partial

import httpx2
from typing_extensions import TypedDict  # the one that pydantic can check on Python 3.11

import sluiceway_sdk as sluiceway
from sluiceway_sdk.guards import (
    Attempt,
    Gateway,
    NotDone,
    PostgresStore,
    Step,
    idempotency_headers,
    is_type,
)

SECTION_COUNT = 12


class Review(TypedDict):
    report_id: str
    sections: list[list[int]]
    approved_cents: list[int]
    total_cents: int
    payment_id: str


@dataclass(frozen=True)
class ReviewSettings:
    report_id: str
    database: str
    bank: str
    bank_honours_keys: bool
    temporal: str = "127.0.0.1:7233"
    step_seconds: float = 30


def parse_settings() -> ReviewSettings:
    parser = argparse.ArgumentParser()
    parser.add_argument("report_id", help="run it again with the same id to resume")
    parser.add_argument("--database", required=True, help="a Postgres URL")
    parser.add_argument("--bank", required=True, help="the URL that bank.py prints")
    parser.add_argument("--bank-honours-keys", action="store_true")
    parser.add_argument("--temporal", default=ReviewSettings.temporal)
    parser.add_argument("--step-seconds", type=float, default=ReviewSettings.step_seconds)
    return ReviewSettings(**vars(parser.parse_args()))


def create_review(report_id: str) -> Review:
    return Review(report_id=report_id, sections=[], approved_cents=[], total_cents=0, payment_id="")


def format_result(review: Review) -> str:
    return f"Paid ${review['total_cents'] / 100:.2f} as {review['payment_id']}."


@sluiceway.tool
def fetch_report(report_id: str) -> list[list[int]]:
    """Return the receipt amounts of each section, in cents."""
    rng = random.Random(report_id)
    return [[rng.randint(300, 9000) for _ in range(4)] for _ in range(SECTION_COUNT)]


def read_section(receipts: list[int], correction: str | None) -> int:
    """Simulate a model that omits a receipt 5% of the time, unless it is given a `correction`."""
    omits_receipt = correction is None and random.random() < 0.05
    return sum(receipts[1:] if omits_receipt else receipts)


def build_review_steps(settings: ReviewSettings) -> list[Step[Review]]:
    gateway = Gateway(PostgresStore(settings.database))

    @sluiceway.tool(side_effects=True)
    def transfer(report_id: str, cents: int) -> str:
        body = {"report_id": report_id, "cents": cents}
        try:
            response = httpx2.post(settings.bank, json=body, headers=idempotency_headers())
        except httpx2.ConnectError as error:
            raise NotDone("The bank could not be reached.") from error
        return str(response.raise_for_status().json()["payment_id"])

    def pay_report(review: Review, attempt: Attempt) -> Review:
        arguments = {"report_id": review["report_id"], "cents": review["total_cents"]}
        payment_id = gateway.run(transfer, arguments, honours_key=settings.bank_honours_keys)
        return {**review, "payment_id": payment_id}

    return [
        Step("fetch", _fetch_sections, [is_type(Review)]),
        *(
            Step(f"section-{index + 1}", partial(_review_section, index), [_matches_receipts])
            for index in range(SECTION_COUNT)
        ),
        Step("total", _compute_total),
        Step("pay", pay_report),
    ]


def _fetch_sections(review: Review, attempt: Attempt) -> Review:
    return {**review, "sections": fetch_report(review["report_id"])}


def _review_section(index: int, review: Review, attempt: Attempt) -> Review:
    review["approved_cents"].append(read_section(review["sections"][index], attempt.reason))
    return review


def _matches_receipts(review: Review) -> bool | str:
    approved = review["approved_cents"]
    expected = sum(review["sections"][len(approved) - 1])
    return approved[-1] == expected or f"The receipts add up to {expected}, not {approved[-1]}."


def _compute_total(review: Review, attempt: Attempt) -> Review:
    return {**review, "total_cents": sum(review["approved_cents"])}
