"""The shop's order system: the tools that the demo's agents call."""

import random
from dataclasses import asdict, dataclass
from typing import Any

from sluiceway.demo.recording import advance_clock
from sluiceway_sdk import tool

PRICES = {
    "Ridge boots": 149,
    "Summit boots": 189,
    "Fell tent": 279,
    "Scree backpack": 119,
    "Squall jacket": 165,
    "Ember stove": 54,
    "Drift sleeping bag": 210,
    "Glow lantern": 32,
    "Moss fleece": 68,
}
RETURN_DAYS = 30
_CITIES = ("Denver", "Portland", "Albany", "Reno", "Madison", "Boise")


@dataclass
class Order:
    order_id: str
    item: str
    total_usd: int
    status: str
    days_since_delivery: int | None


def get_order(order_id: str) -> Order:
    """Generate the order from `order_id` deterministically, so that all processes agree."""
    rng = random.Random(order_id)
    item = rng.choice(list(PRICES))
    status = rng.choice(["processing", "shipped", "delivered", "delivered"])
    days = rng.randint(2, 50) if status == "delivered" else None
    return Order(order_id, item, PRICES[item], status, days)


def get_parcel(order_id: str) -> dict[str, Any]:
    rng = random.Random(f"parcel {order_id}")
    return {
        "order_id": order_id,
        "last_seen": f"{rng.choice(_CITIES)} depot",
        "expected_delivery": rng.choice(["Monday", "Tuesday", "Wednesday", "Thursday"]),
    }


def get_stock_count(product: str) -> int:
    return random.Random(f"stock {product}").choice([0, 3, 7, 12, 26])


class Shop:
    """The shop's tools. The first `timeout_count` order lookups raise `TimeoutError`."""

    def __init__(self, timeout_count: int = 0) -> None:
        self.timeout_count = timeout_count
        self.refunds: list[tuple[str, int]] = []
        self.cancelled: set[str] = set()

    @tool
    def lookup_order(self, order_id: str) -> dict[str, Any]:
        if self.timeout_count:
            self.timeout_count -= 1
            advance_clock(5)
            raise TimeoutError("The order system did not answer within 5 seconds")
        advance_clock(0.12)
        order = get_order(order_id)
        if order_id in self.cancelled:
            order.status = "cancelled"
        return {key: value for key, value in asdict(order).items() if value is not None}

    @tool
    def track_parcel(self, order_id: str) -> dict[str, Any]:
        advance_clock(0.4)
        return get_parcel(order_id)

    @tool
    def check_stock(self, product: str) -> dict[str, Any]:
        advance_clock(0.09)
        return {
            "product": product,
            "in_stock": get_stock_count(product),
            "price_usd": PRICES[product],
        }

    @tool
    def verify_identity(self, order_id: str) -> dict[str, Any]:
        advance_clock(0.2)
        return {"order_id": order_id, "belongs_to_customer": True}

    @tool(side_effects=True)
    def issue_refund(self, order_id: str, amount_usd: int) -> dict[str, Any]:
        advance_clock(0.7)
        self.refunds.append((order_id, amount_usd))
        return {"order_id": order_id, "refunded_usd": amount_usd, "to": "original payment method"}

    @tool(side_effects=True)
    def cancel_order(self, order_id: str) -> dict[str, Any]:
        if get_order(order_id).status != "processing":
            raise ValueError(f"Order {order_id} has already shipped")
        advance_clock(0.3)
        self.cancelled.add(order_id)
        return {"order_id": order_id, "status": "cancelled", "charged_usd": 0}
